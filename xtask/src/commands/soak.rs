//! The soak test, optimised.

use anyhow::Result;
use xshell::cmd;

use crate::workspace::Workspace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How long to run
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// Chooses the mix of work
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let (seconds, seed) = (args.seconds.to_string(), args.seed.to_string());
    let command = cmd!(
        workspace.sh,
        "cargo run --release -p wakeline-soak -- --seconds {seconds} --seed {seed}"
    );
    Ok(command.run()?)
}
