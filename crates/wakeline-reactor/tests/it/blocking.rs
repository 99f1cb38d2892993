use std::io;
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use futures::executor::block_on;
use wakeline_core::{Idle, Park, TaskBuilder, ThreadStarter};
use wakeline_reactor::{BlockingPool, spawn_blocking};
use wakeline_testkit::{eventually, watchdog};

fn pool(threads: usize, keep_alive: Duration) -> BlockingPool {
    BlockingPool::new(threads, keep_alive, ThreadStarter::named("test"))
}

#[test]
fn the_pool_grows_to_its_limit_and_its_idle_threads_retire() {
    watchdog(|| {
        let (pool, gate) = (pool(2, Duration::from_millis(1)), Arc::new(Barrier::new(3)));
        let wait =
            |gate: Arc<Barrier>| pool.spawn(TaskBuilder::new(), move || gate.wait()).unwrap();
        let _held = [wait(gate.clone()), wait(gate.clone())];
        let queued = pool.spawn(TaskBuilder::new(), || 7).unwrap();
        assert_eq!((pool.threads(), pool.queued()), (2, 1));
        gate.wait();
        assert_eq!(block_on(queued).unwrap(), 7);
        eventually("the threads retire", || pool.threads() == 0);
    });
}

#[test]
fn no_job_is_stranded_by_a_thread_that_is_retiring() {
    watchdog(|| {
        let pool = pool(1, Duration::ZERO);
        for number in 0..300 {
            assert_eq!(
                block_on(pool.spawn(TaskBuilder::new(), move || number).unwrap()).unwrap(),
                number
            );
        }
    });
}

#[test]
fn shutdown_cancels_queued_jobs_and_waits_for_started_ones() {
    watchdog(|| {
        let (pool, (release, released)) = (pool(1, Duration::MAX), mpsc::channel::<()>());
        let started = pool
            .spawn(TaskBuilder::new(), move || released.recv())
            .unwrap();
        let queued = pool
            .spawn(TaskBuilder::new(), move || drop(release))
            .unwrap();
        pool.shutdown(None);
        assert!(started.is_finished());
        assert!(block_on(queued).unwrap_err().is_cancelled());
        assert!(
            block_on(pool.spawn(TaskBuilder::new(), || ()).unwrap())
                .unwrap_err()
                .is_cancelled()
        );
    });
}

#[test]
fn a_job_may_shut_its_pool_down_before_the_spawn_has_returned() {
    watchdog(|| {
        let gate = Arc::new(Barrier::new(2));
        let held = gate.clone();
        let starter = ThreadStarter::new(move |body| {
            (std::thread::Builder::new().spawn(body), held.wait()).0
        });
        let pool = BlockingPool::new(1, Duration::MAX, starter);
        let own = pool.clone();
        let job = pool.spawn(TaskBuilder::new(), move || {
            (own.shutdown(None), gate.wait())
        });
        block_on(job.unwrap()).unwrap();
    });
}

#[test]
fn a_job_that_gets_no_thread_is_an_error() {
    let starter = ThreadStarter::new(|_| Err(io::ErrorKind::WouldBlock.into()));
    let pool = BlockingPool::new(4, Duration::MAX, starter);
    let error = pool.spawn(TaskBuilder::new(), || ()).unwrap_err();
    assert_eq!(
        (error.kind(), pool.threads()),
        (io::ErrorKind::WouldBlock, 0)
    );
}

#[test]
fn a_running_job_is_outstanding_work() {
    watchdog(|| {
        let ((reactor, _entered), (release, released)) =
            (crate::alarm::paused(), mpsc::channel::<()>());
        let _job = spawn_blocking(move || released.recv()).unwrap();
        assert_eq!(reactor.on_idle(), Idle::Wait);
        drop(release);
        reactor.park(None);
        eventually("nothing is outstanding", || {
            reactor.on_idle() == Idle::Stalled
        });
    });
}
