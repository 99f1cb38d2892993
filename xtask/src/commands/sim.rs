//! The checks of the simulation that are too slow to build or run for `test-all`.

use anyhow::{Result, ensure};
use xshell::cmd;

use super::bench::ALL_PEERS;
use super::drop_in::LIBRARIES;
use crate::workspace::{Workspace, run_some_tests};

const SEEDS: usize = 1_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Measure it beside turmoil instead
    #[arg(long)]
    bench: bool,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let (sh, target) = (&workspace.sh, workspace.side_target_dir("drop-in"));
    // It would replace the range of seeds with one seed.
    let _every_seed = sh.push_env("WAKELINE_SEED", "");
    if args.bench {
        return Ok(cmd!(
            sh,
            "cargo run --release -p sim-bench --features {ALL_PEERS}"
        )
        .run()?);
    }
    // No other command turns that feature on.
    run_some_tests(cmd!(
        sh,
        "cargo test -p wakeline-sim --features override-libc --test it"
    ))?;
    let package = [
        format!("--manifest-path={LIBRARIES}/Cargo.toml"),
        "--package=sim-libraries".into(),
    ];
    let package = &package;
    cmd!(sh, "cargo fmt --check {package...}").run()?;
    run_some_tests(cmd!(sh, "cargo test {package...} --target-dir {target}"))?;

    let seeds = format!("--seeds={SEEDS}");
    let ledger = || {
        cmd!(
            sh,
            "cargo run --quiet -p example-ledger --example ledger -- --fixed {seeds}"
        )
    };
    ledger().run()?;
    let digests = || ledger().arg("--digests").read();
    let (first, second) = (digests()?, digests()?);
    ensure!(
        first.lines().count() == SEEDS,
        "the ledger did not print a digest per seed"
    );
    ensure!(
        first == second,
        "two processes of the ledger saw different histories"
    );
    eprintln!("{SEEDS} seeds of the ledger replayed in a second process");
    Ok(())
}
