//! The environment variables that a runtime reads.

use std::fmt::Display;
use std::io::{self, Write};

pub(crate) use wakeline_util::env::parse;

use crate::{Warning, WarningKind};

pub(crate) fn print_warning(warning: &Warning) {
    report(format_args!("warning: {warning}"));
}

pub(crate) fn print_deadlock(warning: &Warning) {
    if let WarningKind::Cycle | WarningKind::ProbableDeadlock = warning.kind() {
        print_warning(warning);
    }
}

/// Writes to stderr in one piece. If that is closed there is nobody left to tell.
pub(crate) fn report(message: impl Display) {
    let _ = io::stderr().write_all(format!("wakeline: {message}\n").as_bytes());
}
