use std::future::poll_fn;
use std::task::{Poll, Waker};

use wakeline_core::wait::{self, Wait};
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
fn a_label_keeps_its_subject_and_equals_its_constant_without_it() {
    let (bare, full) = after_poll(
        |_| wait::note(Wait::SOCKET_READ.about(0)),
        |task| (task.waits().next(), task.waits_in_full().next()),
    );
    assert_eq!(bare, Some(Wait::SOCKET_READ));
    assert_eq!(full.unwrap().subject(), Some(0));
    assert_eq!(Wait::timer(7_000).subject(), None);
}
