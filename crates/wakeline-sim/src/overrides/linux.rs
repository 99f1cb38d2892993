//! Replaces the C library's functions through which other libraries reach past the runtime.
//!
//! The linker prefers these definitions to the C library's, for the whole program. Each hands the
//! call on, except on the thread of a simulation.
//!
//! # Invariants
//!
//! 1. Each function has the signature of the one that it replaces, and relies on what that asks of
//!    its caller. It hands its arguments on unchanged, unless it says otherwise.
//! 2. The clock and the entropy are in thread-locals that need no initialisation or destructor, so
//!    they can be read during a thread's exit. The first call that is handed on runs `dlsym`, so
//!    it must not come from a signal handler. The disk is looked for only where the clock is set.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::hash::RandomState;
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::time::{Duration, Instant};

use libc::{addrinfo, clockid_t, msghdr, sockaddr, socklen_t, ssize_t, timespec};
use wakeline_core::util::lock;

use crate::context;
use crate::world::{HostId, Random, Shared};

thread_local! {
    /// Inside a host: what the monotonic clock and the calendar read.
    static TIME: Cell<Option<(Duration, Duration)>> = const { Cell::new(None) };
    static ENTROPY: Cell<Option<Random>> = const { Cell::new(None) };
    /// The addresses that a host has asked real sockets to take, by inode.
    static BOUND: RefCell<BTreeMap<libc::ino_t, Vec<u8>>> = const { RefCell::new(BTreeMap::new()) };
}

/// While it lives, this thread's calls are those of a host.
pub(crate) struct Host {
    _clock: Clock,
    #[cfg(target_env = "gnu")]
    _mount: files::Mount,
}

impl Host {
    pub(crate) fn enter(world: &Shared, host: HostId, now: u64) -> Self {
        let world = lock(world);
        Self {
            _clock: Clock::set(now, world.date_at(host)),
            #[cfg(target_env = "gnu")]
            _mount: files::Mount::new(world.nodes[host].disk.clone()),
        }
    }
}

/// While it lives, this thread's clocks read the simulated time.
struct Clock(Option<(Duration, Duration)>);

impl Clock {
    fn set(now: u64, date: Duration) -> Self {
        /// The reading at which `Instant::now` agrees with a reactor's clock at zero.
        static ORIGIN: LazyLock<Duration> = LazyLock::new(|| {
            let epoch = wakeline_util::epoch();
            let _zero = Clock(TIME.replace(Some(Default::default())));
            epoch - Instant::now()
        });
        let now = Duration::from_nanos(now);
        Self(TIME.replace(Some((*ORIGIN + now, date))))
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        TIME.set(self.0);
    }
}

/// While it lives, this thread's entropy comes from a seed.
pub(crate) struct Entropy;

thread_local!(static SIMULATIONS: Cell<usize> = const { Cell::new(0) });

impl Entropy {
    pub(crate) fn set(seed: u64) -> Self {
        SIMULATIONS.set(SIMULATIONS.get() + 1);
        ENTROPY.set(Some(Random::new(!seed)));
        // std draws a thread's hash keys once. Whether it has done so must not shift the rest.
        let _ = RandomState::new();
        ENTROPY.set(Some(Random::new(seed)));
        Self
    }
}

impl Drop for Entropy {
    fn drop(&mut self) {
        SIMULATIONS.set(SIMULATIONS.get() - 1);
        if SIMULATIONS.get() == 0 {
            ENTROPY.set(None);
            let _thread_is_exiting = BOUND.try_with(RefCell::take);
        }
    }
}

/// Calls the C library's function of this name.
macro_rules! next {
    ($name:literal($($arg:ident),*) -> $output:ty) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
        let next = find(&NEXT, $name);
        // SAFETY: invariant 1.
        unsafe { mem::transmute::<*mut c_void, unsafe extern "C" fn($(next!(@infer $arg)),*) -> $output>(next)($($arg),*) }
    }};
    (@infer $arg:ident) => { _ };
}

#[cfg(target_env = "gnu")]
#[path = "files.rs"]
mod files;

fn find(cache: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    if cache.load(Relaxed).is_null() {
        // SAFETY: the name ends in NUL.
        let found = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
        assert!(
            !found.is_null(),
            "`override-libc` needs a dynamically linked C library"
        );
        cache.store(found, Relaxed);
    }
    cache.load(Relaxed)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: clockid_t, out: *mut timespec) -> c_int {
    let time = TIME.get().and_then(|(monotonic, date)| match clock {
        libc::CLOCK_MONOTONIC
        | libc::CLOCK_MONOTONIC_COARSE
        | libc::CLOCK_MONOTONIC_RAW
        | libc::CLOCK_BOOTTIME => Some(monotonic),
        libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => Some(date),
        _ => None,
    });
    let Some(time) = time else {
        return next!(c"clock_gettime"(clock, out) -> c_int);
    };
    // SAFETY: invariant 1: `out` can be written.
    unsafe { ((*out).tv_sec, (*out).tv_nsec) = (time.as_secs() as _, time.subsec_nanos() as _) };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(out: *mut c_void, len: usize, flags: c_uint) -> ssize_t {
    let Some(mut rng) = ENTROPY.get() else {
        return next!(c"getrandom"(out, len, flags) -> ssize_t);
    };
    for offset in 0..len {
        // SAFETY: invariant 1: `len` bytes can be written.
        unsafe { out.cast::<u8>().add(offset).write(rng.next() as u8) };
    }
    ENTROPY.set(Some(rng));
    len as ssize_t
}

/// Inside a host, swaps a host's name for its address, and forbids any real lookup.
#[unsafe(no_mangle)]
unsafe extern "C" fn getaddrinfo(
    name: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    out: *mut *mut addrinfo,
) -> c_int {
    let Some((world, _)) = context::try_current().filter(|_| !name.is_null()) else {
        return next!(c"getaddrinfo"(name, service, hints, out) -> c_int);
    };
    // SAFETY: invariant 1: `name` is a C string, and `hints` is null or valid. Zeros are the default.
    let (text, mut numeric) = unsafe {
        (
            CStr::from_ptr(name),
            hints.as_ref().copied().unwrap_or(mem::zeroed()),
        )
    };
    let ip = lock(&world).names.resolve(&text.to_string_lossy());
    let ip = ip.and_then(|ip| CString::new(ip.to_string()).ok());
    numeric.ai_flags = numeric.ai_flags & !libc::AI_ADDRCONFIG | libc::AI_NUMERICHOST;
    let (name, hints) = (ip.as_deref().unwrap_or(text).as_ptr(), &raw const numeric);
    next!(c"getaddrinfo"(name, service, hints, out) -> c_int)
}

/// Whether a host is about to use a real IP address.
///
/// # Safety
///
/// `address` is null, or points to `len` bytes.
unsafe fn escapes(address: *const sockaddr, len: socklen_t) -> bool {
    let is_readable = !address.is_null() && len as usize >= size_of::<libc::sa_family_t>();
    // SAFETY: the caller's promise. An address starts with its family.
    let family = || c_int::from(unsafe { address.cast::<libc::sa_family_t>().read_unaligned() });
    TIME.get().is_some() && is_readable && matches!(family(), libc::AF_INET | libc::AF_INET6)
}

fn inode(fd: c_int) -> Option<libc::ino_t> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `status` has the right type, and a call that succeeds fills it.
    unsafe { (libc::fstat(fd, status.as_mut_ptr()) == 0).then(|| status.assume_init().st_ino) }
}

fn pretended_address(fd: c_int) -> Option<Vec<u8>> {
    TIME.get()?;
    BOUND.with_borrow(|bound| bound.get(&inode(fd)?).cloned())
}

/// Inside a host, only notes the address. `from_std` reads it back, and binds a simulated socket.
#[unsafe(no_mangle)]
unsafe extern "C" fn bind(fd: c_int, address: *const sockaddr, len: socklen_t) -> c_int {
    // SAFETY: invariant 1.
    let Some(inode) = unsafe { escapes(address, len) }
        .then(|| inode(fd))
        .flatten()
    else {
        return next!(c"bind"(fd, address, len) -> c_int);
    };
    // SAFETY: invariant 1.
    let address = unsafe { std::slice::from_raw_parts(address.cast::<u8>(), len as usize) };
    BOUND.with_borrow_mut(|bound| bound.insert(inode, address.to_vec()));
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn listen(fd: c_int, backlog: c_int) -> c_int {
    match pretended_address(fd) {
        Some(_) => 0,
        None => next!(c"listen"(fd, backlog) -> c_int),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getsockname(fd: c_int, out: *mut sockaddr, len: *mut socklen_t) -> c_int {
    let Some(address) = pretended_address(fd) else {
        return next!(c"getsockname"(fd, out, len) -> c_int);
    };
    // SAFETY: invariant 1: `len` is valid, and says how many bytes `out` has room for.
    unsafe {
        let room = len.replace(address.len() as socklen_t) as usize;
        ptr::copy_nonoverlapping(address.as_ptr(), out.cast(), room.min(address.len()));
    }
    0
}

fn unreachable<T: From<i8>>() -> T {
    // SAFETY: each thread has a valid `errno`.
    unsafe { *libc::__errno_location() = libc::ENETUNREACH };
    T::from(-1)
}

/// Inside a host, a real socket reaches no IP address.
#[unsafe(no_mangle)]
unsafe extern "C" fn connect(fd: c_int, address: *const sockaddr, len: socklen_t) -> c_int {
    // SAFETY: invariant 1.
    match unsafe { escapes(address, len) } {
        true => unreachable(),
        false => next!(c"connect"(fd, address, len) -> c_int),
    }
}

/// As for [`connect`].
#[unsafe(no_mangle)]
unsafe extern "C" fn sendto(
    fd: c_int,
    bytes: *const c_void,
    count: usize,
    flags: c_int,
    address: *const sockaddr,
    len: socklen_t,
) -> ssize_t {
    // SAFETY: invariant 1.
    match unsafe { escapes(address, len) } {
        true => unreachable(),
        false => next!(c"sendto"(fd, bytes, count, flags, address, len) -> ssize_t),
    }
}

/// As for [`connect`].
#[unsafe(no_mangle)]
unsafe extern "C" fn sendmsg(fd: c_int, message: *const msghdr, flags: c_int) -> ssize_t {
    // SAFETY: invariant 1: `message` is null or valid, and so is the address in it.
    match unsafe {
        (message.as_ref()).is_some_and(|it| escapes(it.msg_name.cast(), it.msg_namelen))
    } {
        true => unreachable(),
        false => next!(c"sendmsg"(fd, message, flags) -> ssize_t),
    }
}
