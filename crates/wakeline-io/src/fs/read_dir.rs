//! Listing a directory.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{self, FileType, Metadata};
use std::future::poll_fn;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use futures_core::Stream;
use wakeline_core::budget;
use wakeline_core::util::lock;

use super::disk::{self, Listing};
use crate::blocking::{Job, unblock};

/// The entries fetched in one trip to the pool.
const BATCH: usize = 128;

/// The entries that are yet to be fetched, and the path of their directory.
type Unread = (Listing, Arc<Path>);
type Batch = VecDeque<io::Result<DirEntry>>;

/// Lists the directory at `path`, in no particular order and without `.` and `..`. Cancel safe.
///
/// ```
/// # use wakeline_io::fs;
/// # let dir = tempfile::tempdir().unwrap();
/// # std::fs::write(dir.path().join("only"), "").unwrap();
/// # futures::executor::block_on(async {
/// let mut entries = fs::read_dir(&dir).await?;
/// while let Some(entry) = entries.next_entry().await? {
///     assert_eq!(entry.file_name(), "only");
/// }
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub async fn read_dir(path: impl AsRef<Path>) -> io::Result<ReadDir> {
    let path = Arc::<Path>::from(path.as_ref());
    unblock(move || {
        let listing = Arc::new(Mutex::new((disk::list(&path)?, path)));
        let mut dir = ReadDir {
            fetched: Batch::new(),
            rest: Some(listing.clone()),
            job: None,
        };
        dir.take(fetch(&listing));
        Ok(dir)
    })
    .await
}

/// The entries of a directory, from [`read_dir`]. It is also a [`Stream`] of them.
#[derive(Debug)]
pub struct ReadDir {
    fetched: Batch,
    /// `None` after the last batch. Shared, so that it survives a job that cannot be started.
    rest: Option<Arc<Mutex<Unread>>>,
    job: Option<Job<Batch>>,
}

impl ReadDir {
    /// Returns the next entry, or `None` after the last. Cancel safe.
    pub async fn next_entry(&mut self) -> io::Result<Option<DirEntry>> {
        poll_fn(|cx| self.poll_next_entry(cx)).await
    }

    /// Polls [`next_entry`](Self::next_entry).
    pub fn poll_next_entry(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Option<DirEntry>>> {
        if self.fetched.is_empty()
            && self.job.is_none()
            && let Some(listing) = self.rest.clone()
        {
            self.job = Some(Job::start(move || fetch(&listing))?);
        }
        if let Some(job) = &mut self.job {
            let batch = ready!(Pin::new(job).poll(cx));
            self.job = None;
            self.take(batch);
        }
        budget::poll_with(cx, |_| Poll::Ready(self.fetched.pop_front().transpose()))
    }

    fn take(&mut self, batch: Batch) {
        if batch.len() < BATCH {
            self.rest = None;
        }
        self.fetched = batch;
    }
}

fn fetch(listing: &Mutex<Unread>) -> Batch {
    let (listing, directory) = &mut *lock(listing);
    let entries = listing.take(BATCH);
    entries
        .map(|entry| Ok(DirEntry::new(entry?, directory.clone())))
        .collect()
}

impl Stream for ReadDir {
    type Item = io::Result<DirEntry>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_next_entry(cx).map(Result::transpose)
    }
}

/// One entry of a directory.
#[derive(Debug)]
pub struct DirEntry {
    std: Arc<fs::DirEntry>,
    directory: Arc<Path>,
    /// Most systems deliver it with the name, which saves a trip to the pool for each entry.
    file_type: Option<FileType>,
}

impl DirEntry {
    fn new(entry: fs::DirEntry, directory: Arc<Path>) -> Self {
        DirEntry {
            file_type: entry.file_type().ok(),
            std: Arc::new(entry),
            directory,
        }
    }

    /// The path given to [`read_dir`], joined with this entry's name.
    pub fn path(&self) -> PathBuf {
        self.directory.join(self.file_name())
    }

    /// This entry's name alone.
    pub fn file_name(&self) -> OsString {
        self.std.file_name()
    }

    /// The inode number.
    #[cfg(unix)]
    pub fn ino(&self) -> u64 {
        std::os::unix::fs::DirEntryExt::ino(&*self.std)
    }

    /// Describes the entry itself, without following a symbolic link. Cancel safe.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        let entry = self.std.clone();
        unblock(move || entry.metadata()).await
    }

    /// The type of the entry itself, without following a symbolic link. Cancel safe.
    pub async fn file_type(&self) -> io::Result<FileType> {
        match self.file_type {
            Some(known) => Ok(known),
            None => Ok(self.metadata().await?.file_type()),
        }
    }
}
