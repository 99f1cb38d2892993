//! Runs many futures at once inside one task, on any executor.
//!
//! | to wait for | a fixed few, of any types | any number, of one type |
//! |---|---|---|
//! | all | [`join!`] | [`join_all`] |
//! | all, or the first error | [`try_join!`] | [`try_join_all`] |
//! | the first | [`select!`] | [`race`] |
//! | each as it finishes | | [`Unordered`], or [`bounded`] to limit how many run |
//!
//! [`scope`] starts children of any type as it goes. Nothing here spawns a task, so children may
//! borrow from their caller, and they take turns rather than run in parallel.
//!
//! ```
//! use wakeline_combinators::join_all;
//!
//! # futures::executor::block_on(async {
//! let words = ["one", "three"];
//! let lengths = join_all(words.iter().map(|word| async { word.len() })).await;
//! assert_eq!(lengths, [3, 5]);
//! # });
//! ```

#[cfg(feature = "collections")]
mod bounded;
#[cfg(feature = "collections")]
mod children;
#[cfg(feature = "collections")]
mod join_all;
mod macros;
mod pending;
#[cfg(feature = "collections")]
mod race;
#[cfg(feature = "collections")]
mod scope;
#[cfg(feature = "collections")]
mod unordered;

#[cfg(feature = "collections")]
pub use bounded::{Bounded, Outputs, bounded, bounded_stream};
#[cfg(feature = "collections")]
pub use join_all::{JoinAll, TryJoinAll, join_all, try_join_all};
pub use pending::{Pending, pending};
#[cfg(feature = "collections")]
pub use race::{Race, race};
#[cfg(feature = "collections")]
pub use scope::{LocalScope, Scope, ScopedJoinHandle, local_scope, scope};
#[cfg(feature = "collections")]
pub use unordered::Unordered;

#[cfg(feature = "collections")]
#[doc(no_inline)]
pub use futures_util::{
    future::{BoxFuture, Either, FutureExt, LocalBoxFuture, TryFutureExt},
    stream::{self, Stream, StreamExt, TryStreamExt},
};
#[doc(no_inline)]
pub use std::future::{poll_fn, ready};

/// What the macros expand to. Not part of the API: it changes without notice.
#[doc(hidden)]
pub mod __private {
    pub use crate::macros::join::{InOrder, Rotating, fallible, infallible, outputs, poll_join};
    pub use crate::macros::select::{poll_branch, poll_select};
}
