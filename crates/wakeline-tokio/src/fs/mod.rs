//! Files and directories. All but [`File`] and its options are the I/O layer's own items.

mod file;
mod open_options;
mod times;

pub use file::File;
pub use open_options::OpenOptions;
pub use times::FileTimes;
#[cfg(unix)]
pub use wakeline_io::fs::symlink;
pub use wakeline_io::fs::{
    DirBuilder, DirEntry, ReadDir, canonicalize, copy, create_dir, create_dir_all, hard_link,
    metadata, read, read_dir, read_link, read_to_string, remove_dir, remove_dir_all, remove_file,
    rename, set_permissions, symlink_metadata, try_exists, write,
};
#[cfg(windows)]
pub use wakeline_io::fs::{symlink_dir, symlink_file};
