//! How to open a file.

#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
#[cfg(windows)]
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::{fs, io};

use super::File;
use super::disk::{self, Access};
use crate::blocking::{unblock, unblock_change};

/// How to open a [`File`]. The options are those of [`std::fs::OpenOptions`].
#[derive(Clone, Debug)]
pub struct OpenOptions {
    std: fs::OpenOptions,
    // The options that allow a change, which `std` does not give back.
    write: bool,
    append: bool,
    truncate: bool,
    create: bool,
    create_new: bool,
    /// They came from `std`, so any of them may be on.
    is_opaque: bool,
}

impl OpenOptions {
    /// Options with everything off.
    pub fn new() -> OpenOptions {
        OpenOptions {
            is_opaque: false,
            ..fs::OpenOptions::new().into()
        }
    }

    /// Allows reading.
    pub fn read(&mut self, read: bool) -> &mut OpenOptions {
        self.std.read(read);
        self
    }

    /// Allows writing.
    pub fn write(&mut self, write: bool) -> &mut OpenOptions {
        self.std.write(write);
        self.write = write;
        self
    }

    /// Makes every write go to the end of the file.
    pub fn append(&mut self, append: bool) -> &mut OpenOptions {
        self.std.append(append);
        self.append = append;
        self
    }

    /// Cuts an existing file to nothing.
    pub fn truncate(&mut self, truncate: bool) -> &mut OpenOptions {
        self.std.truncate(truncate);
        self.truncate = truncate;
        self
    }

    /// Creates the file if it is missing.
    pub fn create(&mut self, create: bool) -> &mut OpenOptions {
        self.std.create(create);
        self.create = create;
        self
    }

    /// Creates the file, and fails if it exists.
    pub fn create_new(&mut self, create_new: bool) -> &mut OpenOptions {
        self.std.create_new(create_new);
        self.create_new = create_new;
        self
    }

    /// Sets the permissions of a new file, before the umask. The default is `0o666`.
    #[cfg(unix)]
    pub fn mode(&mut self, mode: u32) -> &mut OpenOptions {
        self.std.mode(mode);
        self
    }

    /// Adds flags for `open(2)`.
    #[cfg(unix)]
    pub fn custom_flags(&mut self, flags: i32) -> &mut OpenOptions {
        self.std.custom_flags(flags);
        self
    }

    /// Sets `CreateFile`'s `dwDesiredAccess`.
    #[cfg(windows)]
    pub fn access_mode(&mut self, access: u32) -> &mut OpenOptions {
        self.std.access_mode(access);
        self
    }

    /// Sets `CreateFile`'s `dwShareMode`.
    #[cfg(windows)]
    pub fn share_mode(&mut self, share: u32) -> &mut OpenOptions {
        self.std.share_mode(share);
        self
    }

    /// Adds flags to `CreateFile`'s `dwFlagsAndAttributes`.
    #[cfg(windows)]
    pub fn custom_flags(&mut self, flags: u32) -> &mut OpenOptions {
        self.std.custom_flags(flags);
        self
    }

    /// Adds attributes to `CreateFile`'s `dwFlagsAndAttributes`.
    #[cfg(windows)]
    pub fn attributes(&mut self, attributes: u32) -> &mut OpenOptions {
        self.std.attributes(attributes);
        self
    }

    /// Adds security flags to `CreateFile`'s `dwFlagsAndAttributes`.
    #[cfg(windows)]
    pub fn security_qos_flags(&mut self, flags: u32) -> &mut OpenOptions {
        self.std.security_qos_flags(flags);
        self
    }

    /// Opens the file at `path`.
    ///
    /// If the future is dropped the file may still be created, and is then closed.
    pub async fn open(&self, path: impl AsRef<Path>) -> io::Result<File> {
        let options = self.std.clone();
        let path = path.as_ref().to_owned();
        let access = if self.create_new {
            Access::Create
        } else if self.write || self.append || self.is_opaque {
            Access::Write
        } else {
            Access::Read
        };
        let open = move || disk::at(&path, access, |it| options.open(it)).map(File::classified);
        if self.truncate || self.create || self.create_new {
            unblock_change(open).await
        } else {
            unblock(open).await
        }
    }
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl From<fs::OpenOptions> for OpenOptions {
    fn from(options: fs::OpenOptions) -> Self {
        OpenOptions {
            std: options,
            is_opaque: true,
            write: false,
            append: false,
            truncate: false,
            create: false,
            create_new: false,
        }
    }
}
