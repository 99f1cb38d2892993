//! What a disk holds now, and what of that has been synced.
//!
//! A host's files are real ones under a temporary directory, which lies over the machine's file
//! system. The kernel does each call there, and this tree then notes what became of the names.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{env, io, mem, process};

pub(super) const ROOT: usize = 0;

/// An index into one of the tree's lists.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Node {
    Directory(usize),
    File(usize),
    Link(usize),
}

pub(super) type Entries = BTreeMap<OsString, Node>;

#[derive(Default)]
pub(super) struct Directory {
    pub(super) live: Entries,
    pub(super) synced: Entries,
    pub(super) permissions: Option<Permissions>,
    /// The machine's directory whose entries show through, and its inode.
    pub(super) machine: Option<(PathBuf, Inode)>,
    /// The names that no longer show through.
    pub(super) taken: BTreeSet<OsString>,
}

impl Directory {
    /// The machine's place for `name`, if that shows through.
    pub(super) fn beneath(&self, name: &OsStr) -> Option<PathBuf> {
        let (machine, _) = self.machine.as_ref()?;
        (!self.taken.contains(name)).then(|| machine.join(name))
    }
}

pub(super) struct File {
    pub(super) synced: Vec<u8>,
    /// The least length that it has had since it was synced.
    pub(super) shortest: usize,
    pub(super) permissions: Permissions,
    /// Its last change came through a handle with `O_SYNC` or `O_DSYNC`, which synced it.
    pub(super) writes_through: bool,
}

impl File {
    pub(super) fn set_synced(&mut self, bytes: Vec<u8>) {
        self.shortest = bytes.len();
        self.synced = bytes;
    }
}

/// A name in a directory gets a node, or loses it.
pub(super) struct Edit {
    pub(super) directory: usize,
    pub(super) name: OsString,
    node: Option<Node>,
}

impl Edit {
    fn apply(&self, entries: &mut Entries) {
        match self.node {
            Some(node) => entries.insert(self.name.clone(), node),
            None => entries.remove(&self.name),
        };
    }
}

/// Edits that reach the disk together or not at all, as the two of a rename do.
pub(super) type Change = Vec<Edit>;

pub(super) type Inode = (u64, u64);

pub(super) fn inode(metadata: &Metadata) -> Inode {
    (metadata.dev(), metadata.ino())
}

/// A temporary directory, which is removed when it is dropped.
pub(super) struct Store(pub(super) PathBuf);

impl Store {
    pub(super) fn new() -> io::Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let parent = env::temp_dir().canonicalize()?;
        loop {
            let number = MADE.fetch_add(1, Relaxed);
            let path = parent.join(format!("wakeline-disk-{}-{number}", process::id()));
            match fs::DirBuilder::new().mode(0o700).create(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                result => return result.map(|()| Self(path)),
            }
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

pub(super) struct Tree {
    pub(super) store: Store,
    pub(super) directories: Vec<Directory>,
    pub(super) files: Vec<File>,
    /// The targets of symbolic links.
    pub(super) links: Vec<PathBuf>,
    pub(super) by_inode: BTreeMap<Inode, Node>,
    /// The changes to names that no sync has covered, oldest first.
    pub(super) unsynced: Vec<Change>,
}

impl Tree {
    pub(super) fn new() -> io::Result<Self> {
        let mut tree = Self {
            store: Store::new()?,
            directories: Vec::new(),
            files: Vec::new(),
            links: Vec::new(),
            by_inode: BTreeMap::new(),
            unsynced: Vec::new(),
        };
        tree.add(&tree.store.0.clone())?;
        tree.lay_over(ROOT, "/".into())?;
        Ok(tree)
    }

    /// Makes a node for what has just been made at `place`.
    pub(super) fn add(&mut self, place: &Path) -> io::Result<Node> {
        let metadata = fs::symlink_metadata(place)?;
        let node = if metadata.is_dir() {
            self.directories.push(Directory::default());
            Node::Directory(self.directories.len() - 1)
        } else if metadata.is_symlink() {
            self.links.push(fs::read_link(place)?);
            Node::Link(self.links.len() - 1)
        } else if metadata.is_file() {
            self.files.push(File {
                synced: Vec::new(),
                shortest: 0,
                writes_through: false,
                permissions: metadata.permissions(),
            });
            Node::File(self.files.len() - 1)
        } else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        self.by_inode.insert(inode(&metadata), node);
        Ok(node)
    }

    /// Lets the entries of the machine's directory show through. A handle to that one, which may be
    /// open already, then syncs this one.
    pub(super) fn lay_over(&mut self, directory: usize, machine: PathBuf) -> io::Result<()> {
        let inode = inode(&fs::metadata(&machine)?);
        self.by_inode.insert(inode, Node::Directory(directory));
        self.directories[directory].machine = Some((machine, inode));
        Ok(())
    }

    /// The node at a path that has no symbolic link before its last name.
    pub(super) fn node_at(&self, path: &Path) -> Option<Node> {
        names(path).try_fold(Node::Directory(ROOT), |node, name| match node {
            Node::Directory(directory) => self.directories[directory].live.get(name).copied(),
            _ => None,
        })
    }

    /// Every node that has a name now, with its real place.
    pub(super) fn places(&self) -> impl Iterator<Item = (Node, PathBuf)> {
        let mut stack = vec![(Node::Directory(ROOT), self.store.0.clone())];
        std::iter::from_fn(move || {
            let (node, place) = stack.pop()?;
            if let Node::Directory(directory) = node {
                let entries = self.directories[directory].live.iter();
                stack.extend(entries.map(|(name, &node)| (node, place.join(name))));
            }
            Some((node, place))
        })
    }

    /// Notes what a call has done to the names on the way to each of `paths`.
    pub(super) fn observe(&mut self, paths: &[&Path]) {
        // An inode's number is soon used again, so only these can have come from elsewhere.
        let moved: Vec<_> = paths.iter().filter_map(|path| self.node_at(path)).collect();
        let mut edits = Vec::new();
        for path in paths {
            let mut directory = ROOT;
            let mut place = self.store.0.clone();
            for name in names(path) {
                place.push(name);
                let before = self.directories[directory].live.get(name).copied();
                let node = fs::symlink_metadata(&place).ok().and_then(|metadata| {
                    let known = self.by_inode.get(&inode(&metadata)).copied();
                    let known = known.filter(|node| before == known || moved.contains(node));
                    known.or_else(|| self.add(&place).ok())
                });
                if node != before {
                    let name = name.to_owned();
                    let edit = Edit {
                        directory,
                        name,
                        node,
                    };
                    edit.apply(&mut self.directories[directory].live);
                    edits.push(edit);
                }
                let Some(Node::Directory(next)) = node else {
                    break;
                };
                directory = next;
            }
        }
        if paths.len() == 1 {
            // Each directory that `create_dir_all` makes is a change of its own.
            self.unsynced
                .extend(edits.into_iter().map(|edit| vec![edit]));
        } else if !edits.is_empty() {
            self.unsynced.push(edits);
        }
    }

    /// Notes that `node`, if it is a file, has had this length.
    pub(super) fn observe_length(&mut self, node: Option<Node>, length: u64) {
        if let Some(Node::File(file)) = node {
            let shortest = &mut self.files[file].shortest;
            *shortest = length.min(*shortest as u64) as usize;
        }
    }

    /// Syncs a file's bytes, or a directory's names. Neither syncs the node's own name.
    pub(super) fn sync(&mut self, node: Node) -> io::Result<()> {
        match node {
            Node::Directory(directory) => self.sync_directory(directory),
            Node::File(file) => {
                let found = self.places().find(|(other, _)| *other == node);
                if let Some((_, place)) = found {
                    self.files[file].set_synced(fs::read(place)?);
                }
            }
            Node::Link(_) => {}
        }
        Ok(())
    }

    /// A directory's changes reach the disk in order, so a rename from another directory takes that
    /// one's earlier changes with it.
    fn sync_directory(&mut self, directory: usize) {
        let mut involved = BTreeSet::from([directory]);
        let newest_first = mem::take(&mut self.unsynced).into_iter().rev();
        let (synced, unsynced): (Vec<_>, Vec<_>) =
            newest_first.partition(|change| spreads(change, &mut involved));
        self.unsynced.extend(unsynced.into_iter().rev());
        synced.iter().rev().for_each(|change| self.commit(change));
    }

    pub(super) fn commit(&mut self, change: &Change) {
        for edit in change {
            edit.apply(&mut self.directories[edit.directory].synced);
        }
    }
}

/// Whether `change` is to one of `directories`. If so, its other directories join them.
pub(super) fn spreads(change: &Change, directories: &mut BTreeSet<usize>) -> bool {
    let own = change.iter().map(|edit| edit.directory);
    let is_involved = own.clone().any(|it| directories.contains(&it));
    if is_involved {
        directories.extend(own);
    }
    is_involved
}

/// The names in an absolute path.
pub(super) fn names(path: &Path) -> impl Iterator<Item = &OsStr> {
    path.iter().skip(1)
}
