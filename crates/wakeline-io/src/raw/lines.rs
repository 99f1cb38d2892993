//! Reading from a buffered reader, up to a delimiter.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use futures_io::AsyncBufRead;

use super::retry_interrupted;
use super::uninit::poll_fill_buf_once;

/// Polls an `R` for its buffered bytes.
pub type FillFn<R> = for<'r> fn(&'r mut R, &mut Context<'_>) -> Poll<io::Result<&'r [u8]>>;

futures! {
    /// Appends to a vector up to and including a delimiter.
    ReadUntil['a, R]['a, R] { reader: R, delimiter: u8, buf: &'a mut Vec<u8>, start: usize }
    where [R: AsyncBufRead + Unpin] -> usize = |this, cx| {
        ready!(poll_until(&mut this.reader, cx, this.delimiter, this.buf))?;
        Poll::Ready(Ok(this.buf.len() - this.start))
    }

    /// Appends a line to a string, which never loses what it held.
    ReadLine['a, R]['a, R] { reader: R, bytes: Vec<u8>, text: &'a mut String }
    where [R: AsyncBufRead + Unpin] -> usize = |this, cx| {
        let read = ready!(poll_until(&mut this.reader, cx, b'\n', &mut this.bytes));
        let len = this.bytes.len();
        let appended = append_utf8(this.text, mem::take(&mut this.bytes));
        Poll::Ready(read.and(appended).map(|()| len))
    }

    /// Gives a reader's buffered bytes.
    FillBuf['a, R: ?Sized]['a, R] { reader: Option<&'a mut R>, fill: FillFn<R> }
    where [] -> &'a [u8] = |this, cx| {
        poll_fill_buf_once(&mut this.reader, cx, this.fill)
    }
}

impl<'a, R> ReadUntil<'a, R> {
    /// Appends to `buf`.
    pub fn new(reader: R, delimiter: u8, buf: &'a mut Vec<u8>) -> Self {
        let start = buf.len();
        Self {
            reader,
            delimiter,
            buf,
            start,
        }
    }
}

impl<'a, R> ReadLine<'a, R> {
    /// Appends to `text`.
    pub fn new(reader: R, text: &'a mut String) -> Self {
        let bytes = scratch_for(text);
        Self {
            reader,
            bytes,
            text,
        }
    }
}

impl<'a, R: ?Sized> FillBuf<'a, R> {
    /// Polls `reader` with `fill`.
    pub fn new(reader: &'a mut R, fill: FillFn<R>) -> Self {
        let reader = Some(reader);
        Self { reader, fill }
    }
}

/// The bytes before the next `delimiter`, or `None` at the end of the stream. `partial` keeps them
/// between polls, and so through a cancellation or an error.
pub fn poll_segment(
    mut reader: impl AsyncBufRead + Unpin,
    cx: &mut Context<'_>,
    delimiter: u8,
    partial: &mut Vec<u8>,
) -> Poll<io::Result<Option<Vec<u8>>>> {
    ready!(poll_until(&mut reader, cx, delimiter, partial))?;
    let has_ended = partial.is_empty();
    partial.pop_if(|last| *last == delimiter);
    Poll::Ready(Ok((!has_ended).then(|| mem::take(partial))))
}

/// As [`poll_segment`], for a line without its `\n` or `\r\n`. A line that is not UTF-8 is an error
/// that holds its bytes.
pub fn poll_line(
    mut reader: impl AsyncBufRead + Unpin,
    cx: &mut Context<'_>,
    partial: &mut Vec<u8>,
) -> Poll<io::Result<Option<String>>> {
    ready!(poll_until(&mut reader, cx, b'\n', partial))?;
    if partial.is_empty() {
        return Poll::Ready(Ok(None));
    }
    if partial.pop_if(|last| *last == b'\n').is_some() {
        partial.pop_if(|last| *last == b'\r');
    }
    let line = String::from_utf8(mem::take(partial));
    Poll::Ready(line.map(Some).map_err(invalid_data))
}

/// Appends to `buf` up to and including `delimiter`, or to the end of the stream.
fn poll_until(
    reader: &mut (impl AsyncBufRead + Unpin),
    cx: &mut Context<'_>,
    delimiter: u8,
    buf: &mut Vec<u8>,
) -> Poll<io::Result<()>> {
    let mut reader = Pin::new(reader);
    let mut step = |cx: &mut Context<'_>| {
        let available = ready!(reader.as_mut().poll_fill_buf(cx))?;
        let end = memchr::memchr(delimiter, available).map(|index| index + 1);
        let len = end.unwrap_or(available.len());
        buf.extend_from_slice(&available[..len]);
        reader.as_mut().consume(len);
        Poll::Ready(Ok(end.is_some() || len == 0))
    };
    while !ready!(retry_interrupted(cx, &mut step))? {}
    Poll::Ready(Ok(()))
}

/// Appends `bytes` to `text` if they are UTF-8, and otherwise leaves it as it was.
pub(super) fn append_utf8(text: &mut String, bytes: Vec<u8>) -> io::Result<()> {
    let more = String::from_utf8(bytes).map_err(|error| {
        // The error's position counts from the start of `text`.
        let whole = [text.as_bytes(), error.as_bytes()].concat();
        invalid_data(str::from_utf8(&whole).err().unwrap_or(error.utf8_error()))
    })?;
    if text.is_empty() {
        *text = more;
    } else {
        text.push_str(&more);
    }
    Ok(())
}

fn invalid_data(cause: impl std::error::Error + Send + Sync + 'static) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

/// A vector to read the continuation of `text` into. It has the capacity of an empty `text`, so a
/// loop that clears and refills one string does not allocate.
pub(super) fn scratch_for(text: &mut String) -> Vec<u8> {
    if text.is_empty() {
        mem::take(text).into_bytes()
    } else {
        Vec::new()
    }
}
