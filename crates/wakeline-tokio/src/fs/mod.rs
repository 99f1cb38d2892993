//! Files and directories. Each function is its namesake in [`std::fs`], with the same errors.
//!
//! The calls run on the blocking pool. On Linux, reads that the kernel can answer from its cache
//! are served in place. Dropping a future does not stop a call that has begun.
//!
//! ```
//! use tokio::fs;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
//! # let dir = tempfile::tempdir()?;
//! let draft = dir.path().join("state.new");
//! let state = dir.path().join("state");
//! fs::write(&draft, "epoch=2").await?;
//! fs::rename(&draft, &state).await?;
//! assert_eq!(fs::read_to_string(&state).await?, "epoch=2");
//! # Ok(()) }
//! ```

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
