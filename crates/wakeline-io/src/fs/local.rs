//! Calls on paths that Linux can answer from its caches, made with no thread.
//!
//! `RESOLVE_CACHED` finds a path without waiting, or refuses. Opening or describing the file may
//! still ask a server, so that is done only on a file system that is known to be local. Each
//! function returns `None` to leave the call to the pool, and has then changed nothing.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::future::poll_fn;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::task::Poll;

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, Statx, StatxFlags};
use rustix::io::Errno;
use wakeline_core::budget;
use wakeline_core::util::lock;

use super::cache::{Cached, CachedReads};
use super::kind::Kind;
use crate::blocking::unblock;

/// The magic numbers of ext4, XFS, Btrfs, F2FS and tmpfs, from statfs(2). An overlay is not among
/// them, since one of its layers may be remote.
const LOCAL_SYSTEMS: [u32; 5] = [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x0102_1994];

/// Asks for a mount id that is never reused. Linux has it from 6.8 on.
const MNT_ID_UNIQUE: StatxFlags = StatxFlags::from_bits_retain(0x4000);

/// The largest file that is read whole in place. Copying it takes some tens of microseconds.
const LARGEST_READ: u64 = 256 * 1024;

/// Whether each mount that has been seen is local, by its id and device.
static MOUNTS: Mutex<BTreeMap<(u64, u32, u32), bool>> = Mutex::new(BTreeMap::new());
const MAX_MOUNTS: usize = 256;

/// How many more calls go straight to the pool. A lookup is wasted on a mount that is not local,
/// and on a kernel that refuses it, and the next few are likely to fare no better.
static SKIPS: AtomicU8 = AtomicU8::new(0);
const SKIPS_AFTER_WASTE: u8 = 15;

/// `flags` is empty, or `NOFOLLOW` to describe a symbolic link itself.
pub(super) async fn metadata(path: &Path, flags: OFlags) -> Option<io::Result<Metadata>> {
    let found = find(path, flags).await?;
    Some(found.and_then(|(place, _)| File::from(place).metadata()))
}

/// Opens a regular file for reading, and returns it with the size that it states.
pub(super) async fn open(path: &Path) -> Option<io::Result<(File, u64)>> {
    match find(path, OFlags::empty()).await? {
        Ok((_, found)) => reopen(path, &found).map(Ok),
        Err(error) => Some(Err(error)),
    }
}

/// Reads a whole file. The pool reads whatever part of it is not cached.
pub(super) async fn read(path: &Path) -> Option<io::Result<Vec<u8>>> {
    Some(match open(path).await? {
        Ok((file, size)) => read_rest(file, size).await,
        Err(error) => Err(error),
    })
}

async fn read_rest(mut file: File, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if size <= LARGEST_READ {
        // The size is only a hint. A read that leaves room has seen the end.
        bytes.resize(size as usize + 1, 0);
        match CachedReads::default().read(&file, Kind::Storage, &mut bytes)? {
            Cached::All(len) if len as u64 == size => {
                bytes.truncate(len);
                return Ok(bytes);
            }
            Cached::All(len) | Cached::Part(len) => bytes.truncate(len),
            Cached::Nothing => bytes.clear(),
        }
    }
    unblock(move || file.read_to_end(&mut bytes).map(|_| bytes)).await
}

/// A descriptor that only names the place, if that is on a local file system.
async fn find(path: &Path, flags: OFlags) -> Option<io::Result<(OwnedFd, Statx)>> {
    let skips = SKIPS.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
    if skips.is_ok() || !wakeline_reactor::may_skip_pool() {
        return None;
    }
    poll_fn(|cx| budget::poll_with(cx, |_| Poll::Ready(()))).await;
    let place = match open_cached(path, OFlags::PATH | flags) {
        Ok(place) => place,
        Err(Errno::NOENT) => return Some(Err(Errno::NOENT.into())),
        Err(Errno::NOSYS | Errno::INVAL | Errno::PERM) => return wasted(),
        Err(_) => return None,
    };
    let Some(found) = identify(&place) else {
        return wasted();
    };
    let mount = (found.stx_mnt_id, found.stx_dev_major, found.stx_dev_minor);
    let is_local = lock(&MOUNTS).get(&mount).copied();
    match is_local {
        Some(true) => Some(Ok((place, found))),
        Some(false) => wasted(),
        None if matches!(
            file_type(&found),
            FileType::RegularFile | FileType::Directory
        ) =>
        {
            // Asking for the file system's type may itself ask a server.
            let is_local = unblock(move || Ok(is_on_local_system(&place, &found)));
            let is_local = is_local.await.ok()?;
            let mut mounts = lock(&MOUNTS);
            if mounts.len() == MAX_MOUNTS {
                mounts.pop_first();
            }
            mounts.insert(mount, is_local);
            None
        }
        None => None,
    }
}

fn wasted<T>() -> Option<T> {
    SKIPS.store(SKIPS_AFTER_WASTE, Relaxed);
    None
}

fn is_on_local_system(place: &OwnedFd, found: &Statx) -> bool {
    // Without a unique id or a disk, a remote mount could later take this one's numbers.
    let is_lasting = found.stx_mask & MNT_ID_UNIQUE.bits() != 0 || found.stx_dev_major != 0;
    let system = rustix::fs::fstatfs(place);
    is_lasting && system.is_ok_and(|system| LOCAL_SYSTEMS.contains(&(system.f_type as u32)))
}

/// Opens `path` for reading, if it still leads to the regular file that was `found`.
fn reopen(path: &Path, found: &Statx) -> Option<(File, u64)> {
    if file_type(found) != FileType::RegularFile {
        return None;
    }
    // Non-blocking, so as not to wait for the holder of a lease.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::LARGEFILE;
    let file = open_cached(path, flags).ok()?;
    let opened = identify(&file)?;
    if (opened.stx_mnt_id, opened.stx_ino) != (found.stx_mnt_id, found.stx_ino) {
        return None;
    }
    rustix::fs::fcntl_setfl(&file, OFlags::empty()).ok()?;
    Some((file.into(), opened.stx_size))
}

fn open_cached(path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
    let flags = flags | OFlags::CLOEXEC;
    rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::CACHED)
}

/// What the kernel knows of a file without asking its server.
fn identify(file: impl AsFd) -> Option<Statx> {
    let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC;
    let wanted = StatxFlags::TYPE | StatxFlags::INO | StatxFlags::SIZE | MNT_ID_UNIQUE;
    rustix::fs::statx(file, c"", flags, wanted).ok()
}

fn file_type(found: &Statx) -> FileType {
    FileType::from_raw_mode(found.stx_mode.into())
}
