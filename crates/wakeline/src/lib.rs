//! An async runtime in layers: tasks, timers, sockets, locks, an HTTP client and combinators.
//!
//! This crate wires the layers into a [`Runtime`](runtime::Runtime) and re-exports them under the
//! names that tokio uses. Each layer is also a crate of its own, and works under any executor.
//!
//! ```
//! use wakeline::time::{Duration, sleep};
//!
//! wakeline::block_on(async {
//!     let slow = wakeline::spawn(async {
//!         sleep(Duration::from_millis(2)).await;
//!         "slow"
//!     });
//!     let (slow, quick) = wakeline::join!(slow, async { "quick" });
//!     assert_eq!((slow.unwrap(), quick), ("slow", "quick"));
//! });
//! ```
//!
//! When a program hangs, [`Handle::dump`](runtime::Handle::dump) says what each task waits on,
//! `Handle::traced_dump` at which line, and
//! [`Builder::on_warning`](runtime::Builder::on_warning) hears of blocked workers, lost wake-ups
//! and deadlocks.

#![forbid(unsafe_code)]

pub mod runtime;

#[doc(inline)]
pub use {
    wakeline_combinators::{self as future, join, select, try_join},
    wakeline_executor::{self as executor, spawn, task_local},
    wakeline_io::{io, net},
    wakeline_runtime::{block_on, task},
    wakeline_sync as sync, wakeline_timer as time, wakeline_trace as trace,
};

#[cfg(any(feature = "hyper", feature = "tokio"))]
#[doc(inline)]
pub use wakeline_compat as compat;
#[cfg(feature = "http")]
#[doc(inline)]
pub use wakeline_http as http;
#[cfg(feature = "inspect")]
#[doc(inline)]
pub use wakeline_inspect as inspect;
#[cfg(feature = "fs")]
#[doc(inline)]
pub use wakeline_io::fs;
#[cfg(feature = "process")]
#[doc(inline)]
pub use wakeline_io::process;
#[cfg(feature = "signal")]
#[doc(inline)]
pub use wakeline_io::signal;
#[cfg(feature = "macros")]
pub use wakeline_macros::{main, test};
#[cfg(feature = "sim")]
#[doc(inline)]
pub use wakeline_sim as sim;

/// Pins futures that are already in variables, or that a `let` introduces, on the stack.
///
/// ```
/// # wakeline::block_on(async {
/// let answer = async { 42 };
/// wakeline::pin!(answer);
/// assert_eq!((&mut answer).await, 42);
/// # });
/// ```
#[macro_export]
macro_rules! pin {
    ($($name:ident),* $(,)?) => {$(
        #[allow(unused_mut)]
        let mut $name = ::core::pin::pin!($name);
    )*};
    ($(let $name:ident = $future:expr;)*) => {$(
        #[allow(unused_mut)]
        let mut $name = ::core::pin::pin!($future);
    )*};
}
