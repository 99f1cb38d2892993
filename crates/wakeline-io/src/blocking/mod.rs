//! Calls that can only block, moved to the reactor's pool.

mod job;
mod reader;
mod writer;

pub(crate) use job::{Job, unblock};
pub(crate) use reader::Reader;
pub(crate) use writer::Writer;

/// The most that one read or write moves through the pool, and so the most that is buffered.
pub(crate) const MAX_TRANSFER: usize = 2 * 1024 * 1024;
