//! Reading, writing and seeking, and the order among them.
//!
//! A poll can't tell a new call from a repeated one, so nothing that a cancelled call has fetched
//! may be handed to a later call once the file has changed.

use std::io::{self, IoSlice, IoSliceMut, Seek, SeekFrom};
#[cfg(unix)]
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
#[cfg(windows)]
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, RawHandle};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncSeek, AsyncWrite};
use wakeline_core::budget;

use super::File;
use crate::blocking::{Job, Sink};
use crate::event::Waiter;
use crate::fs::disk;
use crate::fs::kind::Kind;

impl File {
    /// Undoes a cancelled read.
    fn poll_rewind(&self, cx: &mut Context<'_>, waiter: &Waiter) -> Poll<()> {
        ready!(self.reader.poll_finished(cx, waiter));
        self.rewind_cancelled_read();
        Poll::Ready(())
    }

    /// Whether a write has to undo a cancelled read first. It must never wait for input to do so.
    fn may_share_position(&self) -> bool {
        match self.handle.kind() {
            Kind::Storage => true,
            #[cfg(unix)]
            Kind::Device => {
                crate::blocking::is_ready(self, wakeline_reactor::Direction::Read) == Some(true)
            }
            Kind::Stream => false,
        }
    }

    fn poll_read_into(&mut self, cx: &mut Context<'_>, buf: &mut [u8]) -> Poll<io::Result<usize>> {
        if buf.is_empty() {
            return Poll::Ready(Ok(0));
        }
        if !self.writer.is_idle() && self.handle.kind() != Kind::Stream {
            ready!(self.writer.poll_idle(cx, &self.read_waiter))?;
        }
        if *self.resized.get_mut() && self.handle.kind() == Kind::Storage {
            ready!(self.poll_rewind(cx, &self.read_waiter));
            *self.resized.get_mut() = false;
        }
        #[cfg(target_os = "linux")]
        if self.reader.is_idle()
            && disk::may_use_cache()
            && let Some(len) = ready!(self.poll_read_in_place(cx, buf))?
        {
            return Poll::Ready(Ok(len));
        }
        let source = || self.handle.std.clone();
        let limit = buf.len();
        let bufs = &mut [IoSliceMut::new(buf)];
        self.reader
            .poll_read(cx, &self.read_waiter, bufs, limit, source)
    }

    /// `None` leaves the read to the pool.
    #[cfg(target_os = "linux")]
    fn poll_read_in_place(
        &mut self,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<Option<usize>>> {
        use crate::fs::cache::Cached;

        let file = &self.handle.std;
        let kind = self.handle.kind();
        Poll::Ready(Ok(match self.cache.read(file, kind, buf)? {
            Cached::All(len) => Some(len),
            Cached::Part(len) => {
                let first = buf[..len].to_vec();
                let resumed = self.reader.resume(file.clone(), first, buf.len());
                resumed.is_err().then_some(len)
            }
            Cached::Nothing => {
                if kind == Kind::Stream {
                    ready!(self.readable.poll(cx, file));
                }
                None
            }
        }))
    }

    fn poll_seek_to(&mut self, cx: &mut Context<'_>, target: SeekFrom) -> Poll<io::Result<u64>> {
        // A stream has no position, and says so without waiting for anything.
        if self.handle.kind() != Kind::Stream {
            ready!(self.poll_rewind(cx, &self.write_waiter));
            ready!(self.writer.poll_idle(cx, &self.write_waiter))?;
            if matches!(target, SeekFrom::End(_)) && !self.handle.is_local {
                ready!(self.poll_length_lookup(cx))?;
            }
        }
        Poll::Ready((&*self.handle.std).seek(target))
    }

    /// Finding the end may ask a file server. The pool does that, and the seek itself then finds
    /// the answer in the system's cache. Other seeks only change a number.
    fn poll_length_lookup(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let job = match &mut self.length_lookup {
            Some(job) => job,
            none => none.insert(Job::start(self.handle.job(|std| std.metadata().map(drop)))?),
        };
        // If that failed, the seek will say why.
        let _ = ready!(Pin::new(job).poll(cx));
        self.length_lookup = None;
        Poll::Ready(Ok(()))
    }
}

/// A file that takes the writes which its disk admits.
struct Admitted(Arc<std::fs::File>);

impl Sink for Admitted {
    fn deliver(&self, bytes: &[u8]) -> io::Result<()> {
        disk::admit(&self.0, true)?;
        self.0.deliver(bytes)
    }

    fn name(&self) -> String {
        self.0.name()
    }
}

impl AsyncRead for File {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let len = buf.len().min(this.max_buf_size.max(1));
        budget::poll_with(cx, |cx| this.poll_read_into(cx, &mut buf[..len]))
    }

    /// It is one read, so that a message on a socket is spread over the buffers and not cut short.
    fn poll_read_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        let room: usize = bufs.iter().map(|buf| buf.len()).sum();
        let mut bytes = vec![0; room.min(self.max_buf_size.max(1))];
        let len = ready!(self.poll_read(cx, &mut bytes))?;
        Poll::Ready(io::Read::read_vectored(&mut &bytes[..len], bufs))
    }
}

impl AsyncWrite for File {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(buf)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        budget::poll_with(cx, |cx| {
            let waiter = &self.write_waiter;
            if !self.reader.is_idle() && self.may_share_position() {
                ready!(self.poll_rewind(cx, waiter));
            }
            let limit = self.max_buf_size.max(1);
            let sink = Admitted(self.handle.std.clone());
            self.writer.poll_write(cx, waiter, bufs, limit, sink)
        })
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        budget::poll_with(cx, |cx| self.writer.poll_flush(cx, &self.write_waiter))
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_flush(cx))?;
        #[cfg(unix)]
        if self.handle.kind() == Kind::Stream
            && let Some(closed) = crate::fs::stream::end_writes(&self.handle.std)?
        {
            *self = File::from_std(closed);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncSeek for File {
    fn poll_seek(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        budget::poll_with(cx, |cx| self.get_mut().poll_seek_to(cx, target))
    }
}

#[cfg(unix)]
impl AsFd for File {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.handle.std.as_fd()
    }
}

#[cfg(unix)]
impl AsRawFd for File {
    fn as_raw_fd(&self) -> RawFd {
        self.handle.std.as_raw_fd()
    }
}

#[cfg(windows)]
impl AsHandle for File {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        self.handle.std.as_handle()
    }
}

#[cfg(windows)]
impl AsRawHandle for File {
    fn as_raw_handle(&self) -> RawHandle {
        self.handle.std.as_raw_handle()
    }
}
