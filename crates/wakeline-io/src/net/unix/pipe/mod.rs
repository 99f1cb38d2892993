//! Anonymous pipes and FIFOs.
//!
//! ```
//! use wakeline_io::io::{AsyncReadExt, AsyncWriteExt};
//! use wakeline_io::net::unix::pipe;
//!
//! # futures::executor::block_on(async {
//! let (mut sender, mut receiver) = pipe::pipe()?;
//! sender.write_all(b"hello").await?;
//! drop(sender);
//!
//! let mut text = String::new();
//! receiver.read_to_string(&mut text).await?;
//! assert_eq!(text, "hello");
//! # std::io::Result::Ok(()) }).unwrap();
//! ```

mod receiver;
mod sender;

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::OFlags;
use wakeline_reactor::Direction;

use crate::error::during;
pub use receiver::Receiver;
pub use sender::Sender;

/// Creates an anonymous pipe.
pub fn pipe() -> io::Result<(Sender, Receiver)> {
    let (reader, writer) = io::pipe()?;
    let sender = Sender::from_owned_fd(writer.into())?;
    Ok((sender, Receiver::from_owned_fd(reader.into())?))
}

/// Opens the ends of a FIFO. Opening never waits for the other end.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    read_write: bool,
    unchecked: bool,
}

impl OpenOptions {
    /// Options that open one direction, and check that the file is a FIFO.
    pub fn new() -> OpenOptions {
        OpenOptions::default()
    }

    /// Opens both directions. A sender then needs no receiver yet, and a receiver never sees the
    /// end of the input, so it can serve one sender after another.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    pub fn read_write(&mut self, value: bool) -> &mut Self {
        self.read_write = value;
        self
    }

    /// Skips the check that the file is a FIFO.
    pub fn unchecked(&mut self, value: bool) -> &mut Self {
        self.unchecked = value;
        self
    }

    /// Opens the reading end. Its first read waits for a sender.
    pub fn open_receiver<P: AsRef<Path>>(&self, path: P) -> io::Result<Receiver> {
        Receiver::from_file_unchecked(self.open(path.as_ref(), Direction::Read)?)
    }

    /// Opens the writing end. With no receiver it fails, with `ENXIO` as the error's source.
    pub fn open_sender<P: AsRef<Path>>(&self, path: P) -> io::Result<Sender> {
        Sender::from_file_unchecked(self.open(path.as_ref(), Direction::Write)?)
    }

    fn open(&self, path: &Path, end: Direction) -> io::Result<File> {
        let open = || {
            let file = File::options()
                .read(self.read_write || end == Direction::Read)
                .write(self.read_write || end == Direction::Write)
                .custom_flags(libc::O_NONBLOCK)
                .open(path)?;
            if !self.unchecked {
                check_is_pipe(&file)?;
            }
            Ok(file)
        };
        open().map_err(|error| during(format_args!("open {path:?}"), error))
    }
}

fn check_is_pipe(file: &File) -> io::Result<()> {
    match file.metadata()?.file_type().is_fifo() {
        true => Ok(()),
        false => Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "the file is not a pipe",
        )),
    }
}

/// Makes `fd` non-blocking, once it has turned out to be that end of a pipe.
fn prepare(fd: OwnedFd, end: Direction) -> io::Result<File> {
    let file = File::from(fd);
    check_is_pipe(&file)?;
    let (other_end, why) = match end {
        Direction::Read => (OFlags::WRONLY, "the pipe is not open for reading"),
        Direction::Write => (OFlags::RDONLY, "the pipe is not open for writing"),
    };
    if rustix::fs::fcntl_getfl(&file)? & OFlags::RWMODE == other_end {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    set_nonblocking(file, true)
}

fn set_nonblocking(file: File, on: bool) -> io::Result<File> {
    rustix::io::ioctl_fionbio(&file, on)?;
    Ok(file)
}
