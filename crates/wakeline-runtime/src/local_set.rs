//! Tasks that are not `Send`, polled by a future instead of a worker.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::num::NonZeroU32;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::thread;

use wakeline_core::wait::{self, Wait};
use wakeline_core::{JoinHandle, Outcome, Runnable, Task, TaskBuilder, context};
use wakeline_executor::{self as executor, External, ExternalQueue};
use wakeline_util::Slab;

use crate::RuntimeId;

/// After this many polls of its tasks, a set lets the other tasks of its thread run.
const POLLS_PER_TURN: usize = 64;

/// A set of tasks that run on the thread that made it, while something [polls](Self::poll) it.
///
/// The executor under which they are first seen lists them in its dumps. Dropping the set cancels
/// them.
#[derive(Debug)]
pub struct LocalSet(Tasks);

#[derive(Clone, Debug)]
struct Tasks(Rc<State>);

#[derive(Debug)]
struct State {
    id: RuntimeId,
    woken: ExternalQueue,
    /// A task's key is its index here, plus one.
    live: RefCell<Slab<Task>>,
    /// The tasks whose polls are on this thread's stack.
    running: Cell<usize>,
    closed: Cell<bool>,
    closes_on_panic: Cell<bool>,
}

thread_local! {
    /// It has no destructor, so that it still works while the thread's other locals are destroyed.
    static CURRENT: ManuallyDrop<RefCell<Option<Tasks>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// Keeps a [`LocalSet`] as its thread's current one.
#[derive(Debug)]
#[must_use = "the thread leaves the set when the guard is dropped"]
pub struct LocalSetGuard {
    outer: Option<Tasks>,
}

impl Drop for LocalSetGuard {
    fn drop(&mut self) {
        CURRENT.with(|current| current.replace(self.outer.take()));
    }
}

impl LocalSet {
    /// An empty set.
    pub fn new() -> Self {
        Self(Tasks(Rc::new(State {
            id: RuntimeId::next(),
            woken: ExternalQueue::default(),
            live: RefCell::default(),
            running: Cell::new(0),
            closed: Cell::new(false),
            closes_on_panic: Cell::new(false),
        })))
    }

    /// An id that no runtime or other set has.
    pub fn id(&self) -> RuntimeId {
        self.0.0.id
    }

    /// Says whether a task's panic closes the set. That cancels its tasks, and any that are added.
    pub fn close_on_panic(&self, closes: bool) {
        self.0.0.closes_on_panic.set(closes);
    }

    /// Whether a panic has [closed](Self::close_on_panic) the set.
    pub fn is_closed(&self) -> bool {
        self.0.0.closed.get()
    }

    /// Makes this the thread's current set, until the guard is dropped.
    pub fn enter(&self) -> LocalSetGuard {
        let outer = CURRENT.with(|current| current.replace(Some(self.0.clone())));
        LocalSetGuard { outer }
    }

    /// Adds a task.
    pub fn spawn<F: Future + 'static>(
        &self,
        task: TaskBuilder,
        future: F,
    ) -> JoinHandle<F::Output> {
        self.0.spawn(task, future)
    }

    /// Adds a task to the thread's current set. If there is none, gives the arguments back.
    pub fn spawn_on_current<F: Future + 'static>(
        task: TaskBuilder,
        future: F,
    ) -> Result<JoinHandle<F::Output>, (TaskBuilder, F)> {
        match CURRENT.with(|current| current.borrow().clone()) {
            Some(tasks) => Ok(tasks.spawn(task, future)),
            None => Err((task, future)),
        }
    }

    /// Polls the tasks that have been woken. Is ready if no task is left, and in either case wakes
    /// `cx` for the next one that is spawned or woken.
    pub fn poll(&self, cx: &mut Context<'_>) -> Poll<()> {
        let _current = self.enter();
        let state = &*self.0.0;
        let host = executor::Handle::try_current().ok();
        for _ in 0..POLLS_PER_TURN {
            let Poll::Ready(Some(task)) = state.woken.poll_recv(cx) else {
                return match state.live.borrow().len() {
                    0 => Poll::Ready(()),
                    live => {
                        wait::note(Wait::children(live));
                        Poll::Pending
                    }
                };
            };
            host.iter().for_each(|host| host.host(&task));
            if state.run(task) == Some(Outcome::Panicked) && state.closes_on_panic.get() {
                state.close();
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

impl Tasks {
    fn spawn<F: Future + 'static>(&self, task: TaskBuilder, future: F) -> JoinHandle<F::Output> {
        let (task, handle) = task.build_local(future, External::new(&self.0.woken));
        self.0.admit(task);
        handle
    }
}

impl State {
    /// A closed set drops the task, which cancels it.
    fn admit(&self, task: Runnable<External>) {
        if !self.closed.get() {
            let host = executor::Handle::try_current();
            host.iter().for_each(|host| host.host(&task));
            let index = self.live.borrow_mut().insert(task.task().clone());
            let key = u32::try_from(index + 1).ok().and_then(NonZeroU32::new);
            task.set_key(key.expect("a task's key fits in 32 bits"));
            self.woken.send(task);
        }
    }

    /// Returns how the task ended, if it did.
    fn run(&self, task: Runnable<External>) -> Option<Outcome> {
        let mut ended = None;
        let on_finish = |task: &Task, outcome| {
            ended = Some(outcome);
            let key = task.key().expect("the task was admitted");
            self.live.borrow_mut().remove(key.get() as usize - 1);
        };
        self.running.set(self.running.get() + 1);
        let woken = External::run(task, |_| Poll::Ready(()), on_finish);
        self.running.set(self.running.get() - 1);
        if let Some(woken) = woken {
            self.woken.send(woken);
        }
        ended
    }

    /// Cancels the tasks, the oldest first.
    fn close(&self) {
        self.closed.set(true);
        let mut live: Vec<Task> = self.live.borrow().iter().cloned().collect();
        live.sort_unstable_by_key(Task::id);
        live.iter().for_each(Task::abort);
        loop {
            // The last call also takes the poller's waker out of the queue.
            match self.woken.poll_recv(&Context::from_waker(Waker::noop())) {
                Poll::Ready(Some(task)) => _ = context::cancel_here(|| self.run(task)),
                // A task that calls `process::exit` drops its thread's locals, and never returns.
                _ if self.live.borrow().len() <= self.running.get() => break,
                // Another thread has woken a task, and is about to queue it.
                _ => thread::yield_now(),
            }
        }
    }
}

impl Default for LocalSet {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for LocalSet {
    fn drop(&mut self) {
        let _current = self.enter();
        self.0.0.close();
    }
}
