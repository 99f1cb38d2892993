//! A waker per child, without an allocation per child.
//!
//! The children of one block share a reference-counted [`Page`]. A page is aligned to 64 bytes,
//! which leaves the low six bits of its address free to say which slot a waker stands for.
//!
//! # Invariants
//!
//! 1. A waker's data is the pointer of an `Arc<Page>` plus an offset below `KEYS_PER_PAGE`.
//!    Pages are aligned to that number, so masking recovers both.
//! 2. Every waker owns one strong count of its page, except the one that [`Wakers::lend`] makes,
//!    which borrows the count of its `Wakers` and is never dropped or woken by value.
//! 3. A page is `Send + Sync` and holds no child, so a waker may go anywhere and outlive anything.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, RawWaker, RawWakerVTable, Waker};

use wakeline_core::wait::trace::{self, Event};
use wakeline_util::SpinLock;

pub(super) const KEYS_PER_PAGE: usize = align_of::<Page>();

/// Shared by a parent and the wakers of its children.
#[derive(Default)]
pub(super) struct ReadyQueue {
    /// The keys of woken children, in the order of their wakes.
    pub(super) keys: Vec<usize>,
    /// Taken by the first wake after each batch.
    pub(super) parent: Option<Waker>,
}

#[repr(align(64))]
struct Page {
    first_key: usize,
    /// A bit per slot whose key is in the queue, so that repeated wakes take no memory and cause
    /// one poll. It changes only under the queue's lock.
    queued: AtomicU64,
    queue: Arc<SpinLock<ReadyQueue>>,
}

/// Invariant 3.
const _: () = {
    const fn is_thread_safe<T: Send + Sync + 'static>() {}
    is_thread_safe::<Page>();
};

/// The wakers of one block.
pub(super) struct Wakers(Arc<Page>);

impl Wakers {
    pub(super) fn new(first_key: usize, queue: Arc<SpinLock<ReadyQueue>>) -> Self {
        Self(Arc::new(Page {
            first_key,
            queued: AtomicU64::new(0),
            queue,
        }))
    }

    /// Records that the queue, which the caller has locked, was emptied.
    #[inline]
    pub(super) fn clear_queued(&self) {
        self.0.queued.store(0, Relaxed);
    }

    /// Whether no waker is left, so that no wake can come.
    pub(super) fn are_all_dropped(&mut self) -> bool {
        // The count is the cheap test. `get_mut` then orders us after the last waker's wake.
        Arc::strong_count(&self.0) == 1 && Arc::get_mut(&mut self.0).is_some()
    }

    /// Runs `poll` with the waker of `slot`, at no cost unless it is cloned.
    pub(super) fn lend<R>(&self, slot: usize, poll: impl FnOnce(&mut Context<'_>) -> R) -> R {
        let data = Arc::as_ptr(&self.0).map_addr(|address| address | (slot % KEYS_PER_PAGE));
        let vtable = if trace::is_active() { &TRACED } else { &VTABLE };
        // SAFETY: `data` is built as invariant 1 says. Invariant 2: `self` keeps the page alive
        // while `poll` runs, and `poll` sees the waker only by reference. Invariant 3 makes the
        // vtable's functions thread-safe.
        let waker = ManuallyDrop::new(unsafe { Waker::new(data.cast(), vtable) });
        poll(&mut Context::from_waker(&waker))
    }
}

/// A static, because `Waker::will_wake` compares the addresses of vtables.
static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);
/// For a traced poll: it equals no stored waker, so each child's leaves clone it.
static TRACED: RawWakerVTable = RawWakerVTable::new(clone_traced, wake, wake_by_ref, release);

fn page_of(data: *const ()) -> *const Page {
    data.map_addr(|address| address & !(KEYS_PER_PAGE - 1))
        .cast()
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: invariants 1 and 2: the waker being cloned keeps this page of an Arc alive.
    unsafe { Arc::increment_strong_count(page_of(data)) };
    RawWaker::new(data, &VTABLE)
}

unsafe fn clone_traced(data: *const ()) -> RawWaker {
    trace::record(Event::WakerCloned);
    // SAFETY: as in `clone`.
    unsafe { clone(data) }
}

unsafe fn wake(data: *const ()) {
    // SAFETY: invariants 1 and 2: a waker that is consumed owns a count, which we take over.
    let page = unsafe { Arc::from_raw(page_of(data)) };
    page.wake(data);
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: invariants 1 and 2: the waker keeps its page alive during this call.
    let page = unsafe { &*page_of(data) };
    page.wake(data);
}

unsafe fn release(data: *const ()) {
    // SAFETY: invariants 1 and 2: a waker that is dropped owns a count.
    unsafe { Arc::decrement_strong_count(page_of(data)) };
}

impl Page {
    #[inline]
    fn wake(&self, data: *const ()) {
        let slot = data.addr() % KEYS_PER_PAGE;
        let mut queue = self.queue.lock();
        let queued = self.queued.load(Relaxed);
        if queued & (1 << slot) == 0 {
            self.queued.store(queued | (1 << slot), Relaxed);
            queue.keys.push(self.first_key + slot);
            let parent = queue.parent.take();
            drop(queue);
            parent.into_iter().for_each(Waker::wake);
        }
    }
}
