//! How to create a directory.

use std::path::Path;
use std::{fs, io};

use super::disk::{self, Access};
use crate::blocking::unblock_change;

/// How to create a directory. The options are those of [`std::fs::DirBuilder`].
#[derive(Debug, Default)]
pub struct DirBuilder {
    recursive: bool,
    #[cfg(unix)]
    mode: Option<u32>,
}

impl DirBuilder {
    /// A builder that creates one directory with the default permissions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also creates missing parents, and accepts a directory that exists.
    pub fn recursive(&mut self, recursive: bool) -> &mut Self {
        self.recursive = recursive;
        self
    }

    /// Sets the permissions of new directories, before the umask. The default is `0o777`.
    #[cfg(unix)]
    pub fn mode(&mut self, mode: u32) -> &mut Self {
        self.mode = Some(mode);
        self
    }

    /// Creates the directory. Once polled, this runs to its end even if it is dropped.
    pub async fn create(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        builder.recursive(self.recursive);
        #[cfg(unix)]
        if let Some(mode) = self.mode {
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, mode);
        }
        let access = if self.recursive {
            Access::Write
        } else {
            Access::Create
        };
        let path = path.as_ref().to_owned();
        unblock_change(move || disk::at(&path, access, |it| builder.create(it))).await
    }
}
