//! The environment variables that a runtime reads.

use std::fmt::Display;
use std::io::{self, Write};

pub(crate) use wakeline_util::env::parse;

use crate::Warning;

pub(crate) fn print_warning(warning: &Warning) {
    report(format_args!("warning: {warning}"));
}

/// Writes to stderr in one piece. If that is closed there is nobody left to tell.
pub(crate) fn report(message: impl Display) {
    let _ = io::stderr().write_all(format!("wakeline: {message}\n").as_bytes());
}
