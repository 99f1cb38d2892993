//! The standard streams. Reads and writes fail inside a runtime that has shut down.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_reactor::ShutDown;

use super::from_layer::{self, impl_as_handle, impl_write};
use super::{AsyncRead, ReadBuf};

/// The most that one read of standard input returns.
const READ_LIMIT: usize = 2 * 1024 * 1024;

/// A handle to standard input: see [`wakeline_io::io::Stdin`].
#[derive(Debug)]
pub struct Stdin(wakeline_io::io::Stdin, io::Stdin);

/// A handle to standard output: see [`wakeline_io::io::Stdout`].
#[derive(Debug)]
pub struct Stdout(wakeline_io::io::Stdout, io::Stdout);

/// A handle to standard error: see [`wakeline_io::io::Stderr`].
#[derive(Debug)]
pub struct Stderr(wakeline_io::io::Stderr, io::Stderr);

/// Returns a handle to standard input. A read that is still blocked delays no shutdown.
pub fn stdin() -> Stdin {
    Stdin(wakeline_io::io::stdin(), io::stdin())
}

/// Returns a handle to standard output.
pub fn stdout() -> Stdout {
    Stdout(wakeline_io::io::stdout(), io::stdout())
}

/// Returns a handle to standard error.
pub fn stderr() -> Stderr {
    Stderr(wakeline_io::io::stderr(), io::stderr())
}

impl AsyncRead for Stdin {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ShutDown::check()?;
        from_layer::poll_read(&mut self.0, cx, buf, READ_LIMIT)
    }
}

impl_write!(Stdout, ShutDown::check);
impl_write!(Stderr, ShutDown::check);
impl_as_handle!(Stdin, 1);
impl_as_handle!(Stdout, 1);
impl_as_handle!(Stderr, 1);
