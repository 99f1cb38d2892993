//! A `File` that is a pipe or a socket, on Unix.

use std::fs::File;
use std::io;
use std::net::Shutdown;
use std::os::unix::fs::FileTypeExt;
#[cfg(target_os = "linux")]
use std::{
    sync::Arc,
    task::{Context, Poll},
};

use rustix::fs::{OFlags, fcntl_getfl};
#[cfg(target_os = "linux")]
use wakeline_reactor::{Direction, Source};

/// Waits on the reactor until there is something to read, before a read goes to the pool. An
/// abandoned wait then holds no thread, takes no bytes and does not keep the file open.
#[cfg(target_os = "linux")]
#[derive(Debug, Default)]
pub(super) struct Readable(Option<Source<Arc<File>>>);

#[cfg(target_os = "linux")]
impl Readable {
    pub(super) fn poll(&mut self, cx: &mut Context<'_>, file: &Arc<File>) -> Poll<()> {
        // The file's owner can change its mode at any time.
        if !read_waits_for_input(file) {
            return Poll::Ready(());
        }
        let source = self.0.get_or_insert_with(|| Source::new(file.clone()));
        let label = wakeline_core::wait::Wait::DESCRIPTOR_READ;
        let probe = |file: &Arc<File>| crate::io::unix::probe(file, Direction::Read);
        // If the reactor refuses the descriptor, the pool does the waiting.
        source.poll_io(cx, Direction::Read, label, probe).map(drop)
    }
}

/// Whether a read returns only once the file is readable. A terminal's may time out, as may a
/// socket's, and a non-blocking one fails at once.
#[cfg(target_os = "linux")]
fn read_waits_for_input(file: &File) -> bool {
    let refuses = OFlags::WRONLY | OFlags::NONBLOCK;
    if !fcntl_getfl(file).is_ok_and(|flags| !flags.intersects(refuses)) {
        return false;
    }
    match socket2::SockRef::from(file).read_timeout() {
        Ok(timeout) => timeout.is_none(),
        Err(_) => file.metadata().is_ok_and(|it| it.file_type().is_fifo()),
    }
}

/// Lets the reader at the other end see the end of its input. Returns the file that has to take
/// `file`'s place, if that is the only way.
pub(super) fn end_writes(file: &File) -> io::Result<Option<File>> {
    let of = file.metadata()?.file_type();
    if of.is_socket() {
        // It fails only if there is no peer left to tell.
        let _ = socket2::SockRef::from(file).shutdown(Shutdown::Write);
    } else if of.is_fifo() && fcntl_getfl(file)?.contains(OFlags::WRONLY) {
        return File::open("/dev/null").map(Some);
    }
    Ok(None)
}
