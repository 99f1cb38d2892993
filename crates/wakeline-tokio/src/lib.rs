//! tokio's API on the wakeline runtime. This package is no part of the tokio project.
//!
//! It is named `tokio` so that a `[patch.crates-io]` entry can put it under a program and all of
//! its libraries. It only translates: the work is done by wakeline's layers.

#[cfg(feature = "fs")]
pub mod fs;
pub mod io;
#[cfg(feature = "net")]
pub mod net;
#[cfg(not(feature = "net"))]
#[path = "no_net.rs"]
pub mod net;
#[cfg(feature = "process")]
pub mod process;
#[cfg(feature = "rt")]
pub mod runtime;
#[cfg(feature = "signal")]
pub mod signal;
/// Empty, as in tokio: streams are in the `tokio-stream` crate.
pub mod stream {}
#[cfg(feature = "sync")]
pub mod sync;
#[cfg(feature = "rt")]
pub mod task;
/// Empty without the feature `rt`.
#[cfg(not(feature = "rt"))]
pub mod task {}
#[cfg(feature = "time")]
pub mod time;

#[cfg(not(feature = "rt"))]
#[path = "no_runtime.rs"]
mod runtime;

#[cfg(feature = "rt")]
pub use task::spawn;
#[cfg(feature = "macros")]
#[doc(inline)]
pub use {
    wakeline_combinators::{join, select, try_join},
    wakeline_macros::{tokio_main as main, tokio_test as test},
};

/// Hidden in tokio too, but editors import std's items through it, so published crates name it.
#[doc(hidden)]
pub mod macros {
    pub mod support {
        pub use std::future::{Future, IntoFuture, poll_fn};
        pub use std::pin::Pin;
        pub use std::task::{Context, Poll, ready};

        pub use wakeline_core::random::below as thread_rng_n;
    }
}

/// Pins variables on the stack, either ones that exist or ones that a `let` inside it introduces.
///
/// A pinned future can be awaited by reference, and so outlast a `select!` or a timeout.
///
/// ```
/// # #[tokio::main] async fn main() {
/// let answer = async { 42 };
/// tokio::pin!(answer);
/// assert_eq!((&mut answer).await, 42);
/// # }
/// ```
#[macro_export]
macro_rules! pin {
    () => {};
    ($($name:ident),+ $(,)?) => {
        $crate::pin! { $(let $name = $name;)* }
    };
    ($(let $name:ident = $value:expr;)+) => {$(
        #[allow(unused_mut)]
        let mut $name = ::core::pin::pin!($value);
    )+};
}
