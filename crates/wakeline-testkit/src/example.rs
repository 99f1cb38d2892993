//! Finds the binaries of examples.

use std::env;
use std::process::Command;

/// A command that runs the example `name`, with no proxy variables.
///
/// `cargo test` builds a package's examples beside its tests, unless one target is picked.
pub fn example(name: &str) -> Command {
    let test = env::current_exe().expect("the test binary has a path");
    let profile = test.ancestors().nth(2).expect("tests run from `deps`");
    let mut command = Command::new(profile.join("examples").join(name));
    for proxy in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        command.env_remove(proxy).env_remove(proxy.to_uppercase());
    }
    command
}
