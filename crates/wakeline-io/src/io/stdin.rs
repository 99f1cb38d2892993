//! Standard input.

use std::io::{self, IoSliceMut};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::AsyncRead;
use wakeline_core::budget;
use wakeline_util::PerProcess;

use crate::blocking::{MAX_TRANSFER, Patient, Reader};
use crate::event::{Event, Waiter};

/// A blocked read cannot be called off, and will take the next input. So all handles share one
/// read: no input is lost with a dropped handle, and they never keep more than one thread busy.
static READER: PerProcess<Reader> = PerProcess::new(|| Reader::new(READ_FINISHED.clone()));
static READ_FINISHED: PerProcess<Event> = PerProcess::new(Event::default);

/// A handle to the process's standard input, made by [`stdin`].
///
/// Reads run on the blocking pool, because making the descriptor non-blocking would change it for
/// every process that shares it. A read that is still blocked delays neither the shutdown of a
/// runtime nor the exit of the process.
///
/// # Cancel safety
///
/// Reads are cancel safe. Input that arrives for a cancelled read goes to the next read, of any
/// handle.
#[derive(Debug)]
pub struct Stdin(Waiter);

/// Returns a handle to standard input.
pub fn stdin() -> Stdin {
    Stdin(READ_FINISHED.waiter())
}

impl AsyncRead for Stdin {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_read_vectored(cx, &mut [IoSliceMut::new(buf)])
    }

    fn poll_read_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        let source = || Patient(io::stdin());
        budget::poll_with(cx, |cx| {
            READER.poll_read(cx, &self.0, bufs, MAX_TRANSFER, source)
        })
    }
}
