//! The blocking calls on files, made on the operating system's disk or on the driver's backend's.
//!
//! The rest of `fs` never asks which it is.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub(super) use wakeline_reactor::backend::Access;
use wakeline_reactor::backend::{self, Disk};

/// `None` means the operating system's disk.
fn with_disk<T>(call: impl FnOnce(Option<&dyn Disk>) -> T) -> T {
    let backend = backend::current();
    call(backend.as_ref().and_then(|backend| backend.disk()))
}

/// Makes `call` on the real places of `paths`.
pub(super) fn at_each<T, const N: usize>(
    paths: [(&Path, Access); N],
    call: impl FnOnce([&Path; N]) -> io::Result<T>,
) -> io::Result<T> {
    with_disk(|disk| {
        let Some(disk) = disk else {
            return call(paths.map(|(path, _)| path));
        };
        let mut call = Some(call);
        let mut output = None;
        disk.call(&paths, &mut |places| {
            let places = std::array::from_fn(|index| &*places[index]);
            output = call.take().map(|call| call(places)).transpose()?;
            Ok(())
        })?;
        Ok(output.expect("a disk that reports no error has made the call"))
    })
}

/// Makes `call` on the real place of `path`.
pub(super) fn at<T>(
    path: &Path,
    access: Access,
    call: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    at_each([(path, access)], |[place]| call(place))
}

pub(super) fn canonicalize(path: &Path) -> io::Result<PathBuf> {
    with_disk(|disk| disk.map_or_else(|| fs::canonicalize(path), |disk| disk.canonicalize(path)))
}

/// Comes before each change to an open file.
pub(super) fn admit(file: &File, grows: bool) -> io::Result<()> {
    with_disk(|disk| disk.map_or(Ok(()), |disk| disk.admit(file, grows)))
}

pub(super) fn sync(file: &File, system: fn(&File) -> io::Result<()>) -> io::Result<()> {
    with_disk(|disk| disk.map_or_else(|| system(file), |disk| disk.sync(file)))
}

/// Whether the kernel's cache may answer a read. On a backend it must not decide the order of
/// events.
#[cfg(target_os = "linux")]
pub(super) fn may_use_cache() -> bool {
    backend::current().is_none()
}

/// The entries of a directory.
#[derive(Debug)]
pub(super) enum Listing {
    System(fs::ReadDir),
    Backend(std::vec::IntoIter<fs::DirEntry>),
}

pub(super) fn list(path: &Path) -> io::Result<Listing> {
    with_disk(|disk| match disk {
        Some(disk) => Ok(Listing::Backend(disk.list(path)?.into_iter())),
        None => fs::read_dir(path).map(Listing::System),
    })
}

impl Iterator for Listing {
    type Item = io::Result<fs::DirEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::System(entries) => entries.next(),
            Self::Backend(entries) => entries.next().map(Ok),
        }
    }
}
