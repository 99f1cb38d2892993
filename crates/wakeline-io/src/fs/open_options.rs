//! How to open a file.

#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
#[cfg(windows)]
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::{fs, io};

use super::File;
use crate::blocking::unblock;

/// How to open a [`File`]. The options are those of [`std::fs::OpenOptions`].
#[derive(Clone, Debug)]
pub struct OpenOptions(fs::OpenOptions);

macro_rules! setters {
    ($($(#[$doc:meta])* fn $name:ident($value:ident: $type:ty);)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $value: $type) -> &mut OpenOptions {
            self.0.$name($value);
            self
        }
    )*};
}

impl OpenOptions {
    /// Options with everything off.
    pub fn new() -> OpenOptions {
        OpenOptions(fs::OpenOptions::new())
    }

    setters! {
        /// Allows reading.
        fn read(read: bool);
        /// Allows writing.
        fn write(write: bool);
        /// Makes every write go to the end of the file.
        fn append(append: bool);
        /// Cuts an existing file to nothing.
        fn truncate(truncate: bool);
        /// Creates the file if it is missing.
        fn create(create: bool);
        /// Creates the file, and fails if it exists.
        fn create_new(create_new: bool);
        /// Sets the permissions of a new file, before the umask. The default is `0o666`.
        #[cfg(unix)]
        fn mode(mode: u32);
        /// Adds flags for `open(2)`.
        #[cfg(unix)]
        fn custom_flags(flags: i32);
        /// Sets `CreateFile`'s `dwDesiredAccess`.
        #[cfg(windows)]
        fn access_mode(access: u32);
        /// Sets `CreateFile`'s `dwShareMode`.
        #[cfg(windows)]
        fn share_mode(share: u32);
        /// Adds flags to `CreateFile`'s `dwFlagsAndAttributes`.
        #[cfg(windows)]
        fn custom_flags(flags: u32);
        /// Adds attributes to `CreateFile`'s `dwFlagsAndAttributes`.
        #[cfg(windows)]
        fn attributes(attributes: u32);
        /// Adds security flags to `CreateFile`'s `dwFlagsAndAttributes`.
        #[cfg(windows)]
        fn security_qos_flags(flags: u32);
    }

    /// Opens the file at `path`.
    ///
    /// If the future is dropped the file may still be created, and is then closed.
    pub async fn open(&self, path: impl AsRef<Path>) -> io::Result<File> {
        let (options, path) = (self.0.clone(), path.as_ref().to_owned());
        unblock(move || options.open(path))
            .await
            .map(File::from_std)
    }
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl From<fs::OpenOptions> for OpenOptions {
    fn from(options: fs::OpenOptions) -> Self {
        OpenOptions(options)
    }
}
