//! An open file.

use std::fs::{self, FileTimes, Metadata, Permissions};
use std::future::poll_fn;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::SystemTime;

use futures_io::{AsyncRead, AsyncSeek, AsyncWrite};
use futures_util::FutureExt;
use wakeline_core::budget;

use super::OpenOptions;
use super::cache::CachedReads;
use crate::blocking::{Job, MAX_TRANSFER, Reader, Writer};

/// An open file. Reads, writes and seeks take effect in the order in which they are made.
///
/// On Linux, a read of bytes that are in the page cache is one system call on the calling thread.
/// Other reads go to the blocking pool.
///
/// A write is accepted at once and carried out on the pool, with a few MiB outstanding at most.
/// `flush` waits for that, and is the way to learn that it worked. Once a write has failed, every
/// later write, flush and sync of this `File` reports that error.
///
/// Dropping a regular file without a flush blocks until the accepted bytes are in it.
///
/// # Cancel safety
///
/// `read`, `write` and `flush` are cancel safe. A dropped `seek` may have moved the position, and a
/// dropped `set_len` or the like may have taken effect, but never after a later write.
#[derive(Debug)]
pub struct File {
    std: Arc<fs::File>,
    cache: CachedReads,
    // At most one of these three has work under way: each operation first waits for the other two.
    reader: Reader,
    writer: Writer<Arc<fs::File>>,
    /// A seek from the end, and its offset.
    seek: Option<(i64, Job<io::Result<u64>>)>,
}

impl File {
    /// Opens a file for reading.
    pub async fn open(path: impl AsRef<Path>) -> io::Result<File> {
        Self::options().read(true).open(path).await
    }

    /// Opens a file for writing, creating it or cutting it to nothing.
    pub async fn create(path: impl AsRef<Path>) -> io::Result<File> {
        Self::options()
            .write(true)
            .create(true)
            .truncate(true)
            .open(path)
            .await
    }

    /// Creates a file for reading and writing, or fails if it exists.
    pub async fn create_new<P: AsRef<Path>>(path: P) -> io::Result<File> {
        Self::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(path)
            .await
    }

    /// Returns [`OpenOptions`] with everything off.
    pub fn options() -> OpenOptions {
        OpenOptions::new()
    }

    /// Takes over a file from the standard library.
    pub fn from_std(std: fs::File) -> File {
        let std = Arc::new(std);
        File {
            cache: CachedReads::default(),
            reader: Reader::default(),
            writer: Writer::new(std.clone()),
            seek: None,
            std,
        }
    }

    /// Waits for work that is under way, and returns the standard library's file.
    ///
    /// This cannot report a failed write, so flush first.
    pub async fn into_std(mut self) -> fs::File {
        poll_fn(|cx| self.poll_settled(cx)).await;
        if !self.writer.is_sole_owner() {
            // A cancelled call is still running. If there is no thread to wait for it on,
            // `unwrap_std` waits on this one.
            let _ = self.writer.after_writes(|_| Ok(())).await;
        }
        self.unwrap_std()
    }

    /// Returns the standard library's file, unless work is under way or a write has failed.
    #[allow(
        clippy::result_large_err,
        reason = "the error is the file itself, handed back"
    )]
    pub fn try_into_std(self) -> Result<fs::File, Self> {
        let idle = self.reader.is_idle() && self.seek.is_none() && self.writer.is_sole_owner();
        if idle && self.writer.check().is_ok() {
            Ok(self.unwrap_std())
        } else {
            Err(self)
        }
    }

    fn unwrap_std(mut self) -> fs::File {
        self.writer.finish();
        let std = self.std.clone();
        drop(self);
        Arc::into_inner(std).expect("no job holds the file")
    }

    /// Waits until the accepted bytes and the metadata are on the disk.
    pub async fn sync_all(&self) -> io::Result<()> {
        let synced = self.writer.after_writes(|file| file.sync_all()).await;
        self.writer.check().and(synced)
    }

    /// Like [`sync_all`](Self::sync_all), but may skip metadata that reading does not need.
    pub async fn sync_data(&self) -> io::Result<()> {
        let synced = self.writer.after_writes(|file| file.sync_data()).await;
        self.writer.check().and(synced)
    }

    /// Cuts the file short or extends it with zeros. The position does not move.
    pub async fn set_len(&self, size: u64) -> io::Result<()> {
        self.writer
            .after_writes(move |file| file.set_len(size))
            .await
    }

    /// Describes the file as it is after the writes accepted so far.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        self.writer.after_writes(|file| file.metadata()).await
    }

    /// Opens a second handle, which shares this one's position.
    pub async fn try_clone(&self) -> io::Result<File> {
        let clone = self.writer.after_writes(|file| file.try_clone()).await?;
        Ok(File::from_std(clone))
    }

    /// Changes the file's permissions.
    pub async fn set_permissions(&self, perm: Permissions) -> io::Result<()> {
        self.writer
            .after_writes(|file| file.set_permissions(perm))
            .await
    }

    /// Changes the file's timestamps.
    pub async fn set_times(&self, times: FileTimes) -> io::Result<()> {
        self.writer
            .after_writes(move |file| file.set_times(times))
            .await
    }

    /// Changes the file's modification time.
    pub async fn set_modified(&self, time: SystemTime) -> io::Result<()> {
        self.set_times(FileTimes::new().set_modified(time)).await
    }

    /// Waits out a cancelled seek, whose result nobody wants.
    fn poll_forget_seek(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Some((_, job)) = &mut self.seek {
            let _ = ready!(job.poll_unpin(cx));
            self.seek = None;
        }
        Poll::Ready(())
    }

    /// Waits out a cancelled read or seek, and puts the position back where the caller thinks it is.
    fn poll_position(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.poll_forget_seek(cx));
        // A failed read took no bytes, and the next read can fail for itself.
        let _ = ready!(self.reader.poll_job(cx));
        self.reader.unread_into(&*self.std);
        Poll::Ready(())
    }

    fn poll_settled(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        ready!(self.poll_position(cx));
        self.writer.poll_written(cx)
    }
}

impl AsyncRead for File {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        ready!(this.poll_forget_seek(cx));
        ready!(this.writer.poll_written(cx));
        if this.reader.is_idle() {
            ready!(budget::poll_proceed(cx));
            let limit = buf.len().min(MAX_TRANSFER);
            if let Some(len) = this.cache.read(&this.std, &mut buf[..limit]) {
                budget::spend();
                return Poll::Ready(Ok(len));
            }
        }
        this.reader.poll_read(cx, buf, || this.std.clone())
    }
}

/// Closing only flushes: the file stays open until it is dropped.
impl AsyncWrite for File {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_position(cx));
        self.writer.poll_write(cx, buf)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer.poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

impl AsyncSeek for File {
    fn poll_seek(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        loop {
            if let Some((offset, job)) = &mut self.seek
                && target == SeekFrom::End(*offset)
            {
                let position = ready!(job.poll_unpin(cx));
                self.seek = None;
                return Poll::Ready(position);
            }
            ready!(self.poll_settled(cx));
            // Finding the end may ask a file server. The other seeks only change a number.
            let SeekFrom::End(offset) = target else {
                return budget::poll_with(cx, |_| Poll::Ready((&*self.std).seek(target)));
            };
            let mut file = self.std.clone();
            self.seek = Some((offset, Job::start(move || file.seek(target))?));
        }
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // A pipe or a device may wait for a reader that runs on this very thread, so the pool
        // finishes those writes alone.
        let is_special = || self.std.metadata().is_ok_and(|about| !about.is_file());
        if self.writer.is_unflushed() && !is_special() {
            self.writer.finish();
        }
    }
}

impl From<fs::File> for File {
    fn from(std: fs::File) -> File {
        File::from_std(std)
    }
}

#[cfg(unix)]
crate::descriptor::lend_descriptor!(File, |this| this.std);

#[cfg(windows)]
crate::descriptor::lend_handle!(File, |this| this.std);
