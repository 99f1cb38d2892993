//! The parts that several layers share.

#![cfg(not(wakeline_loom))]

mod slab;
mod threads;
