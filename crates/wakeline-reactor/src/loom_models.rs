//! Models of the park and readiness protocols: their real code, over stand-ins for the kernel.
//!
//! A lost event or unpark shows as a deadlock.

use std::io::{self, ErrorKind};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::task::{Context, Poll, Wake, Waker};

use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::sync::{Condvar, Mutex};
use loom::thread;
use wakeline_core::wait::Wait;

use crate::poller::parking::Parking;
use crate::{Direction, Events, Notifier, Source};

fn model(scenario: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(scenario);
}

/// An eventfd in a poller: a signal stays until a wait has taken it.
#[derive(Default)]
struct Signal(Mutex<bool>, Condvar);

impl Signal {
    fn raise(&self) {
        *self.0.lock().unwrap() = true;
        self.1.notify_one();
    }

    fn wait(&self) {
        let mut raised = self.0.lock().unwrap();
        while !std::mem::take(&mut *raised) {
            raised = self.1.wait(raised).unwrap();
        }
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.raise();
    }
}

fn block_on<F: Future>(future: F) -> F::Output {
    let (signal, mut future) = (Arc::new(Signal::default()), pin!(future));
    let waker = Waker::from(signal.clone());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => signal.wait(),
        }
    }
}

/// Threads that each publish work with no ordering of their own, and unpark. `look` runs before
/// each park, and says whether to skip it.
fn unparks_reach(producers: usize, look: fn(&Parking) -> bool) {
    model(move || {
        let shared = Arc::new((Parking::new(), Signal::default(), AtomicUsize::new(0)));
        for shared in vec![shared.clone(); producers] {
            thread::spawn(move || {
                let (parking, interrupt, work) = &*shared;
                work.fetch_add(1, Relaxed);
                parking.unpark(|| interrupt.raise());
            });
        }
        let (parking, interrupt, work) = &*shared;
        while work.load(Relaxed) < producers {
            if !look(parking) {
                parking.park(|may_block| may_block.then(|| interrupt.wait()).unwrap_or(()));
            }
        }
    });
}

#[test]
fn no_unpark_is_lost() {
    unparks_reach(2, |_| false);
}

#[test]
fn an_unpark_that_a_paused_clock_consumes_is_reported() {
    unparks_reach(2, Parking::take_unpark);
}

/// A socket's receive queue, as a count of bytes, and whether its peer has hung up.
#[derive(Default)]
struct Queue(AtomicUsize, AtomicBool);

impl Queue {
    fn read(&self, capacity: usize) -> io::Result<usize> {
        let ended = self.1.load(SeqCst);
        let take = |queued: usize| Some(queued.saturating_sub(capacity));
        match self.0.fetch_update(SeqCst, SeqCst, take).unwrap() {
            0 if !ended => Err(ErrorKind::WouldBlock.into()),
            queued => Ok(queued.min(capacity)),
        }
    }
}

fn socket() -> (Arc<Source<Queue>>, Notifier) {
    let notifier = Notifier::default();
    let source = Source::with_notifier(Queue::default(), &notifier);
    (Arc::new(source), notifier)
}

/// Delivers `bytes` bytes from another thread, each with its own edge.
fn arrive(source: &Arc<Source<Queue>>, notifier: Notifier, bytes: usize) {
    let source = source.clone();
    thread::spawn(move || {
        for _ in 0..bytes {
            source.get_ref().0.fetch_add(1, SeqCst);
            notifier.notify(Events::READABLE);
        }
    });
}

fn read_byte(source: &Source<Queue>) {
    block_on(source.io(Direction::Read, Wait::SOCKET_READ, |queue| queue.read(1))).unwrap();
}

fn read_short(source: &Source<Queue>) -> usize {
    let read = |queue: &Queue| queue.read(8);
    block_on(std::future::poll_fn(|cx| {
        source.poll_transfer(cx, Direction::Read, Wait::SOCKET_READ, 8, read)
    }))
    .unwrap()
}

#[test]
fn an_event_during_a_failed_operation_is_not_lost() {
    model(|| {
        let (source, notifier) = socket();
        arrive(&source, notifier, 2);
        read_byte(&source);
        read_byte(&source);
    });
}

#[test]
fn each_of_two_waiters_gets_its_byte() {
    model(|| {
        let (source, notifier) = socket();
        let other = source.clone();
        let other = thread::spawn(move || read_byte(&other));
        source.get_ref().0.fetch_add(1, SeqCst);
        arrive(&source, notifier, 1);
        read_byte(&source);
        other.join().unwrap();
    });
}

#[test]
fn a_short_read_hides_neither_later_bytes_nor_the_end() {
    model(|| {
        let (source, notifier) = socket();
        let peer = source.clone();
        thread::spawn(move || {
            peer.get_ref().0.fetch_add(1, SeqCst);
            notifier.notify(Events::READABLE);
            peer.get_ref().0.fetch_add(1, SeqCst);
            peer.get_ref().1.store(true, SeqCst);
            notifier.notify(Events::READABLE | Events::READ_CLOSED);
        });
        let reads = std::iter::repeat_with(|| read_short(&source));
        assert_eq!(reads.take_while(|&len| len > 0).sum::<usize>(), 2);
    });
}

#[test]
fn clearing_one_direction_keeps_the_other() {
    model(|| {
        let (source, notifier) = socket();
        arrive(&source, notifier, 1);
        let writer = source.clone();
        thread::spawn(move || writer.clear(writer.snapshot(), Direction::Write.into()));
        read_byte(&source);
    });
}
