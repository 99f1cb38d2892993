//! A disk as its host's program sees it: the calls, and when they fail.

use std::fs::{self, DirEntry, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{io, mem};

use rustix::fs::{OFlags, fcntl_getfl};
use rustix::io::Errno;
use wakeline_core::util::lock;
use wakeline_reactor::backend::{self, Access};

use super::DiskState;
use super::paths::is_kernels;
use super::tree::{Node, Tree, inode};
use crate::world::Random;

/// It outlasts its host's crashes.
#[derive(Default)]
pub(crate) struct Disk(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    /// Made by the first call with a path.
    tree: Option<Tree>,
    state: DiskState,
    /// Its program has crashed, and only destructors still run.
    is_detached: bool,
}

impl Inner {
    fn tree(&mut self) -> io::Result<&mut Tree> {
        let tree = self.tree.take().map_or_else(Tree::new, Ok)?;
        Ok(self.tree.insert(tree))
    }

    /// The node of an open file, if it is on this disk, and its length.
    fn find(&self, file: &File) -> Option<(Node, u64)> {
        let tree = self.tree.as_ref()?;
        let metadata = file.metadata().ok()?;
        Some((*tree.by_inode.get(&inode(&metadata))?, metadata.len()))
    }

    fn admit(&self, needs_space: bool) -> io::Result<()> {
        if self.is_detached || self.state == DiskState::Failing {
            Err(Errno::IO.into())
        } else if needs_space && self.state == DiskState::Full {
            Err(Errno::NOSPC.into())
        } else {
            Ok(())
        }
    }

    /// Returns the resolved path, and its real place.
    fn prepare(&mut self, path: &Path, access: Access) -> io::Result<(PathBuf, PathBuf)> {
        let ends_in_slash = path.as_os_str().as_bytes().ends_with(b"/");
        let follows = matches!(access, Access::Read | Access::Write | Access::Fill);
        let resolved = self.tree()?.resolve(path, follows || ends_in_slash)?;
        if is_change(&resolved, access) {
            let is_new = fs::symlink_metadata(self.tree()?.place(&resolved)).is_err();
            self.admit(access == Access::Fill || is_new && access != Access::Remove)?;
            self.tree()?.take(&resolved)?;
            if access == Access::Remove {
                self.tree()?.take_an_entry(&resolved)?;
            }
        }
        let mut place = self.tree()?.place(&resolved);
        if ends_in_slash {
            place.push("");
        }
        Ok((resolved, place))
    }
}

fn is_change(path: &Path, access: Access) -> bool {
    !matches!(access, Access::Read | Access::Inspect) && !is_kernels(path)
}

impl Disk {
    pub(crate) fn as_backend(&self) -> Option<&dyn backend::Disk> {
        Some(self)
    }

    pub(crate) fn set_state(&self, state: DiskState) {
        lock(&self.0).state = state;
    }

    pub(crate) fn set_detached(&self, is_detached: bool) {
        lock(&self.0).is_detached = is_detached;
    }

    /// Removes its files, even if a leaked socket or task still keeps the simulation's state alive.
    pub(crate) fn discard(&self) {
        lock(&self.0).tree = None;
    }

    pub(crate) fn place(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(lock(&self.0).prepare(path, Access::Read)?.1)
    }

    /// Kills the program, and with a `power_loss` the kernel too. Describes each loss.
    pub(crate) fn crash(&self, power_loss: Option<Random>) -> io::Result<Vec<String>> {
        let tree = &mut lock(&self.0).tree;
        tree.as_mut()
            .map_or(Ok(Vec::new()), |tree| tree.crash(power_loss))
    }

    /// Whether it is making calls of its own, which have to reach the kernel as they are.
    #[cfg(all(feature = "override-libc", target_os = "linux", target_env = "gnu"))]
    pub(crate) fn is_busy(&self) -> bool {
        matches!(self.0.try_lock(), Err(std::sync::TryLockError::WouldBlock))
    }

    /// The host's path for an open descriptor.
    #[cfg(all(feature = "override-libc", target_os = "linux", target_env = "gnu"))]
    pub(crate) fn path_of(&self, descriptor: i32) -> io::Result<PathBuf> {
        let mut inner = lock(&self.0);
        let place = fs::read_link(format!("/proc/self/fd/{descriptor}"))?;
        let own = place.strip_prefix(&inner.tree()?.store.0);
        Ok(Path::new("/").join(own.unwrap_or(&place)))
    }
}

impl backend::Disk for Disk {
    fn call(
        &self,
        paths: &[(&Path, Access)],
        call: &mut dyn FnMut(&[PathBuf]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut inner = lock(&self.0);
        let mut places = Vec::new();
        let mut changed = Vec::new();
        for &(path, access) in paths {
            let (resolved, place) = inner.prepare(path, access)?;
            places.push(place);
            if is_change(&resolved, access) {
                changed.push((resolved, access));
            }
        }
        let result = call(&places);
        let tree = inner.tree()?;
        tree.observe(&changed.iter().map(|(path, _)| &**path).collect::<Vec<_>>());
        for (path, access) in changed {
            let node = tree.node_at(&path);
            if access == Access::Fill && result.is_ok() {
                tree.observe_length(node, 0);
            } else if let Ok(metadata) = fs::symlink_metadata(tree.place(&path)) {
                tree.observe_length(node, metadata.len());
            }
        }
        result
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        let mut inner = lock(&self.0);
        let (resolved, place) = inner.prepare(path, Access::Read)?;
        let canonical = fs::canonicalize(place)?;
        Ok(if is_kernels(&resolved) {
            canonical
        } else {
            resolved
        })
    }

    fn list(&self, path: &Path) -> io::Result<Vec<DirEntry>> {
        let mut inner = lock(&self.0);
        let tree = inner.tree()?;
        tree.list(&tree.resolve(path, true)?)
    }

    fn admit(&self, file: &File, grows: bool) -> io::Result<()> {
        let mut inner = lock(&self.0);
        let Some((node, length)) = inner.find(file) else {
            return Ok(());
        };
        inner.admit(grows)?;
        let tree = inner.tree()?;
        if let Node::File(index) = node {
            let writes_through = fcntl_getfl(file)?.intersects(OFlags::SYNC);
            if mem::replace(&mut tree.files[index].writes_through, writes_through)
                && !writes_through
            {
                tree.sync(node)?;
            }
        }
        tree.observe_length(Some(node), length);
        Ok(())
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        let mut inner = lock(&self.0);
        inner.admit(false)?;
        match inner.find(file) {
            Some((node, _)) => inner.tree()?.sync(node),
            None => Ok(()),
        }
    }
}
