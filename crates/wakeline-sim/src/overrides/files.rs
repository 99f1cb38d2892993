//! Replaces the C library's calls on files, so that `std::fs` sees a host's disk.
//!
//! The invariants are those of the parent module. A path that is handed on is the real place of the
//! caller's, and is absolute, so that the directory's descriptor beside it has no effect.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_uint, c_void};
use std::fs::{DirEntry, File};
use std::mem::{self, ManuallyDrop};
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicPtr;
use std::sync::{Arc, Mutex};
use std::{io, ptr};

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW, DIR, dirent64, mode_t, off64_t, ssize_t};
use wakeline_core::util::lock;
use wakeline_reactor::backend::{Access, Disk as _};

use super::{TIME, find};
use crate::disk::Disk;

type Name = *const c_char;

thread_local!(static DISK: RefCell<Option<Arc<Disk>>> = const { RefCell::new(None) });

/// While it lives, this thread's files are on a disk.
pub(super) struct Mount(Option<Arc<Disk>>);

impl Mount {
    pub(super) fn new(disk: Arc<Disk>) -> Self {
        Self(DISK.replace(Some(disk)))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        DISK.set(self.0.take());
    }
}

/// The host's disk, unless the call is that disk's own.
fn disk() -> Option<Arc<Disk>> {
    TIME.get()?;
    let disk = DISK.try_with(|disk| disk.try_borrow().ok()?.clone());
    disk.ok()?.filter(|disk| !disk.is_busy())
}

/// What a function of the C library returns.
trait Returned: Copy + PartialEq {
    const FAILURE: Self;
}

impl Returned for c_int {
    const FAILURE: Self = -1;
}

impl Returned for ssize_t {
    const FAILURE: Self = -1;
}

impl<T> Returned for *mut T {
    const FAILURE: Self = ptr::null_mut();
}

fn fail<T: Returned>(error: io::Error) -> T {
    // SAFETY: each thread has a valid `errno`.
    unsafe { *libc::__errno_location() = error.raw_os_error().unwrap_or(libc::EIO) };
    T::FAILURE
}

/// `None` for a name that is null or empty, which means the descriptor itself or is an error.
///
/// # Safety
///
/// `name` is null or a C string, which outlives the result.
unsafe fn as_path<'a>(name: Name) -> Option<&'a Path> {
    // SAFETY: the caller's promise.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })?;
    (!name.is_empty()).then(|| Path::new(OsStr::from_bytes(name.to_bytes())))
}

fn host_path(disk: &Disk, directory: c_int, path: &Path) -> io::Result<PathBuf> {
    if directory == AT_FDCWD || path.is_absolute() {
        return Ok(path.to_owned());
    }
    Ok(disk.path_of(directory)?.join(path))
}

/// Makes `call` with the real place of each name, which is relative to the descriptor before it.
///
/// # Safety
///
/// Each name is null or a C string.
unsafe fn at<T: Returned, const N: usize>(
    names: [(c_int, Name, Access); N],
    call: impl Fn([Name; N]) -> T,
) -> T {
    // SAFETY: the caller's promise.
    let given = names.map(|(_, name, _)| unsafe { as_path(name) });
    let Some(disk) = disk().filter(|_| given.iter().all(Option::is_some)) else {
        return call(names.map(|(_, name, _)| name));
    };
    let attempt = || {
        let paths = names.iter().zip(given.into_iter().flatten());
        let paths = paths.map(|(name, path)| host_path(&disk, name.0, path));
        let paths = paths.collect::<io::Result<Vec<_>>>()?;
        let paths: [_; N] = std::array::from_fn(|index| (&*paths[index], names[index].2));
        let mut output = T::FAILURE;
        disk.call(&paths, &mut |places| {
            let places = places
                .iter()
                .map(|it| CString::new(it.as_os_str().as_bytes()));
            let places = places.collect::<Result<Vec<_>, _>>()?;
            output = call(std::array::from_fn(|index| places[index].as_ptr()));
            if output == T::FAILURE {
                Err(io::Error::last_os_error())
            } else {
                Ok(())
            }
        })?;
        Ok(output)
    };
    attempt().unwrap_or_else(fail)
}

/// Defines functions whose listed arguments are paths, each with its directory and its access.
macro_rules! on_paths {
    ($($symbol:literal fn $name:ident($($arg:ident: $type:ty),*) -> $output:ty
        [$($path:ident in $directory:expr => $access:expr),+];)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: $type),*) -> $output {
            let names = [$(($directory, $path, $access)),+];
            let call = |$($path: Name),+| next!($symbol($($arg),*) -> $output);
            // SAFETY: invariant 1.
            unsafe { at(names, |[$($path),+]| call($($path),+)) }
        }
    )*};
}

// The `open` family is variadic. On Linux a further integer is passed as a fixed one would be.
on_paths! {
    c"open" fn open(path: Name, flags: c_int, mode: mode_t) -> c_int
        [path in AT_FDCWD => opening(flags)];
    c"open64" fn open64(path: Name, flags: c_int, mode: mode_t) -> c_int
        [path in AT_FDCWD => opening(flags)];
    c"openat" fn openat(fd: c_int, path: Name, flags: c_int, mode: mode_t) -> c_int
        [path in fd => opening(flags)];
    c"openat64" fn openat64(fd: c_int, path: Name, flags: c_int, mode: mode_t) -> c_int
        [path in fd => opening(flags)];
    c"statx" fn statx(fd: c_int, path: Name, flags: c_int, mask: c_uint, out: *mut c_void) -> c_int
        [path in fd => describing(flags)];
    c"access" fn access(path: Name, mode: c_int) -> c_int
        [path in AT_FDCWD => Access::Read];
    c"readlink" fn readlink(path: Name, out: *mut c_char, len: usize) -> ssize_t
        [path in AT_FDCWD => Access::Inspect];
    c"chmod" fn chmod(path: Name, mode: mode_t) -> c_int
        [path in AT_FDCWD => Access::Write];
    c"chown" fn chown(path: Name, user: libc::uid_t, group: libc::gid_t) -> c_int
        [path in AT_FDCWD => Access::Write];
    c"lchown" fn lchown(path: Name, user: libc::uid_t, group: libc::gid_t) -> c_int
        [path in AT_FDCWD => Access::Create];
    c"mkdir" fn mkdir(path: Name, mode: mode_t) -> c_int
        [path in AT_FDCWD => Access::Create];
    c"symlink" fn symlink(target: Name, path: Name) -> c_int
        [path in AT_FDCWD => Access::Create];
    c"linkat" fn linkat(old_fd: c_int, old: Name, new_fd: c_int, new: Name, flags: c_int) -> c_int
        [old in old_fd => linking(flags), new in new_fd => Access::Create];
    c"rename" fn rename(old: Name, new: Name) -> c_int
        [old in AT_FDCWD => Access::Remove, new in AT_FDCWD => Access::Remove];
    c"rmdir" fn rmdir(path: Name) -> c_int
        [path in AT_FDCWD => Access::Remove];
    c"unlink" fn unlink(path: Name) -> c_int
        [path in AT_FDCWD => Access::Remove];
    c"unlinkat" fn unlinkat(fd: c_int, path: Name, flags: c_int) -> c_int
        [path in fd => Access::Remove];
}

fn opening(flags: c_int) -> Access {
    let changes = flags & (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) != 0;
    let new = libc::O_CREAT | libc::O_EXCL;
    let follows = flags & libc::O_NOFOLLOW == 0 && flags & new != new;
    match (changes, follows) {
        (false, true) => Access::Read,
        (false, false) => Access::Inspect,
        (true, true) => Access::Write,
        (true, false) => Access::Create,
    }
}

fn linking(flags: c_int) -> Access {
    if flags & libc::AT_SYMLINK_FOLLOW == 0 {
        Access::Create
    } else {
        Access::Write
    }
}

fn describing(flags: c_int) -> Access {
    if flags & AT_SYMLINK_NOFOLLOW == 0 {
        Access::Read
    } else {
        Access::Inspect
    }
}

/// Defines the `stat` family on `fstatat`, since an older glibc has no symbols to hand them on to.
macro_rules! on_status {
    ($($name:ident $fstatat:ident $flags:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(path: Name, out: *mut c_void) -> c_int {
            let names = [(AT_FDCWD, path, describing($flags))];
            // SAFETY: invariant 1.
            unsafe { at(names, |[path]| libc::$fstatat(AT_FDCWD, path, out.cast(), $flags)) }
        }
    )*};
}

on_status! {
    stat fstatat 0;
    stat64 fstatat64 0;
    lstat fstatat AT_SYMLINK_NOFOLLOW;
    lstat64 fstatat64 AT_SYMLINK_NOFOLLOW;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realpath(path: Name, out: *mut c_char) -> *mut c_char {
    // SAFETY: invariant 1.
    let Some((disk, path)) = disk().zip(unsafe { as_path(path) }) else {
        // It is `realpath` with no buffer, for which `dlsym` may find a version too old.
        if out.is_null() {
            return next!(c"canonicalize_file_name"(path) -> *mut c_char);
        }
        return next!(c"realpath"(path, out) -> *mut c_char);
    };
    let found = disk.canonicalize(path);
    match found.and_then(|it| Ok(CString::new(it.as_os_str().as_bytes())?)) {
        Ok(found) if found.count_bytes() >= libc::PATH_MAX as usize => {
            fail(io::Error::from_raw_os_error(libc::ENAMETOOLONG))
        }
        // SAFETY: it is a C string.
        Ok(found) if out.is_null() => unsafe { libc::strdup(found.as_ptr()) },
        // SAFETY: invariant 1: `out` has room for `PATH_MAX` bytes.
        Ok(found) => unsafe { libc::strcpy(out, found.as_ptr()) },
        Err(error) => fail(error),
    }
}

/// Calls the host's disk, if there is one, with the file that `fd` is.
fn with_file<T>(fd: c_int, call: impl FnOnce(&Disk, &File) -> T) -> Option<T> {
    let disk = disk().filter(|_| fd >= 0)?;
    // SAFETY: invariant 1: the caller may use `fd`, and this file never closes it.
    let file = ManuallyDrop::new(unsafe { File::from_raw_fd(fd) });
    Some(call(&disk, &file))
}

/// Defines functions that change an open file, if the disk admits that.
macro_rules! on_changes {
    ($($symbol:literal fn $name:ident($($arg:ident: $type:ty),*) -> $output:ty, $grows:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(fd: c_int, $($arg: $type),*) -> $output {
            match with_file(fd, |disk, file| disk.admit(file, $grows)) {
                Some(Err(error)) => fail(error),
                _ => next!($symbol(fd $(, $arg)*) -> $output),
            }
        }
    )*};
}

on_changes! {
    c"write" fn write(bytes: *const c_void, len: usize) -> ssize_t, true;
    c"writev" fn writev(buffers: *const c_void, count: c_int) -> ssize_t, true;
    c"pwrite64" fn pwrite64(bytes: *const c_void, len: usize, offset: off64_t) -> ssize_t, true;
    c"ftruncate64" fn ftruncate64(len: off64_t) -> c_int, false;
}

fn sync(fd: c_int) -> Option<c_int> {
    with_file(fd, |disk, file| disk.sync(file)).map(|synced| synced.map_or_else(fail, |()| 0))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fsync(fd: c_int) -> c_int {
    sync(fd).unwrap_or_else(|| next!(c"fsync"(fd) -> c_int))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fdatasync(fd: c_int) -> c_int {
    sync(fd).unwrap_or_else(|| next!(c"fdatasync"(fd) -> c_int))
}

/// The entries of each directory that a host has open, and how many have been read, by the address
/// of its `DIR`.
static LISTINGS: Mutex<BTreeMap<usize, (Vec<dirent64>, usize)>> = Mutex::new(BTreeMap::new());

fn as_dirent(entry: &DirEntry) -> dirent64 {
    // SAFETY: it holds only integers. A type of zero is "unknown", and the name stays terminated.
    let mut dirent: dirent64 = unsafe { mem::zeroed() };
    dirent.d_ino = entry.ino();
    dirent.d_reclen = size_of::<dirent64>() as u16;
    for (to, &from) in dirent.d_name[..255]
        .iter_mut()
        .zip(entry.file_name().as_bytes())
    {
        *to = from as c_char;
    }
    dirent
}

/// Makes the directory that `open` gives read as `entries`, if there are any.
fn listed(entries: Option<io::Result<Vec<DirEntry>>>, open: impl FnOnce() -> *mut DIR) -> *mut DIR {
    let entries = match entries {
        Some(Ok(entries)) => entries.iter().map(as_dirent).collect(),
        Some(Err(error)) => return fail(error),
        None => return open(),
    };
    let directory = open();
    if !directory.is_null() {
        lock(&LISTINGS).insert(directory.addr(), (entries, 0));
    }
    directory
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: Name) -> *mut DIR {
    // SAFETY: invariant 1.
    let entries = disk()
        .zip(unsafe { as_path(path) })
        .map(|(disk, path)| disk.list(path));
    let call = |[path]: [Name; 1]| next!(c"opendir"(path) -> *mut DIR);
    // SAFETY: invariant 1.
    listed(entries, || unsafe {
        at([(AT_FDCWD, path, Access::Read)], call)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fdopendir(fd: c_int) -> *mut DIR {
    let entries = disk().map(|disk| disk.list(&disk.path_of(fd)?));
    listed(entries, || next!(c"fdopendir"(fd) -> *mut DIR))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readdir64(directory: *mut DIR) -> *mut dirent64 {
    // The caller tells the end from an error by `errno`, which a wait for the lock can set.
    // SAFETY: each thread has a valid `errno`.
    let errno = unsafe { *libc::__errno_location() };
    let entry = lock(&LISTINGS)
        .get_mut(&directory.addr())
        .map(|(entries, read)| {
            // The entry stays in its place until the directory is closed.
            *read += 1;
            entries
                .get_mut(*read - 1)
                .map_or(ptr::null_mut(), ptr::from_mut)
        });
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    entry.unwrap_or_else(|| next!(c"readdir64"(directory) -> *mut dirent64))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn closedir(directory: *mut DIR) -> c_int {
    lock(&LISTINGS).remove(&directory.addr());
    next!(c"closedir"(directory) -> c_int)
}
