//! `join!`, `try_join!` and `select!`.
//!
//! Each walks its branches one at a time, because every step of a declarative macro's recursion
//! coins variables that are distinct from those of the other steps. A branch thus gets a variable
//! of its own, which `pin!` can pin with no unsafe code. The branches are pinned in reverse, so
//! that they are dropped in the order that they were written.
//!
//! The macros only name things. How the branches are polled is in plain functions beside them.

pub(crate) mod join;
pub(crate) mod select;
