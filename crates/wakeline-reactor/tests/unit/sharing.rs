//! Counts the locks and cache lines that workers share through their timers.

use std::pin::Pin;
use std::sync::Barrier;
use std::task::{Context, Waker};
use std::thread;
use std::time::Duration;

use wakeline_core::{Park, context};
use wakeline_testkit::sharing::{self, Counts};

use crate::{Alarm, Reactor};

/// Each thread sets and cancels 1,000 timeouts, as the worker that `index` makes it.
fn count(threads: usize, index: fn(usize) -> usize) -> Counts {
    let (reactor, barrier) = (Reactor::new().unwrap(), Barrier::new(threads));
    let set_and_cancel = || {
        let mut alarm = Alarm::after(Duration::from_secs(3600));
        let polled = Pin::new(&mut alarm).poll(&mut Context::from_waker(Waker::noop()));
        assert!(polled.is_pending());
        reactor.maintain();
    };
    let work = |number| {
        let _reactor = reactor.enter();
        context::set_worker_index(index(number));
        set_and_cancel();
        barrier.wait();
        sharing::start();
        (0..1000).for_each(|_| set_and_cancel());
        sharing::finish()
    };
    thread::scope(|scope| {
        let start = |number| scope.spawn(move || work(number));
        let threads: Vec<_> = (0..threads).map(start).collect();
        let records = threads.into_iter().map(|thread| thread.join().unwrap());
        sharing::shared(&records.collect::<Vec<_>>())
    })
}

#[test]
fn workers_share_nothing_through_their_timeouts() {
    for workers in [2, 8, 64] {
        assert_eq!(count(workers, |number| number), Counts::default());
    }
}

#[test]
fn threads_that_are_no_workers_share_one_shard() {
    assert_eq!(count(2, |_| 0).locks, 2 * 2 * 1000);
}
