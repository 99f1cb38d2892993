//! Taking await traces: asking tasks for a traced poll, and turning its stacks into frames.

#[allow(unsafe_code)]
mod fingerprint;
mod frame;
mod recorder;
mod session;
mod stack;

pub use frame::Frame;
pub(crate) use recorder::Leaf;
pub(crate) use session::Session;
