//! Unix addresses, between the standard library's type and the system's.

use std::ffi::OsStr;
use std::io;
#[cfg(target_os = "android")]
use std::os::android::net::SocketAddrExt;
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::SocketAddr;
use std::path::PathBuf;

use socket2::SockAddr;

/// No address, or a path too long for the standard library's type, comes out as unnamed.
pub(in crate::net) fn to_std(address: Option<&SockAddr>) -> io::Result<SocketAddr> {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    if let Some(name) = address.and_then(SockAddr::as_abstract_namespace) {
        return SocketAddr::from_abstract_name(name);
    }
    let path = address.and_then(SockAddr::as_pathname);
    let padded = path.map_or(&[][..], |path| path.as_os_str().as_bytes());
    // macOS counts the padding in the length.
    let path = padded.split(|&byte| byte == 0).next().unwrap_or_default();
    SocketAddr::from_pathname(OsStr::from_bytes(path)).or_else(|_| SocketAddr::from_pathname(""))
}

/// The path that names `address`: with a leading NUL if it is abstract, and empty if it is unnamed.
pub(super) fn to_path(address: &SocketAddr) -> PathBuf {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    if let Some(name) = address.as_abstract_name() {
        return OsStr::from_bytes(&[b"\0", name].concat()).into();
    }
    address.as_pathname().map(Into::into).unwrap_or_default()
}

/// The system would take a path with a NUL inside for the part before it.
pub(super) fn from_path(path: &std::path::Path) -> io::Result<SockAddr> {
    let bytes = path.as_os_str().as_bytes();
    if bytes.contains(&0) && bytes[0] != 0 {
        let why = "a socket's path must not contain a NUL byte";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    SockAddr::unix(path)
}
