//! Observers that join a running executor, and leave it.

use std::sync::Arc;

use wakeline_core::Observer;

use crate::Handle;

impl Handle {
    /// Adds an observer until the guard is dropped. Neither step waits for a worker.
    ///
    /// The observer joins and leaves between any two events, so it may hear of the end of a poll
    /// and not its start, or the reverse. A call that has begun may outlast the guard.
    pub fn attach_observer(&self, observer: impl Observer) -> ObserverGuard {
        let observer: Arc<dyn Observer> = Arc::new(observer);
        (self.shared.observers).edit_attached(|list| list.push(observer.clone()));
        ObserverGuard {
            executor: self.clone(),
            observer,
        }
    }
}

/// Keeps an observer attached to an executor. It does not keep the executor running.
#[must_use = "the observer is detached when the guard is dropped"]
pub struct ObserverGuard {
    executor: Handle,
    observer: Arc<dyn Observer>,
}

impl Drop for ObserverGuard {
    fn drop(&mut self) {
        let is_other = |other: &Arc<dyn Observer>| !Arc::ptr_eq(other, &self.observer);
        (self.executor.shared.observers).edit_attached(|list| list.retain(is_other));
    }
}

wakeline_util::opaque_debug!(ObserverGuard);
