//! What the `inspect` feature adds to a runtime.

use std::sync::Arc;
use std::time::Duration;

use wakeline_core::{TaskBuilder, context};
use wakeline_executor::Config;
use wakeline_inspect::{Options, Stacks};
use wakeline_reactor::{BlockingPool, Reactor};

use crate::stall::Stall;
use crate::{Dump, Handle};

/// Lives as long as its runtime.
#[derive(Debug, Default)]
pub(crate) struct Inspection {
    stall: Option<Stall>,
}

impl Inspection {
    pub(crate) fn install(config: &mut Config, reactor: &Reactor) -> Self {
        let mut this = Self::default();
        if config.is_seeded() {
            // A monitor's traces would come at times that the seed does not decide.
            config.park(this.stall.insert(Stall::default()).park(reactor.clone()));
        } else {
            config.diagnosis().inspector = Some(Arc::new(Stacks));
        }
        this
    }

    /// Called when `block_on` or `run` is about to return.
    #[track_caller]
    pub(crate) fn check(&self) {
        if let Some(stall) = &self.stall {
            stall.check();
        }
    }
}

impl Handle {
    /// Lists the live tasks with their await traces: where in its code each waits, and for what.
    /// A task or blocking job that is running has its stack.
    ///
    /// Each waiting task is polled once more for it, as after a spurious wake. Tasks that no worker
    /// gets to within a second are listed without a trace. Up to 10,000 are traced.
    ///
    /// # Panics
    ///
    /// If the system refuses the thread that collects the traces.
    pub async fn traced_dump(&self) -> Dump {
        let executor = self.0.executor.clone();
        let dump = move || wakeline_inspect::dump(&executor, &Options::new());
        // A pool of its own: the runtime's may be full, and that may be why it hangs.
        let pool = BlockingPool::new(
            1,
            Duration::ZERO,
            wakeline_util::threads::helper("wakeline-dump"),
        );
        match pool.spawn(TaskBuilder::new(), dump) {
            Ok(job) => job.await.expect("taking a dump does not panic"),
            Err(error) => panic!("`traced_dump` could not {error}"),
        }
    }

    /// [`traced_dump`](Self::traced_dump), blocking this thread.
    ///
    /// # Panics
    ///
    /// Inside an async task, except under [`block_in_place`](crate::task::block_in_place).
    #[track_caller]
    pub fn blocking_traced_dump(&self) -> Dump {
        assert!(
            context::may_block(),
            "`blocking_traced_dump` was called inside an async task, where it would stop the \
             tasks that it has to poll. Write `traced_dump().await` instead"
        );
        wakeline_inspect::dump(&self.0.executor, &Options::new())
    }
}
