//! Waking tasks from another thread, with no descriptor and no reactor.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use wakeline_core::util::{lock, refresh, wake_all};
use wakeline_core::wait::{self, Wait};

/// Tells any number of waiters that some state has changed. Clones notify the same waiters.
#[derive(Clone, Debug, Default)]
pub(crate) struct Event(Arc<Waiters>);

#[derive(Debug, Default)]
struct Waiters {
    wakers: Mutex<BTreeMap<usize, Option<Waker>>>,
    next_key: AtomicUsize,
}

impl Event {
    pub(crate) fn waiter(&self) -> Waiter {
        Waiter {
            event: self.clone(),
            key: self.0.next_key.fetch_add(1, Relaxed),
        }
    }

    /// Whether the two are clones of each other.
    #[cfg(all(unix, feature = "process"))]
    pub(crate) fn is(&self, other: &Event) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Call it after the change, holding no lock.
    pub(crate) fn notify_all(&self) {
        let wakers = mem::take(&mut *lock(&self.0.wakers));
        wake_all(wakers.into_values().flatten());
    }
}

/// Room for one task's waker in an [`Event`].
#[derive(Debug)]
pub(crate) struct Waiter {
    event: Event,
    key: usize,
}

impl Waiter {
    /// Ready once `condition` holds. `label` is what a dump shows for the wait.
    pub(crate) fn poll_until(
        &self,
        cx: &mut Context<'_>,
        label: Wait,
        mut condition: impl FnMut() -> bool,
    ) -> Poll<()> {
        if condition() {
            return Poll::Ready(());
        }
        let mut wakers = lock(&self.event.0.wakers);
        let displaced = refresh(wakers.entry(self.key).or_default(), cx.waker());
        drop(wakers);
        drop(displaced);
        // A change that came before the waker was stored woke nobody.
        if condition() {
            return Poll::Ready(());
        }
        wait::note(label);
        Poll::Pending
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        let waker = lock(&self.event.0.wakers).remove(&self.key);
        drop(waker);
    }
}
