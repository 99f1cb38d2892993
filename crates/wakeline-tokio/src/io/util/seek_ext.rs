//! [`AsyncSeekExt`] and its future.

use std::io::{self, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::io::AsyncSeek;

/// Async methods for every [`AsyncSeek`]. Each returns the new position.
pub trait AsyncSeekExt: AsyncSeek {
    /// Moves to `pos`, after any operation that is still in progress, and returns the new position.
    ///
    /// If it is cancelled, the move may still happen.
    ///
    /// ```
    /// # use std::io::{Cursor, SeekFrom};
    /// # use tokio::io::{AsyncReadExt, AsyncSeekExt};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut archive = Cursor::new([0, 0, 0, 9]);
    /// assert_eq!(archive.seek(SeekFrom::End(-1)).await?, 3);
    /// assert_eq!(archive.read_u8().await?, 9);
    /// # Ok(()) }
    /// ```
    fn seek(&mut self, pos: SeekFrom) -> Seek<'_, Self>
    where
        Self: Unpin,
    {
        Seek {
            stream: self,
            unstarted: Some(pos),
        }
    }

    /// Moves to the start. If it is cancelled, the move may still happen.
    fn rewind(&mut self) -> Seek<'_, Self>
    where
        Self: Unpin,
    {
        self.seek(SeekFrom::Start(0))
    }

    /// Returns the position, in bytes from the start. Cancel safe.
    fn stream_position(&mut self) -> Seek<'_, Self>
    where
        Self: Unpin,
    {
        self.seek(SeekFrom::Current(0))
    }
}

impl<S: AsyncSeek + ?Sized> AsyncSeekExt for S {}

/// The future of [`AsyncSeekExt`]'s methods.
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited"]
pub struct Seek<'a, S: ?Sized> {
    stream: &'a mut S,
    unstarted: Option<SeekFrom>,
}

impl<S: AsyncSeek + Unpin + ?Sized> Future for Seek<'_, S> {
    type Output = io::Result<u64>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        let this = self.get_mut();
        let mut stream = Pin::new(&mut *this.stream);
        if let Some(position) = this.unstarted {
            ready!(stream.as_mut().poll_complete(cx))?;
            stream.as_mut().start_seek(position)?;
            this.unstarted = None;
        }
        stream.poll_complete(cx)
    }
}
