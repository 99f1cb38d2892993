//! [`AsyncBufReadExt`].

use std::pin::Pin;

use wakeline_io::raw::{FillBuf, ReadLine, ReadUntil};

use super::{Lines, Split, ToLayer};
use crate::io::AsyncBufRead;

/// Async methods for every [`AsyncBufRead`].
pub trait AsyncBufReadExt: AsyncBufRead {
    /// Appends bytes to `buf` up to and including `byte`, or to the end of the stream, and returns
    /// how many. Zero means that the stream had ended.
    ///
    /// Cancel safe: what was read so far is in `buf`, and another call carries on from there.
    fn read_until<'a>(
        &'a mut self,
        byte: u8,
        buf: &'a mut Vec<u8>,
    ) -> ReadUntil<'a, ToLayer<&'a mut Self>>
    where
        Self: Unpin,
    {
        ReadUntil::new(ToLayer(self), byte, buf)
    }

    /// Appends a line and its `\n` to `buf`, and returns its length. Zero means that the stream had
    /// ended. A line that is not UTF-8 is an error, and leaves `buf` as it was.
    ///
    /// Not cancel safe: the part of the line that was read is lost. [`lines`](Self::lines) keeps
    /// it.
    ///
    /// ```
    /// # use tokio::io::{AsyncBufReadExt, BufReader};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut request = BufReader::new(&b"PING\r\nQUIT\r\n"[..]);
    /// let mut line = String::new();
    /// request.read_line(&mut line).await?;
    /// assert_eq!(line, "PING\r\n");
    /// # Ok(()) }
    /// ```
    fn read_line<'a>(&'a mut self, buf: &'a mut String) -> ReadLine<'a, ToLayer<&'a mut Self>>
    where
        Self: Unpin,
    {
        ReadLine::new(ToLayer(self), buf)
    }

    /// The parts of the stream between occurrences of `byte`. Await
    /// [`next_segment`](Split::next_segment) for each.
    fn split(self, byte: u8) -> Split<Self>
    where
        Self: Sized + Unpin,
    {
        Split::new(self, byte)
    }

    /// The lines of the stream, without their `\n` or `\r\n`. Await [`next_line`](Lines::next_line)
    /// for each, which is cancel safe.
    ///
    /// ```
    /// # use tokio::io::AsyncBufReadExt;
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// let mut hosts = (&b"db\r\ncache"[..]).lines();
    /// assert_eq!(hosts.next_line().await?.as_deref(), Some("db"));
    /// assert_eq!(hosts.next_line().await?.as_deref(), Some("cache"));
    /// assert_eq!(hosts.next_line().await?, None);
    /// # Ok(()) }
    /// ```
    fn lines(self) -> Lines<Self>
    where
        Self: Sized,
    {
        Lines::new(self)
    }

    /// The buffered bytes, after reading more if there were none. Empty at the end of the stream.
    /// They stay in the buffer until [`consume`](Self::consume). Cancel safe.
    fn fill_buf(&mut self) -> FillBuf<'_, Self>
    where
        Self: Unpin,
    {
        FillBuf::new(self, |reader, cx| Pin::new(reader).poll_fill_buf(cx))
    }

    /// Discards the first `amt` of the bytes that [`fill_buf`](Self::fill_buf) showed.
    fn consume(&mut self, amt: usize)
    where
        Self: Unpin,
    {
        AsyncBufRead::consume(Pin::new(self), amt);
    }
}

impl<R: AsyncBufRead + ?Sized> AsyncBufReadExt for R {}
