//! `read_to_end` and `read_to_string` as inherent methods of this crate's readers.
//!
//! In `futures-util`, `read_to_string` empties its argument when it fails or is dropped, and both
//! zero the buffer's whole spare capacity at every poll, which is quadratic on a slow reader.
//! `AsyncReadExt` can't be replaced: a program that also has the original in scope, as through
//! `futures::prelude`, would find every method ambiguous. An inherent method wins over both.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use futures_io::AsyncRead;
use wakeline_core::budget;

use crate::blocking::MAX_TRANSFER;

/// The room offered to the first read. It doubles whenever a read fills it, up to [`MAX_TRANSFER`].
const FIRST_ROOM: usize = 512;

/// The future of `read_to_end`.
#[derive(Debug)]
#[must_use = "futures do nothing unless you `.await` or poll them"]
pub struct ReadToEnd<'a, R> {
    reader: &'a mut R,
    buf: &'a mut Vec<u8>,
    start: usize,
    room: usize,
}

impl<R: AsyncRead + Unpin> Future for ReadToEnd<'_, R> {
    type Output = io::Result<usize>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        ready!(poll_append(cx, this.reader, this.buf, &mut this.room))?;
        Poll::Ready(Ok(this.buf.len() - this.start))
    }
}

/// The future of `read_to_string`.
#[derive(Debug)]
#[must_use = "futures do nothing unless you `.await` or poll them"]
pub struct ReadToString<'a, R> {
    reader: &'a mut R,
    text: &'a mut String,
    bytes: Vec<u8>,
    room: usize,
}

impl<R: AsyncRead + Unpin> Future for ReadToString<'_, R> {
    type Output = io::Result<usize>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let read = ready!(poll_append(
            cx,
            this.reader,
            &mut this.bytes,
            &mut this.room
        ));
        let len = this.bytes.len();
        match String::from_utf8(mem::take(&mut this.bytes)) {
            Ok(text) if this.text.capacity() == 0 => *this.text = text,
            Ok(text) => this.text.push_str(&text),
            Err(_) => {
                read?;
                let why = "stream did not contain valid UTF-8";
                return Poll::Ready(Err(io::Error::new(io::ErrorKind::InvalidData, why)));
            }
        }
        Poll::Ready(read.map(|()| len))
    }
}

/// Appends to `buf` until the reader ends.
fn poll_append(
    cx: &mut Context<'_>,
    reader: &mut (impl AsyncRead + Unpin),
    buf: &mut Vec<u8>,
    room: &mut usize,
) -> Poll<io::Result<()>> {
    let mut filled = buf.len();
    let result = loop {
        buf.reserve(FIRST_ROOM);
        buf.resize(buf.capacity().min(filled + *room), 0);
        match budget::poll_with(cx, |cx| {
            Pin::new(&mut *reader).poll_read(cx, &mut buf[filled..])
        }) {
            Poll::Ready(Ok(len @ 1..)) => {
                filled += len;
                if len == *room {
                    *room = MAX_TRANSFER.min(len * 2);
                }
            }
            other => break other,
        }
    };
    buf.truncate(filled);
    result.map_ok(drop)
}

/// Gives each reader the two methods. No generic can stand for inherent methods.
macro_rules! add_methods {
    ($($(#[$cfg:meta])* impl[$($generics:tt)*] $reader:ty;)*) => {$(
        $(#[$cfg])*
        impl<$($generics)*> $reader {
            /// Appends the rest of the input to `buf`, and returns its length.
            ///
            /// If it fails or is dropped, `buf` has the bytes that were read until then.
            pub fn read_to_end<'r>(&'r mut self, buf: &'r mut Vec<u8>) -> ReadToEnd<'r, Self>
            where
                Self: AsyncRead + Unpin,
            {
                let start = buf.len();
                ReadToEnd { reader: self, buf, start, room: FIRST_ROOM }
            }

            /// Appends the rest of the input to `buf`, and returns its length in bytes.
            ///
            /// If the input is not UTF-8, or the future is dropped, `buf` stays as it was and the
            /// bytes that were read are lost.
            pub fn read_to_string<'r>(&'r mut self, buf: &'r mut String) -> ReadToString<'r, Self>
            where
                Self: AsyncRead + Unpin,
            {
                ReadToString { reader: self, text: buf, bytes: Vec::new(), room: FIRST_ROOM }
            }
        }
    )*};
}

add_methods! {
    impl[R] super::BufReader<R>;
    impl[T] super::Cursor<T>;
    impl[] super::DuplexStream;
    impl[] super::Empty;
    impl[] super::Repeat;
    impl[] super::Stdin;
    #[cfg(unix)]
    impl[T: std::os::fd::AsFd] super::unix::AsyncFd<T>;
    #[cfg(feature = "fs")]
    impl[] crate::fs::File;
    #[cfg(feature = "process")]
    impl[] crate::process::ChildStdout;
    #[cfg(feature = "process")]
    impl[] crate::process::ChildStderr;
    impl[] crate::net::TcpStream;
    impl[] crate::net::tcp::ReadHalf<'_>;
    impl[] crate::net::tcp::OwnedReadHalf;
    #[cfg(unix)]
    impl[] crate::net::UnixStream;
    #[cfg(unix)]
    impl[] crate::net::unix::ReadHalf<'_>;
    #[cfg(unix)]
    impl[] crate::net::unix::OwnedReadHalf;
    #[cfg(unix)]
    impl[] crate::net::unix::pipe::Receiver;
    #[cfg(windows)]
    impl[] crate::net::windows::named_pipe::NamedPipeClient;
    #[cfg(windows)]
    impl[] crate::net::windows::named_pipe::NamedPipeServer;
}
