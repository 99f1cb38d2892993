//! A waker for each child, without an allocation for each.
//!
//! Sixty-four children share one reference-counted [`Page`]. A page is aligned to 64 bytes, which
//! leaves the low six bits of its address free to say which of them a waker stands for.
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
use std::task::{Context, RawWaker, RawWakerVTable, Waker};

use super::queue::WakeQueue;

const KEYS_PER_PAGE: usize = align_of::<Page>();

#[repr(align(64))]
struct Page {
    first_key: usize,
    queue: Arc<WakeQueue>,
}

/// Invariant 3.
const _: () = {
    const fn is_thread_safe<T: Send + Sync + 'static>() {}
    is_thread_safe::<Page>();
};

/// The wakers of one parent's children.
pub(super) struct Wakers {
    pages: Vec<Arc<Page>>,
    queue: Arc<WakeQueue>,
}

impl Wakers {
    pub(super) fn new() -> Self {
        Self {
            pages: Vec::new(),
            queue: Arc::default(),
        }
    }

    /// Where the wakes arrive.
    pub(super) fn queue(&self) -> &WakeQueue {
        &self.queue
    }

    /// Makes sure that `key` has a waker.
    #[inline]
    pub(super) fn cover(&mut self, key: usize) {
        while key / KEYS_PER_PAGE >= self.pages.len() {
            self.add_page();
        }
    }

    fn add_page(&mut self) {
        let first_key = self.pages.len() * KEYS_PER_PAGE;
        self.queue.grow(first_key + KEYS_PER_PAGE);
        let queue = self.queue.clone();
        self.pages.push(Arc::new(Page { first_key, queue }));
    }

    /// Whether no waker is left, so that no wake can come. Beyond one page it does not look, which
    /// would cost every poll a walk over them all.
    #[inline]
    pub(super) fn all_lost(&mut self) -> bool {
        // The count is the cheap test. `get_mut` then orders us after the last waker's wake.
        let [page] = &mut self.pages[..] else {
            return false;
        };
        Arc::strong_count(page) == 1 && Arc::get_mut(page).is_some()
    }

    /// Runs `poll` with the waker of `key`, at no cost unless it is cloned.
    pub(super) fn lend<R>(&self, key: usize, poll: impl FnOnce(&mut Context<'_>) -> R) -> R {
        let page = Arc::as_ptr(&self.pages[key / KEYS_PER_PAGE]);
        let data = page.map_addr(|address| address | (key % KEYS_PER_PAGE));
        // SAFETY: `data` is built as invariant 1 says. Invariant 2: `self` keeps the page alive
        // while `poll` runs, and `poll` sees the waker only by reference. Invariant 3 makes the
        // vtable's functions thread-safe.
        let waker = ManuallyDrop::new(unsafe { Waker::new(data.cast(), &VTABLE) });
        poll(&mut Context::from_waker(&waker))
    }
}

/// A static, because `Waker::will_wake` compares the addresses of vtables.
static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

fn page_of(data: *const ()) -> *const Page {
    data.map_addr(|address| address & !(KEYS_PER_PAGE - 1))
        .cast()
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: invariants 1 and 2: the waker being cloned keeps this page of an Arc alive.
    unsafe { Arc::increment_strong_count(page_of(data)) };
    RawWaker::new(data, &VTABLE)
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
        self.queue
            .wake(self.first_key + data.addr() % KEYS_PER_PAGE);
    }
}
