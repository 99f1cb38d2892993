use std::io;
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use futures::executor::block_on;
use wakeline_core::{Idle, Park, TaskBuilder, ThreadStarter};
use wakeline_reactor::{BlockingPool, Reactor, spawn_blocking, spawn_mandatory};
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

/// A starter that the system lets start only one thread.
fn only_one_thread() -> ThreadStarter {
    let started = std::sync::atomic::AtomicBool::new(false);
    ThreadStarter::new(move |body| {
        if started.swap(true, std::sync::atomic::Ordering::SeqCst) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        std::thread::Builder::new().spawn(body)
    })
}

#[test]
fn a_job_that_gets_no_new_thread_waits_for_a_busy_one() {
    watchdog(|| {
        let pool = BlockingPool::new(512, Duration::MAX, only_one_thread());
        let (release, released) = mpsc::channel::<()>();
        let _busy = pool.spawn(TaskBuilder::new(), move || released.recv());
        let spawn = |number| pool.spawn(TaskBuilder::new(), move || number).unwrap();
        let jobs: Vec<_> = (0..200).map(spawn).collect();
        drop(release);
        assert!(
            jobs.into_iter()
                .map(|job| block_on(job).unwrap())
                .eq(0..200)
        );
        pool.shutdown(None);
    });
}

#[test]
fn a_reactors_jobs_keep_to_the_limit_of_its_pool() {
    watchdog(|| {
        let pool = pool(1, Duration::MAX);
        let reactor = Reactor::with_blocking_pool(pool.clone()).unwrap();
        let _entered = reactor.enter();
        let (release, released) = mpsc::channel::<()>();
        let _busy = pool.spawn(TaskBuilder::new(), move || released.recv());
        let jobs = [spawn_blocking(|| ()), spawn_mandatory(|| ())];
        assert_eq!((pool.threads(), pool.queued()), (1, 2));
        drop(release);
        for job in jobs {
            block_on(job.unwrap()).unwrap();
        }
        pool.shutdown(None);
    });
}

#[test]
fn finishing_waits_for_mandatory_jobs_and_for_no_others() {
    watchdog(|| {
        let (reactor, (release, released)) = (Reactor::new().unwrap(), mpsc::channel::<()>());
        let _entered = reactor.enter();
        let read = spawn_blocking(move || released.recv()).unwrap();
        let write = spawn_mandatory(|| std::thread::sleep(Duration::from_millis(20))).unwrap();
        reactor.blocking_pool().shutdown(None);
        assert!(write.is_finished() && !read.is_finished());
        drop(release);
        assert!(block_on(read).is_ok());
    });
}

#[test]
fn one_reactors_stuck_jobs_do_not_hold_up_anothers() {
    watchdog(|| {
        let [stuck, other] = [(); 2].map(|()| Reactor::new().unwrap());
        let release = Arc::new(std::sync::OnceLock::<()>::new());
        let _entered = stuck.enter();
        for _ in 0..=BlockingPool::DEFAULT_MAX_THREADS {
            let released = release.clone();
            spawn_mandatory(move || *released.wait()).unwrap();
        }
        let _entered = other.enter();
        block_on(spawn_blocking(|| ()).unwrap()).unwrap();
        release.set(()).unwrap();
        stuck.blocking_pool().shutdown(None);
        other.blocking_pool().shutdown(None);
    });
}
