//! The tests that need thousands of descriptors and the machine to themselves.

use anyhow::Result;
use xshell::cmd;

use super::test_all::everything;
use crate::workspace::{Workspace, run_some_tests};

/// Runs its arguments with as many descriptors as the user may have.
const WITH_ALL_DESCRIPTORS: &str = r#"ulimit -n "$(ulimit -Hn)" && exec "$@""#;

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let everything = everything(workspace);
    run_some_tests(cmd!(
        workspace.sh,
        "sh -c {WITH_ALL_DESCRIPTORS} sh cargo test --release {everything...} --no-fail-fast
            -- load::load_ the_default_time_limits --ignored --test-threads=1 --nocapture"
    ))
}
