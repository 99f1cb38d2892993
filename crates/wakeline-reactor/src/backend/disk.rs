//! A backend's files. They are real ones, kept in a place of the backend's choosing, so that
//! `std`'s handles and metadata work on them.

use std::fs::{DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};

/// What a call does with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads or describes what it leads to.
    Read,
    /// As `Read`, without following a last symbolic link.
    Inspect,
    /// Changes or creates what it leads to, or opens that for writing.
    Write,
    /// As `Write`, and replaces its bytes.
    Fill,
    /// Makes the name, or links to it, without following a last symbolic link.
    Create,
    /// Removes, moves or replaces the name, without following a last symbolic link.
    Remove,
}

/// The file system that a [`Backend`](super::Backend)'s program sees.
pub trait Disk {
    /// Runs `call` on the real places of `paths`. What it does to their names is one atomic change.
    fn call(
        &self,
        paths: &[(&Path, Access)],
        call: &mut dyn FnMut(&[PathBuf]) -> io::Result<()>,
    ) -> io::Result<()>;

    /// The absolute form of `path` as the program sees it, with every symbolic link followed.
    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf>;

    /// The entries of a directory. Their own paths are the real places.
    fn list(&self, path: &Path) -> io::Result<Vec<DirEntry>>;

    /// Fails if `file` can't be changed now, or, if the change `grows` it, can't take more bytes.
    fn admit(&self, file: &File, grows: bool) -> io::Result<()>;

    /// Takes the place of `fsync`, for a file or a directory.
    fn sync(&self, file: &File) -> io::Result<()>;
}
