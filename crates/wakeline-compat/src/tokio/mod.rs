//! tokio's I/O traits, and its runtime context.

mod context;
mod io;

pub use context::{TokioContext, TokioDriver, TokioGuard};
pub use io::{FromTokio, IntoTokio};
