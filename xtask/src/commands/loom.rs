//! The loom models of every crate that depends on loom.

use anyhow::{Result, ensure};
use cargo_metadata::Package;
use xshell::cmd;

use crate::workspace::{Workspace, run_some_tests};

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    let uses_loom = |package: &&Package| package.dependencies.iter().any(|on| on.name == "loom");
    let packages: Vec<_> = workspace.members().filter(uses_loom).collect();
    ensure!(!packages.is_empty(), "no crate depends on loom");
    let target = workspace.side_target_dir("loom");
    for package in packages {
        let name = package.name.as_str();
        let command = cmd!(
            workspace.sh,
            "cargo test -p {name} --lib loom_models --target-dir {target}"
        );
        run_some_tests(command.env("RUSTFLAGS", "--cfg wakeline_loom"))?;
    }
    Ok(())
}
