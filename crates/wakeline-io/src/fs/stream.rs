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
pub(super) enum Readable {
    #[default]
    Unknown,
    Polled(Source<Arc<File>>),
    /// A read may return while the file is not readable, as a terminal's does on its timeout.
    Unpolled,
}

#[cfg(target_os = "linux")]
impl Readable {
    pub(super) fn poll(&mut self, cx: &mut Context<'_>, file: &Arc<File>) -> Poll<()> {
        if let Readable::Unknown = self {
            let of = file.metadata().map(|metadata| metadata.file_type());
            let refuses = OFlags::WRONLY | OFlags::NONBLOCK;
            let blocks = fcntl_getfl(file).is_ok_and(|flags| !flags.intersects(refuses));
            *self = match of {
                Ok(of) if blocks && (of.is_fifo() || of.is_socket()) => {
                    Readable::Polled(Source::new(file.clone()))
                }
                _ => Readable::Unpolled,
            };
        }
        let Readable::Polled(source) = self else {
            return Poll::Ready(());
        };
        let label = wakeline_core::wait::Wait::DESCRIPTOR_READ;
        let probe = |file: &Arc<File>| crate::io::unix::probe(file, Direction::Read);
        // If the reactor refuses the descriptor, the pool does the waiting.
        source.poll_io(cx, Direction::Read, label, probe).map(drop)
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
