//! The text of dumps and warnings. Whatever comes from the program or its peers is escaped.

mod dump;
mod frames;
mod task;
mod text;
mod warning;

pub(crate) use text::Place;
pub use text::short_path;
