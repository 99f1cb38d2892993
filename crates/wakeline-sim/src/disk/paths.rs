//! From a host's path to a real place: its own file if it has one, and else the machine's.

use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::tree::{Node, ROOT, Tree, names};

/// How many symbolic links Linux follows in one lookup.
const MOST_LINKS: usize = 40;

/// Whether the kernel makes `path` up. Such a path is the machine's, whatever is done to it.
pub(super) fn is_kernels(path: &Path) -> bool {
    let mut names = names(path);
    match names.next().and_then(|name| name.to_str()) {
        Some("proc" | "sys") => true,
        Some("dev") => names.next().is_some_and(|name| name != "shm"),
        _ => false,
    }
}

impl Tree {
    /// The absolute form of `path`, with no `..` and no symbolic link, except perhaps the last name.
    /// The kernel must not follow a link itself, since that would lead it to the machine's files.
    pub(super) fn resolve(&self, path: &Path, follows_last: bool) -> io::Result<PathBuf> {
        if path.as_os_str().is_empty() {
            return Err(Errno::NOENT.into());
        }
        let absolute = std::path::absolute(path)?;
        let mut rest: Vec<OsString> = absolute.iter().rev().map(Into::into).collect();
        let mut resolved = PathBuf::new();
        let mut links = 0;
        while let Some(name) = rest.pop() {
            if name == ".." {
                resolved.pop();
                continue;
            }
            resolved.push(name);
            if is_kernels(&resolved) || rest.is_empty() && !follows_last {
                break;
            }
            let place = self.place(&resolved);
            match fs::symlink_metadata(&place) {
                Ok(found) if found.is_symlink() => {
                    links += 1;
                    if links > MOST_LINKS {
                        return Err(Errno::LOOP.into());
                    }
                    resolved.pop();
                    let target = fs::read_link(place)?;
                    rest.extend(target.iter().rev().filter(|it| *it != ".").map(Into::into));
                }
                Ok(found) if !found.is_dir() && !rest.is_empty() => {
                    return Err(Errno::NOTDIR.into());
                }
                Ok(_) => {}
                Err(error) if rest.iter().any(|name| name == "..") => return Err(error),
                Err(_) => break,
            }
        }
        resolved.extend(rest.iter().rev());
        Ok(resolved)
    }

    /// Where a resolved path is.
    pub(super) fn place(&self, path: &Path) -> PathBuf {
        if is_kernels(path) {
            return path.to_owned();
        }
        let mut place = self.store.0.clone();
        let mut directory = Some(&self.directories[ROOT]);
        for name in names(path) {
            place.push(name);
            let Some(parent) = directory.take() else {
                continue;
            };
            match parent.live.get(name) {
                Some(&Node::Directory(next)) => directory = Some(&self.directories[next]),
                Some(_) => {}
                None => place = parent.beneath(name).unwrap_or(place),
            }
        }
        place
    }

    /// Makes a resolved path the host's own, with a copy of what the machine has there. The copy
    /// counts as synced. A socket, pipe or device stays the machine's.
    pub(super) fn take(&mut self, path: &Path) -> io::Result<()> {
        let mut directory = ROOT;
        let mut place = self.store.0.clone();
        for name in names(path) {
            place.push(name);
            if let Some(original) = self.directories[directory].beneath(name) {
                let copy = match fs::symlink_metadata(&original) {
                    Ok(found) if found.is_dir() || found.is_file() || found.is_symlink() => {
                        Some(self.copy(original, found.file_type(), &place)?)
                    }
                    Ok(_) => return Ok(()),
                    Err(error) if error.kind() == ErrorKind::NotFound => None,
                    Err(error) => return Err(error),
                };
                let parent = &mut self.directories[directory];
                parent.taken.insert(name.to_owned());
                parent.live.extend(copy.map(|node| (name.to_owned(), node)));
                parent
                    .synced
                    .extend(copy.map(|node| (name.to_owned(), node)));
            }
            let Some(&Node::Directory(next)) = self.directories[directory].live.get(name) else {
                break;
            };
            directory = next;
        }
        Ok(())
    }

    fn copy(&mut self, original: PathBuf, kind: fs::FileType, place: &Path) -> io::Result<Node> {
        if kind.is_dir() {
            fs::create_dir(place)?;
        } else if kind.is_symlink() {
            symlink(fs::read_link(&original)?, place)?;
        } else {
            fs::copy(&original, place)?;
        }
        let node = self.add(place)?;
        match node {
            Node::Directory(directory) => self.lay_over(directory, original)?,
            Node::File(file) => self.files[file].set_synced(fs::read(place)?),
            Node::Link(_) => {}
        }
        Ok(node)
    }

    /// Takes one entry of a directory that lies over the machine's, so that the kernel can tell
    /// whether it is empty.
    pub(super) fn take_an_entry(&mut self, path: &Path) -> io::Result<()> {
        let Some(Node::Directory(_)) = self.node_at(path) else {
            return Ok(());
        };
        match self.list(path)?.first() {
            Some(entry) => self.take(&path.join(entry.file_name())),
            None => Ok(()),
        }
    }

    /// The entries of a resolved path, by name, since the kernel's order is not the seed's.
    pub(super) fn list(&self, path: &Path) -> io::Result<Vec<DirEntry>> {
        let mut entries = fs::read_dir(self.place(path))?.collect::<io::Result<Vec<_>>>()?;
        if let Some(Node::Directory(directory)) = self.node_at(path)
            && let directory = &self.directories[directory]
            && let Some(Ok(beneath)) = directory.machine.as_ref().map(|it| fs::read_dir(&it.0))
        {
            let shows = |entry: &DirEntry| !directory.taken.contains(&entry.file_name());
            entries.extend(beneath.flatten().filter(shows));
        }
        entries.sort_by_cached_key(DirEntry::file_name);
        Ok(entries)
    }
}
