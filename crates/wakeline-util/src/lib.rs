//! Containers and threads that wakeline's crates share. None of it is stable API.

#![doc(hidden)]

mod block_on;
pub mod env;
mod fork;
#[cfg(all(test, wakeline_loom))]
#[path = "../tests/unit/loom_models.rs"]
mod loom_models;
pub mod mailbox;
mod parking;
mod poll_fn;
pub mod primitives;
mod shrink;
mod slab;
#[cfg_attr(wakeline_loom, allow(dead_code, unreachable_pub))]
mod spin_lock;
pub mod thread_pool;
pub mod threads;

pub use block_on::block_on;
pub use fork::PerProcess;
pub use poll_fn::poll_fn;
#[cfg(wakeline_loom)]
pub use primitives::StandIn as SpinLock;
pub use shrink::{Shrink, shrink_target};
pub use slab::Slab;
pub use spin_lock::FlagGuard;
#[cfg(not(wakeline_loom))]
pub use spin_lock::{SpinGuard, SpinLock};

/// Implements `Debug` with only the type's name, whatever its parameters are.
#[macro_export]
macro_rules! opaque_debug {
    ($($name:ident $(<$($parameter:tt),+>)?),+) => {$(
        impl $(<$($parameter),+>)? ::core::fmt::Debug for $name $(<$($parameter),+>)? {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )+};
}
