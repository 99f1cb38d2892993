//! The benchmarks.

use anyhow::Result;
use xshell::cmd;

use crate::workspace::Workspace;

/// The feature of wakeline-bench that adds the peers which are slow to build.
pub(super) const ALL_PEERS: &str = "all-peers";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// `--all-peers` builds every peer. The rest goes to wakeline-bench, whose `--help` lists it
    #[arg(allow_hyphen_values = true)]
    args: Vec<String>,
}

pub(crate) fn run(workspace: &Workspace, Args { args }: Args) -> Result<()> {
    // Picked out by hand, because clap stops looking for its own flags at the first passed-on one.
    let (ours, theirs): (Vec<_>, Vec<_>) = args.into_iter().partition(|arg| arg == "--all-peers");
    let features = ours.first().map(|_| format!("--features={ALL_PEERS}"));
    let command = cmd!(
        workspace.sh,
        "cargo run --release -p wakeline-bench {features...} -- {theirs...}"
    );
    Ok(command.run()?)
}
