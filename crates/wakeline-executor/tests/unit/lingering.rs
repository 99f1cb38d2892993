//! When a worker watches the channel in place of parking.

use std::thread;
use std::time::Duration;

use wakeline_core::Park;

use super::{ActiveWorker, active};
use crate::{Config, Executor};

struct Clock {
    is_paused: bool,
}

impl Park for Clock {
    fn park(&self, _: Option<Duration>) {}

    fn unpark(&self) {}

    fn is_paused(&self) -> bool {
        self.is_paused
    }
}

/// Whether a worker skips its park, after many short sleeps and with a task on the channel.
fn lingers(config: &Config) -> bool {
    let executor = Executor::unwatched(config);
    executor.block_on(async {
        let handle = executor.handle().clone();
        let sender = thread::spawn(move || drop(handle.spawn(async {})));
        sender.join().unwrap();
        for _ in 0..100 {
            active(|active| active.worker.linger.on_sleep(Some(Duration::ZERO)));
        }
        active(ActiveWorker::linger)
    })
}

#[test]
fn a_worker_lingers_unless_its_clock_is_paused_or_its_run_is_seeded() {
    assert!(lingers(Config::new().park(Clock { is_paused: false })));
    assert!(!lingers(Config::new().park(Clock { is_paused: true })));
    assert!(!lingers(Config::new().seed(1)));
}
