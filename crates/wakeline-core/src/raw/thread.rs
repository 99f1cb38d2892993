//! The one thread-local that says what is current: the poll under way, and what the thread has
//! entered. Without `std` there is nowhere to keep it, so every thread is outside any poll.

use core::cell::Cell;
#[cfg(feature = "std")]
use core::{cell::RefCell, mem::ManuallyDrop};

use super::frame::Frame;
#[cfg(feature = "std")]
use super::slots::{AnyBox, Stack};
use crate::budget::Overrun;

pub(crate) struct ThreadContext {
    pub(crate) frame: Frame,
    pub(crate) overrun: Overrun,
    pub(crate) worker_index: Cell<usize>,
    pub(crate) number: Cell<u32>,
    /// The task that is in a traced poll. It is only compared.
    pub(super) traced: Cell<Option<super::header::RawTask>>,
    /// Never dropped, so that the context still works while the thread's other locals are
    /// destroyed. Guards have emptied it by then.
    #[cfg(feature = "std")]
    pub(crate) scopes: ManuallyDrop<Stack>,
    #[cfg(feature = "std")]
    pub(crate) worker: ManuallyDrop<RefCell<Option<AnyBox>>>,
    #[cfg(feature = "std")]
    pub(crate) guards_made: Cell<u64>,
}

impl ThreadContext {
    const fn new() -> Self {
        Self {
            frame: Frame::outside_a_poll(),
            overrun: Overrun::new(),
            worker_index: Cell::new(0),
            number: Cell::new(0),
            traced: Cell::new(None),
            #[cfg(feature = "std")]
            scopes: ManuallyDrop::new(Stack::new()),
            #[cfg(feature = "std")]
            worker: ManuallyDrop::new(RefCell::new(None)),
            #[cfg(feature = "std")]
            guards_made: Cell::new(0),
        }
    }
}

#[cfg(all(feature = "std", not(wakeline_loom)))]
std::thread_local!(static CONTEXT: ThreadContext = const { ThreadContext::new() });
#[cfg(all(feature = "std", wakeline_loom))]
loom::thread_local!(static CONTEXT: ThreadContext = ThreadContext::new());

#[inline(always)]
pub(crate) fn with<R>(access: impl FnOnce(&ThreadContext) -> R) -> R {
    #[cfg(feature = "std")]
    {
        // With so small a closure `try_with` is inlined, and the access is a plain load or store.
        let context = CONTEXT.try_with(core::ptr::from_ref);
        let context = context.expect("a local with no destructor is always there");
        // SAFETY: such a local lives as long as its thread, and the borrow ends with this call.
        access(unsafe { &*context })
    }
    #[cfg(not(feature = "std"))]
    access(&ThreadContext::new())
}
