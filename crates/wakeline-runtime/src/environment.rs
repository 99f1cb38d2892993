//! The environment variables that a runtime reads.

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::str::FromStr;

use crate::Warning;

/// The value of a variable, unless it is unset or blank.
pub fn parse<T: FromStr<Err: Display>>(name: &str) -> io::Result<Option<T>> {
    let value = env::var_os(name).unwrap_or_default();
    let value = value.to_string_lossy();
    let parsed = Some(value.trim())
        .filter(|value| !value.is_empty())
        .map(str::parse)
        .transpose();
    parsed.map_err(|error| {
        io::Error::new(
            io::ErrorKind::InvalidInput,
            format!("{name}={value:?}: {error}"),
        )
    })
}

/// Whether warnings go to stderr when there is no hook.
pub(crate) fn prints_warnings() -> io::Result<bool> {
    Ok(parse::<u8>("WAKELINE_WARN")?.map_or(cfg!(debug_assertions), |level| level > 0))
}

pub(crate) fn print_warning(warning: &Warning) {
    report(format_args!("warning: {warning}"));
}

/// Writes to stderr in one piece. If that is closed there is nobody left to tell.
pub(crate) fn report(message: impl Display) {
    let _ = io::stderr().write_all(format!("wakeline: {message}\n").as_bytes());
}
