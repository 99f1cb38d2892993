//! A host's program: a runtime of its own, which runs only in the host's turns.

use std::mem;
use std::panic::Location;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use wakeline_core::util::lock;
use wakeline_core::{JoinError, JoinHandle, Observer, Outcome, Park, Task, TaskBuilder, TaskId};
use wakeline_reactor::{Events, Reactor};
use wakeline_runtime::{Builder, Dump, Runtime};

use crate::backend::HostBackend;
use crate::history::{Kind, Life};
use crate::queue::{Event, Key};
use crate::world::{HostId, Shared};
use crate::{Result, context};

/// Polls take no simulated time, up to this many at one instant. Then the host pauses, so that a
/// task which spins cannot stop the clock.
const POLLS_PER_INSTANT: usize = 10_000;
const PAUSE: u64 = 1_000_000;

pub(crate) type Main = Pin<Box<dyn Future<Output = Result>>>;

/// The hosts that have something to do now.
pub(crate) type ReadyList = Arc<Mutex<Vec<HostId>>>;

/// How a host's tasks, sockets and jobs get the attention of the simulation.
pub(crate) struct Signals {
    host: HostId,
    list: ReadyList,
    /// It is in the list, or in its turn.
    is_ready: AtomicBool,
    /// Where the first task that panicked was spawned.
    panicked: Mutex<Option<&'static Location<'static>>>,
}

impl Signals {
    pub(crate) fn new(host: HostId, list: ReadyList) -> Arc<Self> {
        let (is_ready, panicked) = Default::default();
        Arc::new(Self {
            host,
            list,
            is_ready,
            panicked,
        })
    }

    pub(crate) fn mark_ready(&self) {
        if !self.is_ready.load(Relaxed) && !self.is_ready.swap(true, Relaxed) {
            lock(&self.list).push(self.host);
        }
    }

    pub(crate) fn take_panic(&self) -> Option<&'static Location<'static>> {
        lock(&self.panicked).take()
    }
}

impl Observer for Signals {
    fn on_spawn(&self, _: &Task) {
        self.mark_ready();
    }

    fn on_wake(&self, _: &Task, _: Option<TaskId>) {
        self.mark_ready();
    }

    fn on_finish(&self, task: &Task, outcome: Outcome) {
        if outcome == Outcome::Panicked {
            lock(&self.panicked).get_or_insert(task.location());
        }
    }
}

/// Puts each poll in the history. A task's id differs from run to run, and its location does not.
struct PollRecorder(Shared, HostId);

impl Observer for PollRecorder {
    fn on_poll(&self, task: &Task, _: Option<usize>) {
        lock(&self.0).record(Kind::Poll(self.1, task.location()));
    }
}

pub(crate) struct Host {
    world: Shared,
    id: HostId,
    pub(crate) signals: Arc<Signals>,
    /// `None` before its start, and after its end or crash.
    process: Option<Process>,
    wake: Option<Key>,
    /// The instant of its last turn, and the polls that it has made at that instant.
    polls: (u64, usize),
    /// How many pauses it is in.
    pauses: u32,
    /// A buffer, kept between turns.
    notifications: Vec<(u64, Events)>,
}

struct Process {
    runtime: Runtime,
    reactor: Reactor,
    backend: Arc<HostBackend>,
    main: JoinHandle<Result>,
}

impl Host {
    pub(crate) fn new(world: Shared, id: HostId, signals: Arc<Signals>) -> Self {
        let (process, wake, polls, notifications) = Default::default();
        Self {
            world,
            id,
            signals,
            process,
            wake,
            polls,
            pauses: 0,
            notifications,
        }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.process.is_some()
    }

    pub(crate) fn pause(&mut self) {
        self.pauses += 1;
    }

    pub(crate) fn resume(&mut self) {
        self.pauses -= 1;
        self.signals.mark_ready();
    }

    /// Starts a new runtime, with the future that `main` makes as its first task.
    pub(crate) fn start(&mut self, task: TaskBuilder, main: impl FnOnce() -> Main) {
        let backend = Arc::new(HostBackend::new(
            self.world.clone(),
            self.id,
            self.signals.clone(),
        ));
        let mut builder = Builder::new_current_thread();
        let mut world = lock(&self.world);
        world.record(Kind::Host(self.id, Life::Started));
        builder
            .name(&world.nodes[self.id].name)
            .seed(world.rng.next());
        builder.observer(self.signals.clone());
        if world.config.records {
            builder.observer(PollRecorder(self.world.clone(), self.id));
        }
        let now = world.now;
        drop(world);

        let built = Reactor::with_backend(backend.clone())
            .and_then(|reactor| Ok((builder.build_on(reactor.clone())?, reactor)));
        let (runtime, reactor) =
            built.unwrap_or_else(|error| panic!("could not start a simulated host: {error}"));
        reactor.advance_to(now);
        let _host = context::enter(&self.world, self.id, now);
        let main = {
            let _runtime = runtime.enter();
            runtime.handle().as_ref().spawn_local_with(task, main())
        };
        self.process = Some(Process {
            runtime,
            reactor,
            backend,
            main,
        });
    }

    /// Cancels every task. After a crash, no destructor can use the network or the disk.
    pub(crate) fn stop(&mut self, how: Life) {
        let Some(Process {
            runtime,
            reactor,
            backend,
            main,
        }) = self.process.take()
        else {
            return;
        };
        let mut world = lock(&self.world);
        world.record(Kind::Host(self.id, how));
        world.queue.cancel(self.wake.take());
        let is_abrupt = matches!(how, Life::Crashed | Life::Killed);
        let closed = is_abrupt.then(|| world.close_all(self.id));
        backend.set_detached(is_abrupt);
        let now = world.now;
        drop(world);

        let _host = context::enter(&self.world, self.id, now);
        let handle = runtime.handle().clone();
        let _runtime = handle.enter();
        reactor.advance_to(now);
        // Something outside the host may be waiting on one.
        closed
            .into_iter()
            .flatten()
            .for_each(|socket| socket.notify(Events::all()));
        drop((main, runtime));
        backend.end_jobs();
        backend.set_detached(false);
    }

    /// Runs what is ready at `now`. Returns the outcome of the main task, if that has ended.
    pub(crate) fn take_turn(&mut self, now: u64) -> Option<std::result::Result<Result, JoinError>> {
        if self.pauses > 0 {
            self.signals.is_ready.store(false, Relaxed);
            return None;
        }
        let _host = context::enter(&self.world, self.id, now);
        let Self {
            world,
            id,
            signals,
            notifications,
            ..
        } = self;
        let mut deliver = || {
            mem::swap(notifications, &mut lock(world).nodes[*id].notifications);
            for (socket, events) in notifications.drain(..) {
                let notifier = lock(world)
                    .socket(socket)
                    .ok()
                    .and_then(|socket| socket.notifier.clone());
                notifier.inspect(|notifier| notifier.notify(events));
            }
        };
        let Some(process) = &mut self.process else {
            signals.is_ready.store(false, Relaxed);
            deliver();
            return None;
        };

        if self.polls.0 != now {
            self.polls = (now, 0);
        }
        self.polls.1 += process
            .runtime
            .run_ready(POLLS_PER_INSTANT - self.polls.1, || {
                process.reactor.advance_to(now);
                deliver();
                process
                    .backend
                    .take_job(now)
                    .into_iter()
                    .for_each(|job| (job.run)());
            });
        signals.is_ready.store(false, Relaxed);
        if process.reactor.sources() > 0 {
            // Descriptors that are not simulated, such as the two ends of a pipe.
            process
                .runtime
                .run_ready(0, || process.reactor.park(Some(Duration::ZERO)));
        }

        let is_paused = self.polls.1 == POLLS_PER_INSTANT;
        let next_job = process.backend.next_job();
        let has_jobs = next_job.is_some_and(|at| at <= now);
        let next = process.reactor.next_deadline().into_iter();
        let next = next.chain(next_job.filter(|_| !has_jobs)).min();
        let next = if is_paused { Some(now + PAUSE) } else { next };
        let mut world = lock(world);
        if !is_paused && (has_jobs || !world.nodes[*id].notifications.is_empty()) {
            signals.mark_ready();
        }
        if next != self.wake.map(|key| key.0) {
            world.queue.cancel(self.wake);
            self.wake = next.map(|at| world.queue.schedule(at, Event::Wake(*id)));
        }
        drop(world);

        if !process.main.is_finished() {
            return None;
        }
        // The budget is that of whatever task may be running the simulation.
        let (main, cx) = (
            Pin::new(&mut process.main),
            &mut Context::from_waker(Waker::noop()),
        );
        match wakeline_core::budget::unconstrained(|| main.poll(cx)) {
            Poll::Ready(outcome) => Some(outcome),
            Poll::Pending => None,
        }
    }

    /// Its tasks, with their timers as of `now`.
    pub(crate) fn dump(&self, now: u64) -> Option<Dump> {
        let process = self.process.as_ref()?;
        process.reactor.set_time(now);
        let _runtime = process.runtime.enter();
        Some(process.runtime.handle().dump())
    }
}
