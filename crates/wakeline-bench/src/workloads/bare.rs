//! A bare loop over wakeline's tasks, to price the diagnostics that have no switch.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::task::Poll;
use std::time::Instant;

use wakeline_core::wait::{self, Wait};
use wakeline_core::{PollingSlot, Runnable, Schedule, TaskBuilder};

use crate::meter::{nanos_each, warmed};
use crate::runtimes::Group;
use crate::sample::Setup;

pub(super) const GROUP: Group = &[
    ("bare_poll", polls::<false, false>),
    ("bare_poll_watched", polls::<true, false>),
    ("bare_poll_labelled", polls::<true, true>),
];

const TASKS: usize = 200;

/// A task always counts its poll and clears its label, so those stores cannot be left out.
/// They are priced by making them a second time, on these fields of the same allocation.
#[derive(Default)]
struct Twin {
    polls: AtomicU32,
    label: AtomicU64,
}

impl Schedule for Twin {
    fn schedule(_: Runnable<Self>) {
        unreachable!("a task that wakes itself is returned to the loop");
    }
}

fn polls<const WATCHED: bool, const LABELLED: bool>(setup: Setup) -> f64 {
    let count = setup.items_or(5_000_000);
    let task = |_| {
        let endless = poll_fn(|cx| {
            if LABELLED {
                wait::note(Wait::CHANNEL_RECEIVE);
            }
            cx.waker().wake_by_ref();
            Poll::<()>::Pending
        });
        TaskBuilder::new().build(endless, Twin::default()).0
    };
    let mut queue: VecDeque<_> = (0..TASKS).map(task).collect();
    let shared = (PollingSlot::default(), AtomicU64::new(0));
    let (slot, wakes) = black_box(&shared);
    warmed(|| {
        let before = slot.polls();
        let start = Instant::now();
        for _ in 0..count {
            let runnable = queue.pop_front().expect("every task is requeued");
            if WATCHED {
                slot.begin(runnable.task());
                let twin = runnable.scheduler();
                twin.polls.store(twin.polls.load(Relaxed) + 1, Relaxed);
                twin.label.store(0, Relaxed);
            }
            queue.extend(runnable.run_with(|_, _| {}));
            if WATCHED {
                wakes.store(wakes.load(Relaxed) + 1, Relaxed);
            }
        }
        assert_eq!(
            slot.polls() - before,
            if WATCHED { count as u64 } else { 0 }
        );
        nanos_each(start.elapsed(), count)
    })
}
