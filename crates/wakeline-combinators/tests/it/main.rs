//! The combinators, through their public API.

// The macros must expand cleanly in a crate that allows no unsafe code.
#![forbid(unsafe_code)]

mod bounded;
mod bounds;
mod join;
mod join_all;
mod memory;
mod on_wakeline;
mod scope;
mod select;
mod support;
mod unordered;
