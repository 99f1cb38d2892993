//! Finding threads for a pool's vacant workers. Running a worker is a job of a thread pool.

use std::io;
use std::sync::Arc;

use wakeline_util::thread_pool::{AtShutdown, Job, ThreadPool};

use crate::Handle;
use crate::primitives::{Mutex, lock};
use crate::scheduler::enter::WorkerGuard;
use crate::scheduler::run::{Until, run};
use crate::scheduler::vacancy::VacantWorkers;
use crate::scheduler::{Shared, SharedRef, Threads, Worker, shutdown};

pub(crate) fn parts(shared: &Shared) -> (&Arc<ThreadPool>, &Mutex<VacantWorkers<Worker>>) {
    match &shared.threads {
        Threads::Pool(threads, vacant) => (threads, vacant),
        Threads::Caller(_) => unreachable!("only a pool has threads of its own"),
    }
}

pub(super) fn start(shared: &SharedRef) -> io::Result<()> {
    let (threads, vacancies) = parts(shared);
    lock(vacancies).requested += 1;
    threads.start(job(shared)).map_err(|refused| refused.1)
}

/// Leaves `worker` to another thread. If none can be started, it waits for one that comes free, and
/// the other workers take its tasks meanwhile. Fails if the pool has no other thread at all.
pub(super) fn vacate(shared: &SharedRef, worker: Worker) -> io::Result<()> {
    let (threads, vacancies) = parts(shared);
    let mut vacant = lock(vacancies);
    vacant.workers.push(worker);
    // A job is left over if its worker's own thread came back first.
    if vacant.requested >= vacant.workers.len() {
        return Ok(());
    }
    vacant.requested += 1;
    drop(vacant);
    threads.submit(job(shared)).map_err(|refused| {
        lock(vacancies).requested -= 1;
        refused.1
    })
}

/// Takes back the worker with this index, if it is still vacant.
pub(super) fn take_back(shared: &Shared, index: usize) -> Option<Worker> {
    let workers = &mut lock(parts(shared).1).workers;
    let position = workers.iter().position(|worker| worker.index == index)?;
    Some(workers.swap_remove(position))
}

fn job(shared: &SharedRef) -> Job {
    let shared = shared.clone();
    Job::new(AtShutdown::Wait, move || run_vacant_worker(&shared))
}

pub(crate) fn run_vacant_worker(shared: &SharedRef) {
    let vacancies = parts(shared).1;
    let mut vacant = lock(vacancies);
    vacant.requested -= 1;
    let Some(worker) = vacant.workers.pop() else {
        return;
    };
    drop(vacant);

    let _current = Handle::new(shared.clone()).enter_scope();
    let _worker = WorkerGuard::new(shared, worker);
    run(shared, Until::Closed);
    if shutdown::cancel_all(shared) {
        let mut vacant = lock(vacancies);
        vacant.live -= 1;
        if vacant.live == 0 {
            // Not sooner: a stuck poll may need the watchdog to turn the poller before it can end.
            shared.stop_watchdog();
        }
    } else if shared.is_closing() {
        // The workers may be waiting for the task that this thread has just finished.
        shared.unpark_all();
    }
}
