//! Timers and HTTP requests overlap on one thread.

fn main() {}
