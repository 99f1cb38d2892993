//! Waiting for a future on a thread that runs no other task.
//!
//! The future stays on the caller's stack. An empty task stands for it, and lends it a waker, a
//! budget and a place in dumps.

use std::panic::{self, AssertUnwindSafe};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::thread;

use slab::Slab;
use wakeline_core::{Runnable, Schedule, Task, TaskBuilder, TaskKind, context};

use crate::diagnostics::Count;
use crate::primitives::{Condvar, Mutex, lock, wait};
use crate::scheduler::Shared;

/// Runs `future` on this thread, which sleeps whenever the future is pending.
///
/// # Panics
///
/// Inside one of our tasks, where it would stop the tasks that share the thread.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    let task = root_task();
    Root::new(pin!(future)).run(|poll| run_as_guest(None, task, poll))
}

/// Describes the task that stands for the caller's future.
#[track_caller]
pub(crate) fn root_task() -> TaskBuilder {
    assert!(
        context::may_block(),
        "`block_on` was called inside an async task, where it would stop the other tasks of this \
         thread. Write `future.await` instead. If the caller can't be async, move it into \
         `spawn_blocking`, or on a multi-thread runtime wrap it in `block_in_place`"
    );
    TaskBuilder::new().kind(TaskKind::BlockOn)
}

pub(crate) type PollRoot<'a> = &'a mut dyn FnMut(&mut Context<'_>) -> Poll<()>;

/// The caller's future, with its type hidden from the loops that drive it.
pub(crate) struct Root<'a, F>(Pin<&'a mut F>);

impl<'a, F: Future> Root<'a, F> {
    pub(crate) fn new(future: Pin<&'a mut F>) -> Self {
        Self(future)
    }

    /// A panic of the future is held back until `drive` has put the executor in order.
    pub(crate) fn run(mut self, drive: impl FnOnce(PollRoot<'_>)) -> F::Output {
        let mut result: Option<thread::Result<F::Output>> = None;
        drive(&mut |cx| {
            match panic::catch_unwind(AssertUnwindSafe(|| self.0.as_mut().poll(cx))) {
                Ok(Poll::Pending) => return Poll::Pending,
                Ok(Poll::Ready(output)) => result = Some(Ok(output)),
                Err(payload) => result = Some(Err(payload)),
            }
            Poll::Ready(())
        });
        let result = result.expect("the task of `block_on` was aborted");
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

/// The threads that are in `block_on` for an executor without sitting at one of its workers.
#[derive(Default)]
pub(crate) struct Guests(Mutex<Slab<Task>>);

impl Guests {
    pub(crate) fn tasks(&self) -> Vec<Task> {
        lock(&self.0).iter().map(|(_, task)| task.clone()).collect()
    }
}

/// Schedules a guest's task by handing it to the guest's thread.
struct Guest(Arc<Mailbox>);

struct Mailbox {
    state: Mutex<MailboxState>,
    delivered: Condvar,
    host: Option<Arc<Shared>>,
}

#[derive(Default)]
struct MailboxState {
    task: Option<Runnable<Guest>>,
    asleep: bool,
}

impl Schedule for Guest {
    fn schedule(task: Runnable<Self>) {
        let mailbox = task.scheduler().0.clone();
        if let Some(host) = &mailbox.host {
            host.observe(|observer| observer.on_wake(task.task(), context::task_id()));
        }
        let mut state = lock(&mailbox.state);
        state.task = Some(task);
        let asleep = state.asleep;
        drop(state);
        if asleep {
            mailbox.delivered.notify_one();
        }
    }

    fn on_stranded(&self, task: &Task) {
        if let Some(host) = &self.0.host {
            host.on_stranded(task);
        }
    }
}

impl Mailbox {
    fn receive(&self) -> Runnable<Guest> {
        let mut state = lock(&self.state);
        loop {
            state.asleep = state.task.is_none();
            match state.task.take() {
                Some(task) => return task,
                None => state = wait(&self.delivered, state, None),
            }
        }
    }
}

/// Calls `poll` until it is ready. `host` gets to list, observe and warn of the task.
pub(crate) fn run_as_guest(host: Option<&Arc<Shared>>, task: TaskBuilder, poll: PollRoot<'_>) {
    let mailbox = Arc::new(Mailbox {
        state: Mutex::default(),
        delivered: Condvar::new(),
        host: host.cloned(),
    });
    let (first, handle) = task.build(async {}, Guest(mailbox.clone()));
    let listed = host.map(|host| {
        host.observe(|observer| observer.on_spawn(first.task()));
        (host, lock(&host.guests.0).insert(first.task().clone()))
    });

    let mut woken = Some(first);
    while !handle.is_finished() {
        let task = woken.take().unwrap_or_else(|| mailbox.receive());
        woken = match host {
            Some(host) => poll_for(host, task, poll),
            None => task.run_after(&mut *poll, |_, _| {}),
        };
    }
    if let Some((host, key)) = listed {
        let task = lock(&host.guests.0).remove(key);
        drop(task);
    }
}

fn poll_for(host: &Shared, task: Runnable<Guest>, poll: PollRoot<'_>) -> Option<Runnable<Guest>> {
    host.observe(|observer| observer.on_poll(task.task(), None));
    let woken = task.run_after(poll, |task, step| host.observe_step(task, step));
    host.outside.add_shared(Count::GuestPolls);
    match &woken {
        Some(task) => {
            host.observe(|observer| observer.on_wake(task.task(), Some(task.task().id())))
        }
        // This wait may have closed a cycle while every worker sleeps.
        None if host.warnings.is_some() => host.idle.rouse_watchdog(),
        None => {}
    }
    woken
}
