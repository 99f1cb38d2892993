//! The containers, locks and threads that several of wakeline's layers share.
//!
//! It is a part of those layers, and changes with them. Programs have no need of it.

mod block_on;
pub mod env;
mod epoch;
mod fork;
#[cfg(all(test, wakeline_loom))]
#[path = "../tests/unit/loom_models.rs"]
mod loom_models;
pub mod mailbox;
mod parking;
pub mod primitives;
mod shrink;
mod slab;
#[cfg_attr(wakeline_loom, allow(dead_code, unreachable_pub))]
mod spin_lock;
pub mod thread_pool;
pub mod threads;

pub use block_on::block_on;
pub use epoch::epoch;
pub use fork::PerProcess;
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
