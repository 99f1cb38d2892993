//! The standard streams. Reads and writes fail inside a runtime that has shut down.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use wakeline_reactor::ShutDown;

use super::from_layer::{self, impl_as_handle, impl_write};
use super::{AsyncRead, ReadBuf};

/// The most that one read of standard input returns.
const READ_LIMIT: usize = 2 * 1024 * 1024;

/// A handle to standard input, from [`stdin()`]. Reads run on the blocking pool.
///
/// Reads are cancel safe: input that arrives for a cancelled read goes to the next read, of any
/// handle.
#[derive(Debug)]
pub struct Stdin(wakeline_io::io::Stdin, io::Stdin);

/// A handle to standard output, from [`stdout()`].
///
/// A write is carried out on the blocking pool after it has returned, in one piece. The next write
/// or `flush` waits for it, and reports a failure. `write` and `flush` are cancel safe.
#[derive(Debug)]
pub struct Stdout(wakeline_io::io::Stdout, io::Stdout);

/// A handle to standard error, from [`stderr()`].
///
/// A write is carried out on the blocking pool after it has returned, in one piece. The next write
/// or `flush` waits for it, and reports a failure. `write` and `flush` are cancel safe.
#[derive(Debug)]
pub struct Stderr(wakeline_io::io::Stderr, io::Stderr);

/// Returns a handle to standard input. A read that is still blocked delays no shutdown.
///
/// ```no_run
/// use tokio::io::{AsyncBufReadExt, BufReader, stdin};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// let mut commands = BufReader::new(stdin()).lines();
/// while let Some(command) = commands.next_line().await? {
///     println!("running {command}");
/// }
/// # Ok(()) }
/// ```
pub fn stdin() -> Stdin {
    Stdin(wakeline_io::io::stdin(), io::stdin())
}

/// Returns a handle to standard output. Flush it to learn whether the last write worked.
pub fn stdout() -> Stdout {
    Stdout(wakeline_io::io::stdout(), io::stdout())
}

/// Returns a handle to standard error. Flush it to learn whether the last write worked.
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
