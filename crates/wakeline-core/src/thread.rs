//! How a pool gets its threads.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use core::fmt;
use std::{io, thread};

type Body = Box<dyn FnOnce() + Send>;
type Started = io::Result<thread::JoinHandle<()>>;

/// Starts the threads of a pool, with whatever name, stack and surroundings its owner wants.
#[derive(Clone)]
pub struct ThreadStarter(Arc<dyn Fn(Body) -> Started + Send + Sync>);

impl ThreadStarter {
    /// A starter that hands each thread's body to `start`, which runs it on a new thread.
    pub fn new(start: impl Fn(Body) -> Started + Send + Sync + 'static) -> Self {
        Self(Arc::new(start))
    }

    /// A starter of plain threads with this name.
    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        Self::new(move |body| thread::Builder::new().name(name.clone()).spawn(body))
    }

    /// Runs `body` on a new thread.
    pub fn start(&self, body: impl FnOnce() + Send + 'static) -> Started {
        (self.0)(Box::new(body))
            .map_err(|error| io::Error::new(error.kind(), format!("start a thread: {error}")))
    }
}

impl fmt::Debug for ThreadStarter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadStarter").finish_non_exhaustive()
    }
}

/// Threads that an executor can borrow, such as those of a runtime's blocking pool.
pub trait ThreadSource: Send + Sync + 'static {
    /// Runs `job` at once, on an idle thread or a new one. Returns false if there is none.
    fn try_run(self: Arc<Self>, job: Box<dyn FnOnce() + Send>) -> bool;

    /// Whether other work is waiting for a thread, so that borrowed ones should be given back.
    fn has_waiting_jobs(&self) -> bool;
}
