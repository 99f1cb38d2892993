//! The signal handler on Unix, and how its listeners are woken.
//!
//! A handler may not call a waker. It records the signal and writes to a socket. Each listener waits
//! for that socket on its own reactor, so one that has stopped holds up no other's listeners.
//! Whichever empties the socket wakes the rest.
//!
//! # Invariants
//!
//! 1. The action that runs in the handler takes no lock, allocates nothing and can't panic: it does
//!    atomic operations and one non-blocking `write`.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::atomic::{Ordering::SeqCst, fence};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::task::{Context, Poll};

use signal_hook_registry::FORBIDDEN;
use wakeline_core::util::lock;
use wakeline_core::wait::{self, Wait};
use wakeline_reactor::{Direction, Source};
use wakeline_util::PerProcess;

use super::listener::{Arrivals, Listener};
use crate::error::during;

/// The signals that have our handler, which is never removed.
static HANDLED: Mutex<BTreeMap<c_int, &'static Arc<Arrivals>>> = Mutex::new(BTreeMap::new());

/// A forked child has a socket of its own, or it and its parent would take each other's bytes.
static SOCKET: PerProcess<OnceLock<Socket>> = PerProcess::new(OnceLock::new);

struct Socket {
    sender: UnixStream,
    receiver: UnixStream,
    /// A duplicate of `receiver`, which is in the reactors only while a listener needs it.
    source: Mutex<Weak<Source<UnixStream>>>,
}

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
    let recorded = arrivals.clone();
    let action = move || {
        recorded.record();
        // Pairs with the fence in `socket`: we see the socket, or its maker sees the record.
        fence(SeqCst);
        if let Some(Socket { sender, .. }) = SOCKET.made().filter_map(OnceLock::get).last() {
            // It fails only if it is full of bytes that no listener has read yet.
            let _ = rustix::io::write(sender, &[0]);
        }
    };
    // SAFETY: invariant 1.
    unsafe { signal_hook_registry::register(signal, action) }?;
    let arrivals = &*Box::leak(Box::new(arrivals));
    handled.insert(signal, arrivals);
    Ok(arrivals)
}

fn socket() -> io::Result<&'static Socket> {
    if let Some(socket) = SOCKET.get() {
        return Ok(socket);
    }
    let (receiver, sender) = UnixStream::pair()?;
    sender.set_nonblocking(true)?;
    receiver.set_nonblocking(true)?;
    let socket = SOCKET.get_or_init(|| Socket {
        sender,
        receiver,
        source: Mutex::default(),
    });
    fence(SeqCst);
    // A signal may have come before there was a socket, or a listener may wait for the parent's.
    notify_listeners();
    Ok(socket)
}

impl Socket {
    fn source(&self) -> io::Result<Arc<Source<UnixStream>>> {
        let mut shared = lock(&self.source);
        if let Some(source) = shared.upgrade() {
            return Ok(source);
        }
        let source = Arc::new(Source::new(self.receiver.try_clone()?));
        *shared = Arc::downgrade(&source);
        Ok(source)
    }
}

fn notify_listeners() {
    let handled: Vec<_> = lock(&HANDLED).values().copied().collect();
    for arrivals in handled {
        arrivals.event.notify_all();
    }
}

type Relaying = Pin<Box<dyn Future<Output = io::Error> + Send + Sync>>;

/// One listener's share in turning the socket's bytes into wakes.
#[derive(Default)]
pub(super) struct Relay(Option<(&'static Socket, AssertUnwindSafe<Relaying>)>);

impl Relay {
    /// Sees to it that the next signal wakes the task. Fails if there is no descriptor or reactor.
    pub(super) fn watch(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        let socket = socket()?;
        let mut relaying = match self.0.take() {
            Some((known, relaying)) if std::ptr::eq(known, socket) => relaying.0,
            _ => Box::pin(relay(socket.source()?)),
        };
        // The listener has noted the wait already.
        let labels = wait::mark();
        let polled = relaying.as_mut().poll(cx);
        labels.rewind();
        if let Poll::Ready(error) = polled {
            return Err(error);
        }
        self.0 = Some((socket, AssertUnwindSafe(relaying)));
        Ok(())
    }
}

async fn relay(source: Arc<Source<UnixStream>>) -> io::Error {
    let read = |mut socket: &UnixStream| socket.read(&mut [0; 256]);
    loop {
        match source.io(Direction::Read, Wait::SIGNAL, read).await {
            Ok(0) => return io::ErrorKind::UnexpectedEof.into(),
            Ok(_) => notify_listeners(),
            Err(error) => return error,
        }
    }
}

wakeline_util::opaque_debug!(Relay);
