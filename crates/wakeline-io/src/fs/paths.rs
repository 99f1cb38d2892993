//! The functions of `std::fs` that work on paths.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
use rustix::fs::OFlags;

use super::disk::{self, Access};
#[cfg(target_os = "linux")]
use super::local;
use crate::blocking::{unblock, unblock_change};

fn owned(path: impl AsRef<Path>) -> PathBuf {
    path.as_ref().to_owned()
}

/// Returns the absolute form of `path`, with every symbolic link followed. Cancel safe.
pub async fn canonicalize(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let path = owned(path);
    unblock(move || disk::canonicalize(&path)).await
}

/// Copies a file's contents and permissions, and returns its length. Once polled, it may do so even
/// if it is dropped.
pub async fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<u64> {
    let from = owned(from);
    let to = owned(to);
    unblock_change(move || {
        let paths = [(&*from, Access::Read), (&*to, Access::Fill)];
        disk::at_each(paths, |[from, to]| fs::copy(from, to))
    })
    .await
}

/// Creates a directory whose parent exists. Once polled, it may do so even if it is dropped.
pub async fn create_dir(path: impl AsRef<Path>) -> io::Result<()> {
    let path = owned(path);
    unblock_change(move || disk::at(&path, Access::Create, |it| fs::create_dir(it))).await
}

/// Creates a directory and any missing parents. Once polled, it may do so even if it is dropped.
pub async fn create_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    let path = owned(path);
    unblock_change(move || disk::at(&path, Access::Write, |it| fs::create_dir_all(it))).await
}

/// Gives the file at `original` a second name. Once polled, it may do so even if it is dropped.
pub async fn hard_link(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let original = owned(original);
    let link = owned(link);
    unblock_change(move || {
        let paths = [(&*original, Access::Create), (&*link, Access::Create)];
        disk::at_each(paths, |[original, link]| fs::hard_link(original, link))
    })
    .await
}

/// Describes what `path` leads to, following symbolic links. Cancel safe.
pub async fn metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    let path = owned(path);
    #[cfg(target_os = "linux")]
    if let Some(answer) = local::metadata(&path, OFlags::empty()).await {
        return answer;
    }
    unblock(move || disk::at(&path, Access::Read, |it| fs::metadata(it))).await
}

/// Reads a whole file. Cancel safe.
pub async fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let path = owned(path);
    #[cfg(target_os = "linux")]
    if let Some(answer) = local::read(&path).await {
        return answer;
    }
    unblock(move || disk::at(&path, Access::Read, |it| fs::read(it))).await
}

/// Returns the target of a symbolic link. Cancel safe.
pub async fn read_link(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let path = owned(path);
    unblock(move || disk::at(&path, Access::Inspect, |it| fs::read_link(it))).await
}

/// Reads a whole file of UTF-8 text. Cancel safe.
///
/// ```
/// # use wakeline_io::fs;
/// # let dir = tempfile::tempdir().unwrap();
/// # let path = dir.path().join("missing.toml");
/// # futures::executor::block_on(async {
/// let error = fs::read_to_string(&path).await.unwrap_err();
/// assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
/// # });
/// ```
pub async fn read_to_string(path: impl AsRef<Path>) -> io::Result<String> {
    let path = owned(path);
    #[cfg(target_os = "linux")]
    if let Some(answer) = local::read(&path).await {
        // The second try only makes std's own error.
        return String::from_utf8(answer?).or_else(|error| io::read_to_string(error.as_bytes()));
    }
    unblock(move || disk::at(&path, Access::Read, |it| fs::read_to_string(it))).await
}

/// Removes an empty directory. Once polled, it may do so even if it is dropped.
pub async fn remove_dir(path: impl AsRef<Path>) -> io::Result<()> {
    let path = owned(path);
    unblock_change(move || disk::at(&path, Access::Remove, |it| fs::remove_dir(it))).await
}

/// Removes a directory and all that it holds. Once polled, it may do so even if it is dropped.
pub async fn remove_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    let path = owned(path);
    unblock_change(move || disk::at(&path, Access::Remove, |it| fs::remove_dir_all(it))).await
}

/// Removes a file. Once polled, it may do so even if it is dropped.
pub async fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    let path = owned(path);
    unblock_change(move || disk::at(&path, Access::Remove, |it| fs::remove_file(it))).await
}

/// Renames a file or directory, replacing `to` if it exists. Once polled, it may do so even if it
/// is dropped.
pub async fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    let from = owned(from);
    let to = owned(to);
    unblock_change(move || {
        let paths = [(&*from, Access::Remove), (&*to, Access::Remove)];
        disk::at_each(paths, |[from, to]| fs::rename(from, to))
    })
    .await
}

/// Describes `path` itself, without following a symbolic link. Cancel safe.
pub async fn symlink_metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    let path = owned(path);
    #[cfg(target_os = "linux")]
    if let Some(answer) = local::metadata(&path, OFlags::NOFOLLOW).await {
        return answer;
    }
    unblock(move || disk::at(&path, Access::Inspect, |it| fs::symlink_metadata(it))).await
}

/// Says whether `path` leads to anything, or fails if that cannot be told. Cancel safe.
pub async fn try_exists(path: impl AsRef<Path>) -> io::Result<bool> {
    let path = owned(path);
    #[cfg(target_os = "linux")]
    if let Some(answer) = local::metadata(&path, OFlags::empty()).await {
        return match answer {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            answer => answer.map(|_| true),
        };
    }
    unblock(move || disk::at(&path, Access::Read, |it| fs::exists(it))).await
}

/// Creates a symbolic link to `original`. Once polled, it may do so even if it is dropped.
#[cfg(unix)]
pub async fn symlink(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let original = owned(original);
    let link = owned(link);
    unblock_change(move || {
        disk::at(&link, Access::Create, |it| {
            std::os::unix::fs::symlink(original, it)
        })
    })
    .await
}

/// Creates a symbolic link to the directory `original`. Once polled, it may do so even if it is
/// dropped.
#[cfg(windows)]
pub async fn symlink_dir(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let original = owned(original);
    let link = owned(link);
    unblock_change(move || {
        disk::at(&link, Access::Create, |it| {
            std::os::windows::fs::symlink_dir(original, it)
        })
    })
    .await
}

/// Creates a symbolic link to the file `original`. Once polled, it may do so even if it is dropped.
#[cfg(windows)]
pub async fn symlink_file(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let original = owned(original);
    let link = owned(link);
    unblock_change(move || {
        disk::at(&link, Access::Create, |it| {
            std::os::windows::fs::symlink_file(original, it)
        })
    })
    .await
}

/// Changes the permissions of a file or directory. Once polled, it may do so even if it is dropped.
pub async fn set_permissions(path: impl AsRef<Path>, perm: Permissions) -> io::Result<()> {
    let path = owned(path);
    unblock_change(move || disk::at(&path, Access::Write, |it| fs::set_permissions(it, perm))).await
}

/// Creates or replaces a file, with a copy of `contents`. Once polled, it may do so even if it is
/// dropped.
///
/// ```
/// # use wakeline_io::fs;
/// # let dir = tempfile::tempdir().unwrap();
/// # let path = dir.path().join("key");
/// # futures::executor::block_on(async {
/// fs::write(&path, [4, 2]).await?;
/// assert_eq!(fs::read(&path).await?, [4, 2]);
/// # std::io::Result::Ok(()) }).unwrap();
/// ```
pub async fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let path = owned(path);
    let contents = contents.as_ref().to_owned();
    unblock_change(move || disk::at(&path, Access::Fill, |it| fs::write(it, contents))).await
}
