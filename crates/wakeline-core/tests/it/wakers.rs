use std::future::poll_fn;
use std::sync::mpsc;
use std::task::{Poll, Waker};
use std::thread;

use wakeline_core::JoinHandle;
use wakeline_testkit::WakeCount;

use crate::Queue;

/// A task that calls `first` with its waker in its first poll, and is ready at its second.
fn two_polls(queue: &Queue, first: impl FnOnce(&Waker) + Send + 'static) -> JoinHandle<()> {
    let mut first = Some(first);
    queue.spawn(poll_fn(move |cx| match first.take() {
        Some(first) => {
            first(cx.waker());
            Poll::Pending
        }
        None => Poll::Ready(()),
    }))
}

fn suspended(queue: &Queue) -> (JoinHandle<()>, Waker) {
    let (sender, receiver) = mpsc::channel();
    let handle = two_polls(queue, move |waker| sender.send(waker.clone()).unwrap());
    queue.drain();
    (handle, receiver.recv().unwrap())
}

#[test]
fn wake_during_poll_is_not_lost() {
    let wakes: [fn(&Waker); 3] = [
        Waker::wake_by_ref,
        |waker| Waker::wake(waker.to_owned()),
        |waker| thread::scope(|scope| drop(scope.spawn(|| waker.wake_by_ref()))),
    ];
    for wake in wakes {
        let queue = Queue::default();
        let handle = two_polls(&queue, wake);
        assert_eq!(queue.drain(), 2);
        assert!(handle.is_finished());
    }
}

#[test]
fn a_wake_from_a_nested_poll_reaches_the_outer_task() {
    let queue = Queue::default();
    let handle = two_polls(&queue, |outer| {
        let (inner, outer) = (Queue::default(), outer.clone());
        inner.spawn(async move { outer.wake_by_ref() });
        assert_eq!(inner.drain(), 1);
    });
    assert_eq!(queue.drain(), 2);
    assert!(handle.is_finished());
}

#[test]
fn many_wakes_queue_a_task_once() {
    let queue = Queue::default();
    let (_handle, waker) = suspended(&queue);
    (0..10).for_each(|_| waker.wake_by_ref());
    assert_eq!(queue.drain(), 1);
}

#[test]
fn a_waker_that_outlives_its_task_is_harmless() {
    let queue = Queue::default();
    let (handle, waker) = suspended(&queue);
    waker.wake_by_ref();
    queue.drain();
    drop(handle);
    assert_eq!(queue.allocated(), 1);
    thread::spawn(move || [waker.clone(), waker].map(Waker::wake))
        .join()
        .unwrap();
    assert_eq!((queue.drain(), queue.allocated()), (0, 0));
}

#[test]
fn a_handle_wakes_only_its_latest_waker() {
    let queue = Queue::default();
    let mut handle = queue.spawn(async {});
    let [earlier, latest] = [(); 2].map(|()| WakeCount::default());
    assert!(earlier.poll(&mut handle).is_pending() && latest.poll(&mut handle).is_pending());
    queue.drain();
    assert_eq!((earlier.wakes(), earlier.held(), latest.wakes()), (0, 0, 1));
}

#[test]
fn a_dropped_handle_lets_go_of_its_waker() {
    let (queue, joiner) = (Queue::default(), WakeCount::default());
    assert!(joiner.poll(&mut queue.spawn(async {})).is_pending());
    assert_eq!(joiner.held(), 0);
    queue.drain();
}
