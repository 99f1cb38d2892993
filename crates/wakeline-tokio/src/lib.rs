//! tokio's API on the wakeline runtime. This package is no part of the tokio project.
//!
//! It is named `tokio` so that a `[patch.crates-io]` entry can put it under a program and all of
//! its libraries. It only translates: the work is done by wakeline's layers.

#[cfg(feature = "fs")]
pub mod fs;
pub mod io;
#[cfg(feature = "net")]
pub mod net;
#[cfg(feature = "process")]
pub mod process;
pub mod runtime;
#[cfg(feature = "signal")]
pub mod signal;
/// Empty, as in tokio: streams are in the `tokio-stream` crate.
pub mod stream {}
pub mod sync;
pub mod task;
pub mod time;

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
