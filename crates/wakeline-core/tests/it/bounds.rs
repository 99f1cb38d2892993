use std::cell::Cell;
use std::rc::Rc;

use static_assertions::{assert_impl_all, assert_not_impl_any};
use wakeline_core::{AbortHandle, JoinError, JoinHandle, Runnable, Task};

assert_impl_all!(JoinHandle<Cell<u8>>: Send, Sync, Unpin);
assert_not_impl_any!(JoinHandle<Rc<u8>>: Send, Sync);
assert_not_impl_any!(JoinHandle<u8>: Clone);
assert_not_impl_any!(Runnable<crate::Queue>: Clone);
assert_impl_all!(Runnable<crate::Queue>: Send);
assert_impl_all!(AbortHandle: Send, Sync, Clone);
assert_impl_all!(Task: Send, Sync, Clone);
assert_impl_all!(JoinError: Send, Sync, std::error::Error);

/// A handle only ever gives out its output, so it is covariant, like a `Box`.
fn _shorten<'a>(handle: JoinHandle<&'static str>) -> JoinHandle<&'a str> {
    handle
}
