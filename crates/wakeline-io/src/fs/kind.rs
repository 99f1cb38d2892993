//! What sort of file a handle leads to, which decides how its reads and writes are ordered.

use std::fs::File;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A regular file, a directory or a disk. Reads and writes share a position, and always end.
    Storage,
    /// A device such as an I²C bus, where a read may fetch the answer to the last write.
    #[cfg(unix)]
    Device,
    /// A pipe, a socket or a terminal. Either direction may wait for ever, apart from the other.
    Stream,
}

impl Kind {
    #[cfg(unix)]
    pub(super) fn of(file: &File) -> Kind {
        use std::io::IsTerminal;
        use std::os::unix::fs::FileTypeExt;

        match file.metadata().map(|metadata| metadata.file_type()) {
            Ok(of) if of.is_char_device() && !file.is_terminal() => Kind::Device,
            Ok(of) if !(of.is_file() || of.is_dir() || of.is_block_device()) => Kind::Stream,
            // Storage has the strictest order, so it is the safe guess.
            _ => Kind::Storage,
        }
    }

    #[cfg(windows)]
    #[allow(unsafe_code)]
    pub(super) fn of(file: &File) -> Kind {
        use std::os::windows::io::AsRawHandle;

        use windows_sys::Win32::Storage::FileSystem::{
            FILE_TYPE_CHAR, FILE_TYPE_PIPE, GetFileType,
        };

        // SAFETY: the handle is open for as long as `file` is borrowed.
        match unsafe { GetFileType(file.as_raw_handle()) } {
            FILE_TYPE_CHAR | FILE_TYPE_PIPE => Kind::Stream,
            _ => Kind::Storage,
        }
    }
}
