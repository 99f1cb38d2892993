//! Observers that join a running executor, and leave it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use arc_swap::ArcSwap;
use wakeline_core::Observer;
use wakeline_core::util::lock;

use crate::Handle;

type List = Vec<Arc<dyn Observer>>;

#[derive(Default)]
pub(crate) struct Attached {
    /// Replaced whole, so that reading it takes no lock and writes nothing that threads share.
    pub(crate) list: ArcSwap<List>,
    /// Keeps the list and the executor's flag in step.
    editing: Mutex<()>,
}

impl Handle {
    /// Adds an observer until the guard is dropped. Neither step waits for a worker.
    ///
    /// The observer joins and leaves between any two events, so it may hear of the end of a poll
    /// and not its start, or the reverse. A call that has begun may outlast the guard.
    pub fn attach_observer(&self, observer: impl Observer) -> ObserverGuard {
        let observer: Arc<dyn Observer> = Arc::new(observer);
        self.edit_attached(|list| list.push(observer.clone()));
        ObserverGuard {
            executor: self.clone(),
            observer,
        }
    }

    fn edit_attached(&self, edit: impl FnOnce(&mut List)) {
        let observers = &self.shared.observers;
        let _editing = lock(&observers.attached.editing);
        let mut list = List::clone(&observers.attached.list.load());
        edit(&mut list);
        let any = !list.is_empty() || !observers.configured.is_empty();
        observers.attached.list.store(Arc::new(list));
        observers.any.store(any, Relaxed);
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
        self.executor.edit_attached(|list| list.retain(is_other));
    }
}

wakeline_util::opaque_debug!(ObserverGuard);
