//! Checks `wakeline-console`, which is a workspace of its own, or measures what it costs.

use anyhow::Result;
use xshell::cmd;

use crate::workspace::Workspace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Measure what the console costs a program, idle and attached
    #[arg(long)]
    cost: bool,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let sh = &workspace.sh;
    let _folder = sh.push_dir("crates/wakeline-console");
    let _target = sh.push_env("CARGO_TARGET_DIR", workspace.side_target_dir("console"));
    if args.cost {
        cmd!(sh, "cargo build --release --bins --example cost").run()?;
        return Ok(cmd!(sh, "cargo run --release --example cost").run()?);
    }
    cmd!(sh, "cargo fmt --check").run()?;
    // As `cargo install` builds it, without the features that dev-dependencies turn on.
    cmd!(sh, "cargo check").run()?;
    cmd!(sh, "cargo test --no-fail-fast -- --include-ignored").run()?;
    Ok(cmd!(sh, "cargo clippy --all-targets -- -D warnings").run()?)
}
