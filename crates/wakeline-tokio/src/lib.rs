//! tokio's API on the wakeline runtime. This package is no part of the tokio project.
//!
//! It is named `tokio` so that a `[patch.crates-io]` entry can put it under a program and all of
//! its libraries. It only translates: the work is done by wakeline's layers.

pub mod io;
pub mod sync;
pub mod time;

#[cfg(feature = "macros")]
#[doc(inline)]
pub use wakeline_combinators::{join, select, try_join};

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
#[cfg(feature = "net")]
pub mod net;
