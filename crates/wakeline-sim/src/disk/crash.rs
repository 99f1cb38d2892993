//! What a crash leaves on a disk.
//!
//! What survives is written to a new store. The handles of the crashed program still lead to the
//! old one, so nothing that they write is seen again.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io, mem};

use super::tree::{File, Node, ROOT, Store, Tree, inode, spreads};
use crate::world::Random;

/// The bytes that a disk writes all or none of.
const SECTOR: usize = 512;

/// The bytes of the files that have a name, by their index.
type Contents = BTreeMap<usize, Vec<u8>>;

impl Tree {
    /// Without a `power_loss`, which decides what is lost, the kernel still has all that it was
    /// given. Returns a description of each loss.
    pub(super) fn crash(&mut self, power_loss: Option<Random>) -> io::Result<Vec<String>> {
        let mut contents = Contents::new();
        let mut losses = Vec::new();
        let mut rng = power_loss;
        for (node, place) in self.places().collect::<Vec<_>>() {
            let permissions = fs::symlink_metadata(&place)?.permissions();
            match node {
                Node::Directory(it) => self.directories[it].permissions = Some(permissions),
                Node::File(index) if !contents.contains_key(&index) => {
                    let written = fs::read(&place)?;
                    let file = &mut self.files[index];
                    file.permissions = permissions;
                    if mem::take(&mut file.writes_through) {
                        file.set_synced(written.clone());
                    }
                    file.shortest = file.shortest.min(written.len());
                    let kept = rng.as_mut().map(|rng| file.survivor(&written, rng));
                    if let Some(kept) = kept.as_ref().filter(|kept| **kept != written) {
                        let name = place.file_name().unwrap_or_default();
                        let (kept, written) = (kept.len(), written.len());
                        losses.push(format!(
                            "{name:?} lost unsynced writes, and has {kept} bytes where it had {written}"
                        ));
                    }
                    contents.insert(index, kept.unwrap_or(written));
                }
                _ => {}
            }
        }
        if let Some(rng) = &mut rng {
            self.lose_names(rng, &mut losses);
            for (index, file) in self.files.iter_mut().enumerate() {
                let bytes = contents.remove(&index);
                let bytes = bytes.unwrap_or_else(|| mem::take(&mut file.synced));
                file.set_synced(bytes);
            }
        }
        let store = Store::new()?;
        self.by_inode.clear();
        self.write(
            Node::Directory(ROOT),
            &store.0,
            &contents,
            &mut BTreeMap::new(),
        )?;
        self.store = store;
        Ok(losses)
    }

    /// Each directory keeps its unsynced changes up to some point.
    fn lose_names(&mut self, rng: &mut Random, losses: &mut Vec<String>) {
        let changes = mem::take(&mut self.unsynced);
        let mut stopped = BTreeSet::new();
        for (index, change) in changes.iter().enumerate() {
            // So that a directory is about as likely to stop at any of the changes, or at none.
            if rng.index(changes.len() - index + 1) == 0 {
                stopped.insert(change[0].directory);
            }
            if spreads(change, &mut stopped) {
                let names: Vec<_> = change.iter().map(|it| format!("{:?}", it.name)).collect();
                let names = names.join(" and ");
                losses.push(format!("an unsynced directory lost a change to {names}"));
            } else {
                self.commit(change);
            }
        }
        for directory in &mut self.directories {
            directory.live = directory.synced.clone();
        }
    }

    /// `written` has the place of each file so far, for its other hard links.
    fn write(
        &mut self,
        node: Node,
        place: &Path,
        contents: &Contents,
        written: &mut BTreeMap<usize, PathBuf>,
    ) -> io::Result<()> {
        match node {
            Node::Directory(index) => {
                fs::create_dir_all(place)?;
                for (name, child) in self.directories[index].live.clone() {
                    self.write(child, &place.join(name), contents, written)?;
                }
                let directory = &self.directories[index];
                if let Some(permissions) = directory.permissions.clone() {
                    fs::set_permissions(place, permissions)?;
                }
                let machine = directory.machine.as_ref();
                self.by_inode
                    .extend(machine.map(|(_, inode)| (*inode, node)));
            }
            Node::File(index) if written.contains_key(&index) => {
                fs::hard_link(&written[&index], place)?;
            }
            Node::File(index) => {
                let file = &self.files[index];
                fs::write(place, contents.get(&index).unwrap_or(&file.synced))?;
                fs::set_permissions(place, file.permissions.clone())?;
                written.insert(index, place.to_owned());
            }
            Node::Link(index) => symlink(&self.links[index], place)?,
        }
        self.by_inode
            .insert(inode(&fs::symlink_metadata(place)?), node);
        Ok(())
    }
}

impl File {
    /// What a power loss leaves of a file that holds `written`.
    fn survivor(&self, written: &[u8], rng: &mut Random) -> Vec<u8> {
        // Drawn first, so that what one file holds does not decide the fate of the next.
        let mut rng = Random::new(rng.next());
        let mut torn = self.synced[..self.shortest].to_vec();
        match rng.below(4) {
            0 => return self.synced.clone(),
            1 => return written.to_vec(),
            // The writes up to some byte.
            2 => {
                let pairs = torn.iter().zip(written);
                let same = pairs.take_while(|(old, new)| old == new).count();
                let end = same + rng.index(written.len() - same);
                torn.resize(torn.len().max(end), 0);
                torn[..end].copy_from_slice(&written[..end]);
            }
            // The length, and some of the sectors.
            _ => {
                torn.resize(written.len(), 0);
                for (old, new) in torn.chunks_mut(SECTOR).zip(written.chunks(SECTOR)) {
                    if rng.below(2) == 0 {
                        old.copy_from_slice(new);
                    }
                }
            }
        }
        torn
    }
}
