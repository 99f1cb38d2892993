//! Console events on Windows.

use std::ffi::c_int;
use std::io;
use std::task::{Context, Poll};

use super::listener::Listener;

/// The C runtime's number for Ctrl-Break, which the `libc` crate lacks.
const SIGBREAK: c_int = 21;

/// A listener for Ctrl-C, from [`ctrl_c`]. It is also a `Stream`.
#[derive(Debug)]
pub struct CtrlC(Listener);

/// A listener for Ctrl-Break, from [`ctrl_break`]. It is also a `Stream`.
#[derive(Debug)]
pub struct CtrlBreak(Listener);

super::receiver!(CtrlC);
super::receiver!(CtrlBreak);

/// Starts listening for Ctrl-C.
pub fn ctrl_c() -> io::Result<CtrlC> {
    Listener::new(libc::SIGINT).map(CtrlC)
}

/// Starts listening for Ctrl-Break.
pub fn ctrl_break() -> io::Result<CtrlBreak> {
    Listener::new(SIGBREAK).map(CtrlBreak)
}
