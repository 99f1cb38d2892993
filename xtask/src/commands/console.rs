//! Checks `wakeline-console`, or measures what it costs.

use anyhow::Result;
use xshell::cmd;

use crate::workspace::{CONSOLE, Workspace};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Measure what the console costs a program, idle and attached
    #[arg(long)]
    cost: bool,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let cargo = |subcommand: &str| cmd!(workspace.sh, "cargo {subcommand} --package {CONSOLE}");
    if args.cost {
        cargo("build")
            .args(["--release", "--bins", "--example=cost"])
            .run()?;
        return Ok(cargo("run").args(["--release", "--example=cost"]).run()?);
    }
    // As `cargo install` builds it, without the features that dev-dependencies turn on.
    cargo("check").run()?;
    cargo("test")
        .args(["--no-fail-fast", "--", "--include-ignored"])
        .run()?;
    Ok(cargo("clippy")
        .args(["--all-targets", "--", "-Dwarnings"])
        .run()?)
}
