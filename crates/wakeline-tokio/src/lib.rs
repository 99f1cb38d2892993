//! tokio's API on the wakeline runtime. This package is no part of the tokio project.
//!
//! It is named `tokio` so that a `[patch.crates-io]` entry can put it under a program and all of
//! its libraries. It only translates: the work is done by wakeline's layers.

pub mod io;
