//! An open file.

use std::fmt;
use std::fs::{self, Metadata, Permissions};
use std::future::poll_fn;
use std::io::{self, IoSlice, SeekFrom};
#[cfg(unix)]
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
#[cfg(windows)]
use std::os::windows::io::{FromRawHandle, OwnedHandle, RawHandle};
use std::path::Path;
use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Poll, ready};
use std::time::SystemTime;

use futures_io::{AsyncSeek as _, AsyncWrite as _};
use wakeline_core::util::lock;
use wakeline_io::fs as layer;

use super::{FileTimes, OpenOptions};
use crate::io::from_layer::{self, impl_as_handle};
use crate::io::{AsyncRead, AsyncSeek, AsyncWrite, ReadBuf};

/// An open file. Reads, writes and seeks take effect in the order in which they are made.
///
/// A write is carried out on the blocking pool after it has returned. The next write, `flush` or
/// sync waits for it, and reports a failure once. So flush before dropping the file: the drop would
/// block until the bytes are written, and could only print a failure. `shutdown` only flushes.
///
/// `read`, `write` and `flush` are cancel safe. A seek that has begun still takes effect.
///
/// ```
/// use tokio::fs::File;
/// use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// # let dir = tempfile::tempdir()?;
/// let mut file = File::create_new(dir.path().join("counter")).await?;
/// file.write_u64(12).await?;
/// file.rewind().await?;
/// assert_eq!(file.read_u64().await?, 12);
/// # Ok(()) }
/// ```
pub struct File {
    inner: layer::File,
    /// Started and not finished. It comes before the next read or write.
    seek: Mutex<Option<SeekFrom>>,
    /// Where the last seek ended.
    position: u64,
}

impl File {
    pub(super) fn new(mut inner: layer::File) -> File {
        inner.set_keep_write_error(false);
        File {
            inner,
            seek: Mutex::new(None),
            position: 0,
        }
    }

    /// Opens a file for reading. It fails with `NotFound` if there is none. Cancel safe.
    ///
    /// ```
    /// # use tokio::{fs::File, io::AsyncReadExt};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// # let dir = tempfile::tempdir()?;
    /// # let path = dir.path().join("motd");
    /// # std::fs::write(&path, "welcome")?;
    /// let mut text = String::new();
    /// File::open(&path).await?.read_to_string(&mut text).await?;
    /// assert_eq!(text, "welcome");
    /// # Ok(()) }
    /// ```
    pub async fn open(path: impl AsRef<Path>) -> io::Result<File> {
        layer::File::open(path).await.map(File::new)
    }

    /// Opens a file for writing, creating it or cutting it to nothing. Once polled, it does so even
    /// if it is dropped.
    ///
    /// ```
    /// # use tokio::{fs::File, io::AsyncWriteExt};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// # let dir = tempfile::tempdir()?;
    /// # let path = dir.path().join("report.csv");
    /// let mut report = File::create(&path).await?;
    /// report.write_all(b"id,total\n").await?;
    /// report.flush().await?;
    /// assert_eq!(report.metadata().await?.len(), 9);
    /// # Ok(()) }
    /// ```
    pub async fn create(path: impl AsRef<Path>) -> io::Result<File> {
        layer::File::create(path).await.map(File::new)
    }

    /// Creates a file for reading and writing, or fails with `AlreadyExists`. Once polled, it may
    /// create the file even if it is dropped.
    pub async fn create_new<P: AsRef<Path>>(path: P) -> io::Result<File> {
        layer::File::create_new(path).await.map(File::new)
    }

    /// Returns [`OpenOptions`] with everything off.
    #[must_use]
    pub fn options() -> OpenOptions {
        OpenOptions::new()
    }

    /// Takes over a file from the standard library.
    pub fn from_std(std: fs::File) -> File {
        File::new(std.into())
    }

    /// Waits for work that is under way, and returns the standard library's file. It cannot report
    /// a failed write, so flush first. Cancelling it drops the file.
    pub async fn into_std(mut self) -> fs::File {
        poll_fn(|cx| self.poll_abandoned_seek(cx)).await;
        self.inner.into_std().await
    }

    /// Returns the standard library's file, unless work is under way or a write's failure has not
    /// been reported.
    #[allow(clippy::result_large_err, reason = "the error is the file itself")]
    pub fn try_into_std(self) -> Result<fs::File, Self> {
        if lock(&self.seek).is_some() {
            return Err(self);
        }
        let unchanged = |inner| File { inner, ..self };
        self.inner.try_into_std().map_err(unchanged)
    }

    /// Waits until the bytes written so far, and the metadata, are on the disk. If it is cancelled,
    /// they may not be yet.
    pub async fn sync_all(&self) -> io::Result<()> {
        self.inner.sync_all().await
    }

    /// Waits until the bytes written so far are on the disk, but may skip metadata that reading
    /// does not need. If it is cancelled, they may not be yet.
    pub async fn sync_data(&self) -> io::Result<()> {
        self.inner.sync_data().await
    }

    /// Cuts the file short or extends it with zeros. The position does not move. It may take effect
    /// even if it is cancelled.
    pub async fn set_len(&self, size: u64) -> io::Result<()> {
        // A seek that has been started comes first, so it counts from the end as that is now.
        let started = *lock(&self.seek);
        if let Some(SeekFrom::End(offset)) = started {
            let target = self.metadata().await?.len().checked_add_signed(offset);
            let mut seek = lock(&self.seek);
            if *seek == started {
                *seek = target.map(SeekFrom::Start).or(started);
            }
        }
        self.inner.set_len(size).await
    }

    /// Describes the file as it is after the writes accepted so far. Cancel safe.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        self.inner.metadata().await
    }

    /// Opens a second handle, which shares this one's position. Cancel safe.
    pub async fn try_clone(&self) -> io::Result<File> {
        self.inner.try_clone().await.map(File::new)
    }

    /// Changes the file's permissions. It may take effect even if it is cancelled.
    pub async fn set_permissions(&self, perm: Permissions) -> io::Result<()> {
        self.inner.set_permissions(perm).await
    }

    /// Changes the file's timestamps. It may take effect even if it is cancelled.
    pub async fn set_times(&self, times: FileTimes) -> io::Result<()> {
        self.inner.set_times(times.0).await
    }

    /// Changes the file's modification time. It may take effect even if it is cancelled.
    pub async fn set_modified(&self, time: SystemTime) -> io::Result<()> {
        self.inner.set_modified(time).await
    }

    /// Limits the bytes that one read or write moves. The default is 2 MiB.
    ///
    /// # Panics
    ///
    /// If `max_buf_size` is zero.
    #[track_caller]
    pub fn set_max_buf_size(&mut self, max_buf_size: usize) {
        assert!(max_buf_size > 0, "`max_buf_size` must be greater than 0");
        self.inner.set_max_buf_size(max_buf_size);
    }

    /// The limit that [`set_max_buf_size`](Self::set_max_buf_size) sets.
    pub fn max_buf_size(&self) -> usize {
        self.inner.max_buf_size()
    }

    fn poll_seek(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        let mut seek = lock(&self.seek);
        if let Some(target) = *seek {
            let result = ready!(Pin::new(&mut self.inner).poll_seek(cx, target));
            *seek = None;
            self.position = result?;
        }
        Poll::Ready(Ok(self.position))
    }

    /// Its error belongs to a caller that has gone.
    fn poll_abandoned_seek(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.poll_seek(cx).map(drop)
    }
}

impl AsyncRead for File {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(self.poll_abandoned_seek(cx));
        let limit = self.max_buf_size();
        from_layer::poll_read(&mut self.inner, cx, buf, limit)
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
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_abandoned_seek(cx));
        Pin::new(&mut self.inner).poll_write_vectored(cx, bufs)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_abandoned_seek(cx));
        Pin::new(&mut self.inner).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}

impl AsyncSeek for File {
    fn start_seek(self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        if lock(&self.seek).is_some() {
            let why =
                "other file operation is pending: `poll_complete` has to finish the last seek";
            return Err(io::Error::other(why));
        }
        *lock(&self.seek) = Some(position);
        Ok(())
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        self.poll_seek(cx)
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("tokio::fs::")?;
        self.inner.fmt(f)
    }
}

impl From<fs::File> for File {
    fn from(std: fs::File) -> File {
        File::from_std(std)
    }
}

impl_as_handle!(File, inner);

#[cfg(unix)]
impl From<OwnedFd> for File {
    fn from(fd: OwnedFd) -> File {
        File::from_std(fd.into())
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
impl FromRawFd for File {
    unsafe fn from_raw_fd(fd: RawFd) -> File {
        // SAFETY: the caller has made the same promise to us.
        unsafe { OwnedFd::from_raw_fd(fd) }.into()
    }
}

#[cfg(windows)]
impl From<OwnedHandle> for File {
    fn from(handle: OwnedHandle) -> File {
        File::from_std(handle.into())
    }
}

#[cfg(windows)]
#[allow(unsafe_code)]
impl FromRawHandle for File {
    unsafe fn from_raw_handle(handle: RawHandle) -> File {
        // SAFETY: the caller has made the same promise to us.
        unsafe { OwnedHandle::from_raw_handle(handle) }.into()
    }
}
