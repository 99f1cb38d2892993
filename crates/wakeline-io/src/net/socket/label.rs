//! Naming a socket in a wait's label, so that a dump can look up its addresses.

use wakeline_core::wait::Wait;
use wakeline_reactor::{Pollable, backend};

use super::{RawSocket, Socket};

/// The subject for the labels of `socket`.
pub(super) fn number<T: Pollable>(socket: &RawSocket<T>) -> u64 {
    #[cfg(unix)]
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&socket.as_fd()) as u64;
    #[cfg(windows)]
    let descriptor = std::os::windows::io::AsRawSocket::as_raw_socket(&socket.as_socket());
    let endpoint = socket.endpoint();
    endpoint.map_or(descriptor, |it| backend::FIRST_SUBJECT + it.id())
}

impl<T> Socket<T> {
    /// `kind`, naming this socket.
    #[inline]
    pub fn label(&self, kind: Wait) -> Wait {
        kind.about(self.number)
    }
}
