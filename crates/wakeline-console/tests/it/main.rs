//! The console and the endpoint together, as separate processes.

mod commands;
mod endpoint;
mod program;
mod terminal;
mod view;
