//! The tests against servers that we did not write. Each starts its own server, on loopback.

use anyhow::Result;
use xshell::cmd;

use super::test_all::everything;
use crate::workspace::{Workspace, run_some_tests};

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    // The `interop` tests of wakeline-http and wakeline-compat, from the build of `test-all`.
    let everything = everything(workspace);
    run_some_tests(cmd!(
        workspace.sh,
        "cargo test {everything...} --test interop --no-fail-fast -- --ignored"
    ))
}
