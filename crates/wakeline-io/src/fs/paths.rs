//! The functions of `std::fs` that work on paths.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use crate::blocking::unblock;

/// Defines async functions that copy their paths and make `$call` on the pool.
macro_rules! on_the_pool {
    ($($(#[$doc:meta])* fn $name:ident($($path:ident),+) -> $output:ty = $call:path;)*) => {$(
        $(#[$doc])*
        ///
        #[doc = concat!("This is [`", stringify!($call), "`] on the blocking pool.")]
        /// Once polled, it runs to its end even if it is dropped.
        pub async fn $name($($path: impl AsRef<Path>),+) -> io::Result<$output> {
            $(let $path = $path.as_ref().to_owned();)+
            unblock(move || $call($($path),+)).await
        }
    )*};
}

on_the_pool! {
    /// Returns the absolute form of `path`, with every symbolic link followed.
    fn canonicalize(path) -> PathBuf = fs::canonicalize;
    /// Copies a file's contents and permissions, and returns its length.
    fn copy(from, to) -> u64 = fs::copy;
    /// Creates a directory whose parent exists.
    fn create_dir(path) -> () = fs::create_dir;
    /// Creates a directory and any missing parents.
    fn create_dir_all(path) -> () = fs::create_dir_all;
    /// Gives the file at `original` a second name.
    fn hard_link(original, link) -> () = fs::hard_link;
    /// Describes what `path` leads to, following symbolic links.
    fn metadata(path) -> Metadata = fs::metadata;
    /// Reads a whole file.
    fn read(path) -> Vec<u8> = fs::read;
    /// Returns the target of a symbolic link.
    fn read_link(path) -> PathBuf = fs::read_link;
    /// Reads a whole file of UTF-8 text.
    fn read_to_string(path) -> String = fs::read_to_string;
    /// Removes an empty directory.
    fn remove_dir(path) -> () = fs::remove_dir;
    /// Removes a directory and all that it holds.
    fn remove_dir_all(path) -> () = fs::remove_dir_all;
    /// Removes a file.
    fn remove_file(path) -> () = fs::remove_file;
    /// Renames a file or directory, replacing `to` if it exists.
    fn rename(from, to) -> () = fs::rename;
    /// Describes `path` itself, without following a symbolic link.
    fn symlink_metadata(path) -> Metadata = fs::symlink_metadata;
    /// Says whether `path` leads to anything, or fails if that cannot be told.
    fn try_exists(path) -> bool = fs::exists;
    /// Creates a symbolic link to `original`.
    #[cfg(unix)]
    fn symlink(original, link) -> () = std::os::unix::fs::symlink;
    /// Creates a symbolic link to the directory `original`.
    #[cfg(windows)]
    fn symlink_dir(original, link) -> () = std::os::windows::fs::symlink_dir;
    /// Creates a symbolic link to the file `original`.
    #[cfg(windows)]
    fn symlink_file(original, link) -> () = std::os::windows::fs::symlink_file;
}

/// Changes the permissions of a file or directory.
///
/// Once polled, it runs to its end even if it is dropped.
pub async fn set_permissions(path: impl AsRef<Path>, perm: Permissions) -> io::Result<()> {
    let path = path.as_ref().to_owned();
    unblock(move || fs::set_permissions(path, perm)).await
}

/// Creates or replaces a file, with a copy of `contents`.
///
/// Once polled, it runs to its end even if it is dropped.
pub async fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let (path, contents) = (path.as_ref().to_owned(), contents.as_ref().to_owned());
    unblock(move || fs::write(path, contents)).await
}
