//! Naming a socket in a wait's label, so that a dump can look up its addresses.

use wakeline_core::wait::Wait;

use super::Socket;

impl<T> Socket<T> {
    /// `kind`, naming this socket.
    #[inline]
    pub fn label(&self, kind: Wait) -> Wait {
        kind.about(self.number)
    }
}
