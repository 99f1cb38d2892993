//! An open file.

use std::fs::{self, FileTimes, Metadata, Permissions};
use std::future::poll_fn;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::SystemTime;
use std::{fmt, io};

use wakeline_core::budget;

use super::handle::Handle;
use super::kind::Kind;
use super::{OpenOptions, disk};
use crate::blocking::{Job, MAX_TRANSFER, Reader, Writer, unblock, unblock_change};
use crate::event::Waiter;

mod traits;

/// An open file. Reads, writes and seeks take effect in the order in which they are made. On a
/// pipe, a socket or a terminal, neither direction waits for the other.
///
/// On Linux, a read of bytes that are in the page cache is one system call on the calling thread.
/// Other reads go to the blocking pool.
///
/// A write is carried out on the pool after it has returned. The next write, `flush` or sync waits
/// for it, and reports a failure. So does every later one, unless
/// [`set_keep_write_error`](Self::set_keep_write_error) says otherwise. A failure that no call has
/// reported when the `File` is dropped is printed on standard error.
///
/// Dropping a regular file without a flush blocks until the accepted bytes are in it. `close`
/// flushes, and on Unix also ends the stream of a socket or of a pipe's writing end. Any other file
/// stays open until it is dropped.
///
/// # Cancel safety
///
/// `read`, `write`, `seek` and `flush` are cancel safe. A `set_len` or another change that has been
/// polled takes effect even if it is dropped, before any later operation.
pub struct File {
    handle: Handle,
    reader: Reader,
    writer: Writer,
    // The halves of a split file may wait in different tasks.
    read_waiter: Waiter,
    write_waiter: Waiter,
    /// The length has changed, so the result of a cancelled read no longer holds.
    resized: AtomicBool,
    /// Refreshes the length that the system has cached, for a seek from the end.
    length_lookup: Option<Job<io::Result<()>>>,
    max_buf_size: usize,
    #[cfg(target_os = "linux")]
    cache: super::cache::CachedReads,
    #[cfg(target_os = "linux")]
    readable: super::stream::Readable,
}

impl File {
    /// Opens a file for reading.
    pub async fn open(path: impl AsRef<Path>) -> io::Result<File> {
        let path = path.as_ref().to_owned();
        #[cfg(target_os = "linux")]
        if let Some(opened) = super::local::open(&path).await {
            let mut file = File::from_std(opened?.0);
            file.handle.mark_local();
            return Ok(file);
        }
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
        let handle = Handle::new(std);
        let mut writer = Writer::new(handle.work_ended.clone());
        writer.keeps_failure = true;
        File {
            reader: Reader::new(handle.work_ended.clone()),
            writer,
            read_waiter: handle.work_ended.waiter(),
            write_waiter: handle.work_ended.waiter(),
            resized: AtomicBool::new(false),
            length_lookup: None,
            max_buf_size: MAX_TRANSFER,
            #[cfg(target_os = "linux")]
            cache: Default::default(),
            #[cfg(target_os = "linux")]
            readable: Default::default(),
            handle,
        }
    }

    /// [`from_std`](Self::from_std) for the pool, where finding the file's kind may block.
    pub(super) fn classified(std: fs::File) -> File {
        let file = File::from_std(std);
        file.handle.kind();
        file
    }

    /// Waits for work that is under way, and returns the standard library's file.
    ///
    /// This cannot return the error of a failed write, so flush first.
    pub async fn into_std(self) -> fs::File {
        if self.wait_for_position().await.is_err() {
            self.writer.finish();
        }
        let std = self.handle.std.clone();
        let work_ended = self.handle.work_ended.clone();
        drop(self);
        Handle::unshare(std, &work_ended).await
    }

    /// Returns the standard library's file, unless work is under way or a write has failed.
    #[allow(
        clippy::result_large_err,
        reason = "the error is the file itself, handed back"
    )]
    pub fn try_into_std(mut self) -> Result<fs::File, Self> {
        self.rewind_cancelled_read();
        let idle = self.reader.is_idle() && self.writer.is_idle() && !self.writer.has_failed();
        if !idle || !self.is_sole_owner() {
            return Err(self);
        }
        let std = self.handle.std.clone();
        drop(self);
        Ok(Arc::into_inner(std).expect("no job holds the file"))
    }

    fn is_sole_owner(&mut self) -> bool {
        #[cfg(target_os = "linux")]
        drop(std::mem::take(&mut self.readable));
        Arc::get_mut(&mut self.handle.std).is_some()
    }

    /// Limits the bytes that one read or write moves. The default is 2 MiB, and the least is 1.
    pub fn set_max_buf_size(&mut self, max_buf_size: usize) {
        self.max_buf_size = max_buf_size;
    }

    /// The limit that [`set_max_buf_size`](Self::set_max_buf_size) sets.
    pub fn max_buf_size(&self) -> usize {
        self.max_buf_size
    }

    /// Sets whether a failed write fails every later write, flush and sync too.
    ///
    /// By default it does, because later bytes would land where the missing ones belong. With
    /// `false` it is reported once, and the caller may try again, as after freeing disk space.
    pub fn set_keep_write_error(&mut self, keep: bool) {
        self.writer.keeps_failure = keep;
    }

    /// Waits until the accepted bytes and the metadata are on the disk.
    pub async fn sync_all(&self) -> io::Result<()> {
        self.sync(fs::File::sync_all).await
    }

    /// Like [`sync_all`](Self::sync_all), but may skip metadata that reading does not need.
    pub async fn sync_data(&self) -> io::Result<()> {
        self.sync(fs::File::sync_data).await
    }

    /// It stays out of the writer's queue, so that a cancelled sync delays nothing.
    async fn sync(&self, call: fn(&fs::File) -> io::Result<()>) -> io::Result<()> {
        self.wait_for_writes().await?;
        let synced = unblock_change(self.handle.job(move |std| disk::sync(std, call))).await;
        self.writer.report().and(synced)
    }

    /// Cuts the file short or extends it with zeros. The position does not move.
    pub async fn set_len(&self, size: u64) -> io::Result<()> {
        self.resized.store(true, Relaxed);
        self.change(move |std| std.set_len(size)).await
    }

    /// Describes the file as it is after the writes accepted so far.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        if self.handle.kind() != Kind::Stream {
            self.wait_for_writes().await?;
        }
        if self.handle.is_local {
            let describe = |_: &mut Context<'_>| Poll::Ready(self.handle.std.metadata());
            return poll_fn(|cx| budget::poll_with(cx, describe)).await;
        }
        unblock(self.handle.job(fs::File::metadata)).await
    }

    /// Opens a second handle, which shares this one's position.
    pub async fn try_clone(&self) -> io::Result<File> {
        match self.handle.kind() {
            Kind::Storage => self.wait_for_position().await?,
            _ => self.wait_for_writes().await?,
        }
        let clone = |std: &fs::File| std.try_clone().map(File::classified);
        let mut clone = unblock(self.handle.job(clone)).await?;
        clone.max_buf_size = self.max_buf_size;
        clone.writer.keeps_failure = self.writer.keeps_failure;
        Ok(clone)
    }

    /// Changes the file's permissions.
    pub async fn set_permissions(&self, perm: Permissions) -> io::Result<()> {
        self.change(|std| std.set_permissions(perm)).await
    }

    /// Changes the file's timestamps.
    pub async fn set_times(&self, times: FileTimes) -> io::Result<()> {
        self.change(move |std| std.set_times(times)).await
    }

    /// Changes the file's modification time.
    pub async fn set_modified(&self, time: SystemTime) -> io::Result<()> {
        self.set_times(FileTimes::new().set_modified(time)).await
    }

    async fn change(
        &self,
        call: impl FnOnce(&fs::File) -> io::Result<()> + Send + 'static,
    ) -> io::Result<()> {
        let change = |std: &fs::File| disk::admit(std, false).and_then(|()| call(std));
        self.writer.apply(self.handle.job(change)).await
    }

    async fn wait_for_writes(&self) -> io::Result<()> {
        let waiter = self.handle.work_ended.waiter();
        poll_fn(|cx| self.writer.poll_idle(cx, &waiter)).await
    }

    /// Waits until the system's position is where the caller thinks it is.
    async fn wait_for_position(&self) -> io::Result<()> {
        let waiter = self.handle.work_ended.waiter();
        poll_fn(|cx| self.reader.poll_finished(cx, &waiter)).await;
        self.rewind_cancelled_read();
        self.wait_for_writes().await
    }

    fn rewind_cancelled_read(&self) {
        self.reader.rewind(&*self.handle.std);
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // A pipe or a device may wait for a reader that runs on this very thread, so the pool
        // finishes those writes alone.
        if !self.writer.is_idle()
            && (self.handle.kind() == Kind::Storage || self.writer.schedule().is_err())
        {
            self.writer.finish();
        }
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut file = f.debug_struct("File");
        file.field("std", &self.handle.std).finish_non_exhaustive()
    }
}

impl From<fs::File> for File {
    fn from(std: fs::File) -> File {
        File::from_std(std)
    }
}
