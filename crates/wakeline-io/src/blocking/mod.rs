//! Calls that can only block, moved to the reactor's pool.

mod job;
mod patient;
mod reader;
mod writer;

#[cfg(feature = "fs")]
pub(crate) use job::unblock_change;
pub(crate) use job::{Job, unblock};
pub(crate) use patient::{Descriptor, Patient, is_ready};
pub(crate) use reader::Reader;
pub(crate) use writer::{Queue, Sink, Writer};

pub(crate) use crate::io::MAX_TRANSFER;
