//! The simulation, through the ordinary socket types.

mod conformance;
mod faults;
mod hosts;
mod replay;
mod support;
