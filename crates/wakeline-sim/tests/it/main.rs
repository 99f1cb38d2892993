//! The simulation, through the ordinary socket types.

mod chaos;
mod conformance;
#[cfg(unix)]
mod disk;
mod faults;
mod hosts;
mod replay;
mod support;
