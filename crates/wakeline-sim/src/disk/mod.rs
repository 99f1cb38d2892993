//! Each host's disk.

#[cfg(unix)]
mod calls;
#[cfg(not(unix))]
#[path = "none.rs"]
mod calls;
#[cfg(unix)]
mod crash;
#[cfg(unix)]
mod paths;
#[cfg(unix)]
mod tree;

pub(crate) use calls::Disk;

/// How a host's disk answers. [`Sim::set_disk_state`](crate::Sim::set_disk_state) sets it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiskState {
    /// Every call works.
    #[default]
    Healthy,
    /// Writing, and making a file or directory, fail with `StorageFull`.
    Full,
    /// Every change and every sync fails with `EIO`. Reading works.
    Failing,
}
