//! The commands that check, measure and package wakeline.

fn main() {}
