//! Compiles and runs every Rust block in the repository's Markdown, as doc tests. Not published.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
