//! The wait in the kernel: epoll, kqueue or IOCP, through mio.
//!
//! A descriptor is registered together with a value, and each of its events hands that value back.
//! This crate knows no waker. The stable part is what wakeline-reactor re-exports.

#![cfg_attr(not(windows), forbid(unsafe_code))]

mod events;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod parking;
mod poller;
#[cfg_attr(target_os = "linux", path = "timerfd.rs")]
#[cfg_attr(not(target_os = "linux"), path = "timeout.rs")]
mod precise;
mod registration;
mod table;

pub use events::{Direction, Events};
#[cfg(windows)]
pub use mio::windows::NamedPipe;
pub use os::{Descriptor, Pollable, descriptor};
pub use poller::Poller;
pub use registration::Registration;
