//! The executor layer alone, with other libraries' leaves. The facade's tests cover what needs
//! timers and sockets.

#![cfg(not(wakeline_loom))]

#[cfg(feature = "attach")]
mod attach;
mod executor;
mod join_set;
mod local;
mod order;
mod pool;
mod spares;
mod task_local;

use static_assertions::{assert_impl_all, assert_not_impl_any};
use wakeline_executor::{Dump, EnterGuard, Executor, Handle, JoinSet, Pool, Spawner, Warning};
use wakeline_testkit::panic_message;

assert_impl_all!(Executor: Send, Sync);
assert_impl_all!(Pool: Send, Sync);
assert_impl_all!(Spawner: Clone, Send, Sync);
assert_impl_all!(Handle: Clone, Send, Sync);
assert_impl_all!(Dump: Send, Sync);
assert_impl_all!(Warning: Send, Sync);
assert_impl_all!(JoinSet<std::cell::Cell<u8>>: Send, Sync);
assert_not_impl_any!(JoinSet<std::rc::Rc<u8>>: Send, Sync);
assert_not_impl_any!(EnterGuard: Send);
