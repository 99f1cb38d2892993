//! Off Unix no disk is simulated, and a host's files are the machine's.

use std::io;
use std::path::{Path, PathBuf};

use wakeline_reactor::backend;

use super::DiskState;
use crate::world::Random;

#[derive(Default)]
pub(crate) struct Disk(());

impl Disk {
    pub(crate) fn as_backend(&self) -> Option<&dyn backend::Disk> {
        None
    }

    pub(crate) fn set_state(&self, state: DiskState) {
        assert!(
            state == DiskState::Healthy,
            "disks are simulated only on Unix"
        );
    }

    pub(crate) fn set_detached(&self, _: bool) {}

    pub(crate) fn discard(&self) {}

    pub(crate) fn place(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }

    pub(crate) fn crash(&self, _: Option<Random>) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }
}
