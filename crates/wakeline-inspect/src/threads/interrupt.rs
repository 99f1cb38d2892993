//! Stopping a thread that computes, for as long as it takes to copy its stack.
//!
//! The signal comes from a timer on that thread's own CPU clock. Since Linux 5.10 such a timer fires
//! as the thread returns to user space, so it never ends a system call early. The signal is `SIGURG`,
//! which is ignored by default. It has our handler only meanwhile, and only if it had no other.
//!
//! # Invariants
//!
//! 1. Whoever swaps a pointer out of `REQUEST` may use the request and its buffer. If that was the
//!    handler, `copy_stack` touches neither, nor returns, until `IS_DONE` is set. That store is the
//!    handler's last access.
//! 2. The handler is async-signal-safe: it reads the thread's context, which has no initialiser and
//!    no destructor, calls `pread`, and restores `errno`.
//! 3. `sigaction`, `sigevent` and `itimerspec` are plain data, valid when zeroed.
//! 4. `TURN` lets one request exist at a time.

use std::ffi::{c_int, c_void};
use std::fs::{self, File};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;
use std::{mem, ptr, thread};

use wakeline_core::util::lock;
use wakeline_core::{TaskId, context};
use wakeline_util::PerProcess;

use super::unwind::Registers;

/// The timer fires at a tick of the kernel, and those are 1 to 10 ms apart.
const STEP: Duration = Duration::from_micros(500);

static TURN: PerProcess<Mutex<()>> = PerProcess::new(Mutex::default);
static THREAD: AtomicU32 = AtomicU32::new(0);
static REQUEST: AtomicPtr<Request<'static>> = AtomicPtr::new(ptr::null_mut());
static IS_DONE: AtomicBool = AtomicBool::new(false);

struct Request<'a> {
    memory: RawFd,
    buffer: &'a mut [u8],
    caught: Option<Caught>,
}

pub(super) struct Caught {
    pub(super) registers: Registers,
    /// How much of the buffer holds the stack.
    pub(super) length: usize,
    pub(super) task: Option<TaskId>,
}

/// The kernel is too old, the program uses the signal, or the thread is gone.
pub(super) struct Unavailable;

/// Has `thread` copy its stack from `memory`, unless `is_running` turns false first.
pub(super) fn copy_stack(
    thread: u32,
    memory: &File,
    buffer: &mut [u8],
    is_running: impl Fn() -> bool,
) -> Result<Option<Caught>, Unavailable> {
    if !fires_on_return_to_user_space() || accepts_signal(thread) != Some(true) {
        return Err(Unavailable);
    }
    let _turn = lock(&TURN);
    let _handler = Handler::install()?;
    let timer = Timer::new(thread)?;
    let mut request = Request {
        memory: memory.as_raw_fd(),
        buffer,
        caught: None,
    };
    IS_DONE.store(false, Relaxed);
    THREAD.store(thread, Relaxed);
    REQUEST.store(ptr::from_mut(&mut request).cast(), Release);
    let published = Published;
    timer.start();
    while !IS_DONE.load(Acquire) && is_running() {
        thread::sleep(STEP);
    }
    drop(published);
    Ok(request.caught)
}

/// Takes the request back, or waits until the handler has finished with it.
struct Published;

impl Drop for Published {
    fn drop(&mut self) {
        if REQUEST.swap(ptr::null_mut(), AcqRel).is_null() {
            while !IS_DONE.load(Acquire) {
                thread::sleep(STEP);
            }
        }
    }
}

extern "C" fn on_signal(_: c_int, _: *mut libc::siginfo_t, interrupted: *mut c_void) {
    if context::thread_number() != THREAD.load(Relaxed) {
        return;
    }
    // SAFETY: invariant 1.
    let Some(request) = (unsafe { REQUEST.swap(ptr::null_mut(), AcqRel).as_mut() }) else {
        return;
    };
    // This thread may have been preempted for so long that the request is the next one's.
    if context::thread_number() != THREAD.load(Relaxed) {
        return IS_DONE.store(true, Release);
    }
    // SAFETY: with `SA_SIGINFO`, the kernel passes a `ucontext_t` that outlives the handler.
    let saved = unsafe { &(*interrupted.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
    let registers = Registers {
        pc: saved[libc::REG_RIP as usize] as usize,
        sp: saved[libc::REG_RSP as usize] as usize,
        bp: Some(saved[libc::REG_RBP as usize] as usize),
    };
    let Request { memory, buffer, .. } = request;
    // SAFETY: invariants 1 and 2. The kernel stops the copy where the mapping ends.
    let length = unsafe {
        let errno = *libc::__errno_location();
        let length = libc::pread(
            *memory,
            buffer.as_mut_ptr().cast(),
            buffer.len(),
            registers.sp as _,
        );
        *libc::__errno_location() = errno;
        length
    };
    request.caught = Some(Caught {
        registers,
        length: length.try_into().unwrap_or(0),
        task: context::task_id(),
    });
    IS_DONE.store(true, Release);
}

/// A program that blocks the signal may be collecting it through `signalfd` or `sigwait`.
fn accepts_signal(thread: u32) -> Option<bool> {
    let status = fs::read_to_string(format!("/proc/self/task/{thread}/status")).ok()?;
    let blocked = status
        .lines()
        .find_map(|line| line.strip_prefix("SigBlk:"))?;
    let blocked = u64::from_str_radix(blocked.trim(), 16).ok()?;
    Some(blocked & 1 << (libc::SIGURG - 1) == 0)
}

fn fires_on_return_to_user_space() -> bool {
    static VERSION: LazyLock<Vec<u32>> = LazyLock::new(|| {
        let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        release
            .split(['.', '-'])
            .map_while(|it| it.parse().ok())
            .collect()
    });
    VERSION[..] >= [5, 10][..]
}

/// While it exists, `on_signal` handles `SIGURG`.
struct Handler {
    before: libc::sigaction,
}

impl Handler {
    fn install() -> Result<Self, Unavailable> {
        let is_free =
            |it: &libc::sigaction| [libc::SIG_DFL, libc::SIG_IGN].contains(&it.sa_sigaction);
        if !is_free(&replace_action(None)) {
            return Err(Unavailable);
        }
        // SAFETY: invariant 3.
        let mut ours: libc::sigaction = unsafe { mem::zeroed() };
        ours.sa_sigaction = on_signal as *const () as usize;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        let before = replace_action(Some(&ours));
        // If the program has set a handler since the first look, dropping this puts that back.
        let handler = Self { before };
        is_free(&before).then_some(handler).ok_or(Unavailable)
    }
}

impl Drop for Handler {
    /// The action before ignores the signal, so this also discards one that is still pending.
    fn drop(&mut self) {
        let is_ours = |it: &libc::sigaction| it.sa_sigaction == on_signal as *const () as usize;
        if is_ours(&replace_action(None)) {
            let replaced = replace_action(Some(&self.before));
            if !is_ours(&replaced) {
                replace_action(Some(&replaced));
            }
        }
    }
}

/// Returns the action for `SIGURG`. A `new` one is ours, or has come from the kernel.
fn replace_action(new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: invariants 2 and 3.
    unsafe {
        let mut old = mem::zeroed();
        libc::sigaction(
            libc::SIGURG,
            new.map_or(ptr::null(), ptr::from_ref),
            &mut old,
        );
        old
    }
}

/// Sends one thread `SIGURG`, once it has run for a moment after `start`.
struct Timer(libc::timer_t);

impl Timer {
    fn new(thread: u32) -> Result<Self, Unavailable> {
        let thread = libc::pid_t::try_from(thread).map_err(|_| Unavailable)?;
        // What `pthread_getcpuclockid` returns, which needs a handle that may dangle.
        let clock = (!thread << 3) | 6;
        let mut timer = ptr::null_mut();
        // SAFETY: invariant 3. The call refuses a thread that is not this process's.
        let status = unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_signo = libc::SIGURG;
            event.sigev_notify_thread_id = thread;
            libc::timer_create(clock, &mut event, &mut timer)
        };
        (status == 0).then(|| Self(timer)).ok_or(Unavailable)
    }

    fn start(&self) {
        // SAFETY: invariant 3, and the timer exists.
        unsafe {
            let mut once: libc::itimerspec = mem::zeroed();
            once.it_value.tv_nsec = 100_000;
            libc::timer_settime(self.0, 0, &once, ptr::null_mut());
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and is not used again.
        unsafe { libc::timer_delete(self.0) };
    }
}
