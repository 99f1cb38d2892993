//! The containers, locks and threads that several of wakeline's layers share.
//!
//! It is a part of those layers, and changes with them. Programs have no need of it.

mod block_on;
pub mod env;
mod epoch;
mod fork;
mod linger;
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
pub use linger::Linger;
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

/// The four ways to reach the stream in the pinned field `inner` of an I/O adapter.
#[macro_export]
macro_rules! inner_accessors {
    ($stream:ty) => {
        /// The stream inside.
        pub fn get_ref(&self) -> &$stream {
            &self.inner
        }

        /// The stream inside. Using it directly bypasses this adapter.
        pub fn get_mut(&mut self) -> &mut $stream {
            &mut self.inner
        }

        /// [`get_mut`](Self::get_mut), for a stream that is pinned.
        pub fn get_pin_mut(self: std::pin::Pin<&mut Self>) -> std::pin::Pin<&mut $stream> {
            self.project().inner
        }

        /// Unwraps the stream, and drops any bytes that this adapter holds.
        pub fn into_inner(self) -> $stream {
            self.inner
        }
    };
}
