//! Helper threads, and the thread pool.

use std::io;
use std::sync::mpsc::channel;
use std::time::Duration;

use wakeline_core::{ThreadSource, ThreadStarter};
use wakeline_util::thread_pool::{AtShutdown, Job, ThreadPool};

fn job(run: impl FnOnce() + Send + 'static) -> Job {
    Job::new(AtShutdown::Wait, run)
}

#[test]
#[cfg(target_os = "linux")]
fn a_helper_blocks_signals_and_the_threads_that_it_asks_for_do_not() {
    fn mask() -> u64 {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigBlk:"));
        u64::from_str_radix(mask.unwrap().trim(), 16).unwrap()
    }

    let (program, (sender, masks)) = (mask(), channel());
    let helper = wakeline_util::threads::helper("helper");
    let nested = helper.clone();
    let ask = move || {
        let pool = ThreadPool::new(1, Duration::ZERO, ThreadStarter::named("worker"));
        let (inner, of_job) = channel();
        pool.submit(job(move || inner.send(mask()).unwrap()))
            .unwrap();
        sender.send((mask(), of_job.recv().unwrap())).unwrap();
    };
    helper.start(move || drop(nested.start(ask))).unwrap();
    let (of_helper, of_job) = masks.recv().unwrap();
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGCHLD, libc::SIGRTMAX()] {
        assert_ne!(of_helper & 1 << (signal - 1), 0, "signal {signal}");
    }
    assert_eq!((of_job, mask()), (program, program));
}

#[test]
fn a_pool_lends_a_thread_only_if_one_can_take_the_job_now() {
    let pool = ThreadPool::new(1, Duration::MAX, ThreadStarter::named("worker"));
    let ((release, released), (done, ran)) = (channel(), channel());
    assert!(
        pool.clone()
            .try_run(Box::new(move || released.recv().unwrap()))
    );
    assert!(!pool.clone().try_run(Box::new(|| ())));
    assert!(!pool.has_waiting_jobs());
    pool.submit(job(|| ())).unwrap();
    assert!(pool.has_waiting_jobs());
    release.send(()).unwrap();
    while pool.queued() > 0 || pool.idle_threads() == 0 {
        std::thread::yield_now();
    }
    assert!(
        pool.clone()
            .try_run(Box::new(move || done.send(()).unwrap()))
    );
    ran.recv().unwrap();
    assert_eq!(pool.threads(), 1);

    let starter = ThreadStarter::new(|_| Err(io::ErrorKind::WouldBlock.into()));
    assert!(!ThreadPool::new(1, Duration::MAX, starter).try_run(Box::new(|| ())));
}
