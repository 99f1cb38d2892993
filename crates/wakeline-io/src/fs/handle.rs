//! The standard library's file, shared with the calls that run on the pool.

use std::future::poll_fn;
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use wakeline_core::wait::Wait;

use super::kind::Kind;
use crate::event::Event;

#[derive(Debug)]
pub(super) struct Handle {
    pub(super) std: Arc<fs::File>,
    /// Notified whenever some work on the file has ended and let go of it.
    pub(super) work_ended: Event,
    kind: OnceLock<Kind>,
    /// It is known to be on a local file system, where describing it never waits.
    pub(super) is_local: bool,
}

impl Handle {
    pub(super) fn new(std: fs::File) -> Self {
        Handle {
            std: Arc::new(std),
            work_ended: Event::default(),
            kind: OnceLock::new(),
            is_local: false,
        }
    }

    /// Records that it is a regular file on a local file system.
    #[cfg(target_os = "linux")]
    pub(super) fn mark_local(&mut self) {
        self.kind = Kind::Storage.into();
        self.is_local = true;
    }

    pub(super) fn kind(&self) -> Kind {
        *self.kind.get_or_init(|| Kind::of(&self.std))
    }

    /// Binds `call` to the file, as a job for the pool.
    pub(super) fn job<T, F>(&self, call: F) -> impl FnOnce() -> io::Result<T> + use<T, F>
    where
        F: FnOnce(&fs::File) -> io::Result<T>,
    {
        let std = self.std.clone();
        let ended = self.work_ended.clone();
        move || {
            let result = call(&std);
            drop(std);
            ended.notify_all();
            result
        }
    }

    /// Takes the file out of a dropped handle's parts, once no job holds it.
    pub(super) async fn unshare(mut shared: Arc<fs::File>, work_ended: &Event) -> fs::File {
        let waiter = work_ended.waiter();
        let unique = |shared: &mut Arc<_>| Arc::get_mut(shared).is_some();
        poll_fn(|cx| waiter.poll_until(cx, Wait::BLOCKING_JOB, || unique(&mut shared))).await;
        Arc::into_inner(shared).expect("no job holds the file")
    }
}
