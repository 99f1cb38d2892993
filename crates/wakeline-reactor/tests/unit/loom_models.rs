//! Models of the readiness protocol: its real code, over a stand-in for the kernel.
//!
//! A lost event shows as a deadlock.

use std::io::{self, ErrorKind};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Waker};

use loom::sync::atomic::{AtomicBool, AtomicUsize};
use wakeline_core::wait::Wait;
use wakeline_testkit::models::{Signal, model, spawn};

use crate::{Direction, Events, Notifier, Source};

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
    spawn(move || {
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
    model(3, || {
        let (source, notifier) = socket();
        arrive(&source, notifier, 2);
        read_byte(&source);
        read_byte(&source);
    });
}

#[test]
fn each_of_two_waiters_gets_its_byte() {
    model(3, || {
        let (source, notifier) = socket();
        let other = source.clone();
        let other = spawn(move || read_byte(&other));
        source.get_ref().0.fetch_add(1, SeqCst);
        arrive(&source, notifier, 1);
        read_byte(&source);
        other.join().unwrap();
    });
}

#[test]
fn a_short_read_hides_neither_later_bytes_nor_the_end() {
    model(3, || {
        let (source, notifier) = socket();
        let peer = source.clone();
        spawn(move || {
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
    model(3, || {
        let (source, notifier) = socket();
        arrive(&source, notifier, 1);
        let writer = source.clone();
        spawn(move || writer.clear(writer.snapshot(), Direction::Write.into()));
        read_byte(&source);
    });
}
