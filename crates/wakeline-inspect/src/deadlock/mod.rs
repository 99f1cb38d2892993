//! Finding probable deadlocks.
//!
//! 1. `waits` builds a graph of who waits for whom, from labels and records. That polls nothing.
//! 2. `graph` finds the cycles in it that no release from outside can break.
//! 3. `search` keeps those that stand unchanged for the threshold.
//! 4. `cycle` traces their tasks, to rule out the look-alikes and to get the lines.

mod cycle;
mod detector;
mod graph;
mod search;
mod waits;

pub use detector::Detector;
pub use search::DeadlockSearch;
