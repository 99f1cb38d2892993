//! Under a backlog, a task gains no credit by moving from one worker to another.

use std::sync::Arc;
use std::time::Duration;
use std::{iter, thread};

use wakeline_core::ThreadSource;

use super::StandingCell;
use crate::scheduler::crew::roster::{Admission, Errand};
use crate::scheduler::enter::WorkerGuard;
use crate::scheduler::run::active;
use crate::scheduler::shared::Runnable;
use crate::scheduler::{ActiveWorker, SharedRef, relief};
use crate::{Config, Handle};

struct NoThreads;

impl ThreadSource for NoThreads {
    fn try_run(self: Arc<Self>, _: Box<dyn FnOnce() + Send>) -> bool {
        false
    }

    fn has_waiting_jobs(&self) -> bool {
        false
    }
}

/// The two workers of a pool, for this thread to drive.
fn workers() -> [ActiveWorker; 2] {
    let shared = SharedRef::with_pool(2, Arc::new(NoThreads), None, &Config::new());
    [0, 1].map(|index| ActiveWorker {
        worker: shared.pool().take_seat(&shared, index),
        shared: shared.clone(),
    })
}

fn give_tasks(active: &mut ActiveWorker, count: usize) {
    let handle = Handle::new(active.shared.clone());
    (0..count).for_each(|_| drop(handle.spawn(async {})));
    active.receive_all();
}

fn take_tasks(active: &mut ActiveWorker) -> Vec<Runnable> {
    active.receive_all();
    Vec::from_iter(iter::from_fn(|| active.worker.order.pop()))
}

/// Makes slow polls while a task waits, until the pool has a backlog. Leaves the worker no task.
fn cause_backlog(active: &mut ActiveWorker) {
    give_tasks(active, 2);
    let task = active.worker.order.pop().unwrap();
    while active.worker.order.policy.keeps_arrival_order() {
        active.worker.order.begin_poll(&task);
        thread::sleep(Duration::from_millis(4));
        active.review(false);
    }
    take_tasks(active);
}

fn with_credit(tasks: &[Runnable]) -> usize {
    let has_credit = |task: &&Runnable| StandingCell::of(*task).get().credit > 0;
    tasks.iter().filter(has_credit).count()
}

#[test]
fn stolen_tasks_inherit_nothing_from_the_last_poll() {
    let [mut thief, mut victim] = workers();
    give_tasks(&mut victim, 30);
    cause_backlog(&mut thief);

    give_tasks(&mut thief, 1);
    let request = thief.worker.order.pop().unwrap();
    assert!(StandingCell::of(&request).get().credit > 0);
    thief.worker.order.begin_poll(&request);
    thief.shared.pool().set_victim(1);
    thief.review(true);

    let (stolen, _left) = (take_tasks(&mut thief), take_tasks(&mut victim));
    assert_eq!((stolen.len(), with_credit(&stolen)), (10, 0));
}

#[test]
fn of_the_tasks_that_a_worker_hands_over_only_those_that_an_errand_woke_get_credit() {
    let [mut regular, _other] = workers();
    let shared = regular.shared.clone();
    give_tasks(&mut regular, 4);
    let mut tasks = take_tasks(&mut regular);
    let (errand, woken) = (tasks.pop().unwrap(), tasks.pop().unwrap());
    cause_backlog(&mut regular);

    let admission = (shared.pool().lock().roster).admit(0, false, Errand::Blocking, errand);
    assert!(matches!(admission, Admission::Call(2)));
    let _spare = WorkerGuard::new(&shared, shared.pool().take_seat(&shared, 2));
    for (queued, expected) in [(tasks, (2, 0)), (vec![woken], (1, 1))] {
        for task in queued {
            active(|spare| spare.worker.order.push(task));
        }
        let _errand_and_then_leave = relief::check_in(2);
        let handed_over = take_tasks(&mut regular);
        assert_eq!((handed_over.len(), with_credit(&handed_over)), expected);
    }
}
