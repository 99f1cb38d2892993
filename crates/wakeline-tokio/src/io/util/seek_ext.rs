//! [`AsyncSeekExt`] and its future.

use std::io::SeekFrom;
use std::pin::Pin;
use std::task::ready;

use super::futures;
use crate::io::AsyncSeek;

/// Async methods for every [`AsyncSeek`]. Each returns the new position.
pub trait AsyncSeekExt: AsyncSeek {
    /// Moves to `pos`, after any operation that is still in progress.
    fn seek(&mut self, pos: SeekFrom) -> Seek<'_, Self>
    where
        Self: Unpin,
    {
        Seek {
            stream: self,
            unstarted: Some(pos),
        }
    }

    /// Moves to the start.
    fn rewind(&mut self) -> Seek<'_, Self>
    where
        Self: Unpin,
    {
        self.seek(SeekFrom::Start(0))
    }

    /// Stays where it is.
    fn stream_position(&mut self) -> Seek<'_, Self>
    where
        Self: Unpin,
    {
        self.seek(SeekFrom::Current(0))
    }
}

impl<S: AsyncSeek + ?Sized> AsyncSeekExt for S {}

futures! {
    Seek['a, S: ?Sized]['a, S] { stream: &'a mut S, unstarted: Option<SeekFrom> }
    where [S: AsyncSeek + Unpin] -> u64 = |this, cx| {
        let mut stream = Pin::new(&mut *this.stream);
        if let Some(position) = this.unstarted {
            ready!(stream.as_mut().poll_complete(cx))?;
            stream.as_mut().start_seek(position)?;
            this.unstarted = None;
        }
        stream.poll_complete(cx)
    }
}
