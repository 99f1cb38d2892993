//! The signal handler on Unix, and the thread that wakes the listeners.
//!
//! A handler may not call a waker. It counts the signal and writes to a socket, which one thread
//! reads. That thread belongs to no executor, so one that has stopped holds up no other's
//! listeners. If no descriptor is free for the socket, the thread polls the counts until one is.
//!
//! # Invariants
//!
//! 1. The action that runs in the handler takes no lock, allocates nothing and can't panic: it does
//!    atomic operations and one non-blocking `write`.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{Ordering::SeqCst, fence};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use signal_hook_registry::FORBIDDEN;
use wakeline_core::util::lock;

use super::listener::{Arrivals, Listener};
use crate::error::during;

/// How often the thread looks at the counts while there is no socket.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The signals that have our handler, which is never removed.
static HANDLED: Mutex<BTreeMap<c_int, &'static Arc<Arrivals>>> = Mutex::new(BTreeMap::new());

/// The thread's end, and the handler's.
static SOCKET: OnceLock<(UnixStream, UnixStream)> = OnceLock::new();

pub(super) fn listen(signal: c_int) -> io::Result<Listener> {
    install(signal)
        .map(Listener::new)
        .map_err(|error| during(format_args!("listen for signal {signal}"), error))
}

pub(super) fn listen_for_ctrl_c() -> io::Result<Listener> {
    listen(libc::SIGINT)
}

#[allow(unsafe_code)]
fn install(signal: c_int) -> io::Result<&'static Arrivals> {
    if FORBIDDEN.contains(&signal) {
        let why = "a process cannot handle it and go on";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    let mut handled = lock(&HANDLED);
    if let Some(&arrivals) = handled.get(&signal) {
        return Ok(arrivals);
    }
    let arrivals = Arc::<Arrivals>::default();
    let counted = arrivals.clone();
    let action = move || {
        counted.count.fetch_add(1, SeqCst);
        // Pairs with the fence in `dispatch`: we see the socket, or the thread sees the count.
        fence(SeqCst);
        if let Some((_, sender)) = SOCKET.get() {
            // It fails only if it is full of bytes that the thread has yet to read.
            let _ = rustix::io::write(sender, &[0]);
        }
    };
    // SAFETY: invariant 1.
    unsafe { signal_hook_registry::register(signal, action) }?;
    let arrivals = &*Box::leak(Box::new(arrivals));
    handled.insert(signal, arrivals);
    Ok(arrivals)
}

/// Returns whether the thread runs. It starts with the first wait, and never ends.
pub(super) fn start_dispatcher() -> bool {
    static RUNNING: Mutex<bool> = Mutex::new(false);

    let mut running = lock(&RUNNING);
    if !*running {
        let _thread_tries_again = socket();
        let builder = thread::Builder::new().name("wakeline-signal".into());
        *running = builder.spawn(dispatch).is_ok();
    }
    *running
}

fn socket() -> io::Result<&'static UnixStream> {
    if let Some((receiver, _)) = SOCKET.get() {
        return Ok(receiver);
    }
    let (receiver, sender) = UnixStream::pair()?;
    sender.set_nonblocking(true)?;
    Ok(&SOCKET.get_or_init(|| (receiver, sender)).0)
}

fn dispatch() {
    let mut dispatched = BTreeMap::new();
    loop {
        let socket = socket();
        fence(SeqCst);
        let handled = lock(&HANDLED).clone();
        for (signal, arrivals) in handled {
            let count = arrivals.count.load(SeqCst);
            if dispatched.insert(signal, count).unwrap_or(0) != count {
                arrivals.event.notify_all();
            }
        }
        if !matches!(
            socket.and_then(|mut socket| socket.read(&mut [0; 256])),
            Ok(1..)
        ) {
            thread::sleep(POLL_INTERVAL);
        }
    }
}
