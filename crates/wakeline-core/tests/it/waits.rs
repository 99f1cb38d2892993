use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use wakeline_core::wait::{self, Holder, Wait};
use wakeline_core::{Task, TaskBuilder};

use crate::Queue;

/// Polls `poll` once as a task, and gives `look` that task while it is pending.
fn after_poll<R>(
    mut poll: impl FnMut(&Waker) + Send + 'static,
    look: impl FnOnce(&Task) -> R,
) -> R {
    let queue = Queue::default();
    let future = poll_fn(move |cx| {
        poll(cx.waker());
        Poll::<()>::Pending
    });
    let (runnable, _) = TaskBuilder::new().build(future, queue.clone());
    let task = runnable.task().clone();
    runnable.run();
    let seen = look(&task);
    task.abort();
    queue.drain();
    seen
}

fn labels(poll: fn()) -> Vec<String> {
    after_poll(
        move |_| poll(),
        |task| task.waits().map(|wait| wait.to_string()).collect(),
    )
}

#[test]
fn labels_keep_their_order_and_can_be_taken_back() {
    let seen = labels(|| {
        [Wait::SOCKET_READ, Wait::BARRIER, Wait::children(3)]
            .into_iter()
            .for_each(wait::note);
        let mark = wait::mark();
        wait::note(Wait::SIGNAL);
        mark.rewind();
        wait::retract(Wait::SOCKET_READ);
        wait::retract(Wait::PROCESS);
    });
    assert_eq!(seen, ["barrier", "3 child futures"]);
}

#[test]
fn labels_beyond_eight_show_as_more() {
    let seen = labels(|| (0..100).for_each(|_| wait::note(Wait::timer(1))));
    assert_eq!(seen, [["timer"; 8].as_slice(), &["more"]].concat());
}

#[test]
fn a_mutex_label_follows_the_current_holder() {
    let mutex = Arc::new(Holder::new());
    let hold = |acquire: fn(&Holder)| {
        let mutex = mutex.clone();
        after_poll(move |_| acquire(&mutex), Task::id)
    };
    let first = hold(Holder::acquired);
    let waited = mutex.clone();
    let label = after_poll(
        move |waker| waited.note_wait(waker),
        |task| task.waits().next().unwrap(),
    );
    assert_eq!(
        (label.lock_holder(), label.blocker()),
        (Some(first), Some(first))
    );

    mutex.released();
    assert_eq!(label.lock_holder(), None);
    let second = hold(Holder::acquired_owned);
    assert_eq!((label.lock_holder(), label.blocker()), (Some(second), None));
    drop(mutex);
    assert_eq!(label.lock_holder(), None);
}
