//! Standard input.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use futures_io::AsyncRead;

use crate::blocking::Reader;

/// The unfinished reads of dropped handles, oldest first.
///
/// A blocked read cannot be called off, and will take the next input. The next handle to read
/// adopts it, so that input is not lost, and `stdin().read(..)` under a timeout in a loop keeps one
/// thread busy and not one a turn.
static ABANDONED: Mutex<VecDeque<Reader>> = Mutex::new(VecDeque::new());

fn abandoned() -> MutexGuard<'static, VecDeque<Reader>> {
    ABANDONED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A handle to the process's standard input, made by [`stdin`].
///
/// Reads run on the blocking pool, because making the descriptor non-blocking would change it for
/// every process that shares it. A read that is still blocked delays neither the shutdown of a
/// runtime nor the exit of the process.
///
/// # Cancel safety
///
/// Reads are cancel safe. Input that arrives for a dropped handle goes to the next one that reads.
#[derive(Debug)]
pub struct Stdin(Reader);

/// Returns a handle to standard input.
pub fn stdin() -> Stdin {
    Stdin(Reader::default())
}

impl AsyncRead for Stdin {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if self.0.is_idle()
            && let Some(reader) = abandoned().pop_front()
        {
            self.0 = reader;
        }
        self.0.poll_read(cx, buf, io::stdin)
    }
}

impl Drop for Stdin {
    fn drop(&mut self) {
        if !self.0.is_idle() {
            abandoned().push_back(std::mem::take(&mut self.0));
        }
    }
}
