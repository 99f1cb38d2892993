//! The endpoint that wakeline-console connects to.
//!
//! One thread accepts, and each client gets a thread of its own. Those hold no lock of the
//! runtime's while they read or write, so a client can hold up only itself.

mod connection;
mod listener;
mod registry;
mod reply;
pub mod wire;

pub use listener::listen;
pub use registry::{Registration, register};
