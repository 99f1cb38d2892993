//! `cargo xtask <command>`. `docs/testing.md` says what each command proves.

#![forbid(unsafe_code)]

mod api;
mod commands;
mod layers;
mod scratch;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

use commands::{
    api_diff, bench, console, cross_check, drop_in, interop, load, loom, package_check, platforms,
    sanitize, semver, sim, soak, test_all,
};
use workspace::Workspace;

/// Checks, measures and packages wakeline.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Check the format, the lints, the tests and the examples
    TestAll(test_all::Args),
    /// Run the loom models
    Loom,
    /// Run the tests of unsafe code under sanitizers (needs nightly)
    Sanitize(sanitize::Args),
    /// Run tokio libraries in a simulation, and replay 1,000 seeds of the ledger example
    Sim(sim::Args),
    /// Run a seeded mix of work, and check that nothing is lost or leaked
    Soak(soak::Args),
    /// Measure wakeline beside other runtimes
    #[command(disable_help_flag = true)]
    Bench(bench::Args),
    /// Test against nginx, httpbin, tinyproxy, microsocks and PostgreSQL
    Interop,
    /// Test unmodified tokio libraries on the drop-in
    DropIn(drop_in::Args),
    /// Check the program wakeline-console, or measure its cost
    Console(console::Args),
    /// Run the tests that hold thousands of connections
    Load,
    /// Package the crates, and run programs built from them outside the checkout
    PackageCheck,
    /// Type-check for Windows, macOS and wasm32
    CrossCheck(cross_check::Args),
    /// Run the tests for Windows under Wine, and for aarch64 Linux under qemu
    Platforms(platforms::Args),
    /// Check that the release's examples and its manual's programs still work
    Semver(semver::Args),
    /// Check that the drop-in has all of tokio's stable API
    ApiDiff(api_diff::Args),
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> anyhow::Result<()> {
    let workspace = &Workspace::load()?;
    match command {
        Command::TestAll(args) => test_all::run(workspace, &args),
        Command::Loom => loom::run(workspace),
        Command::Sanitize(args) => sanitize::run(workspace, &args),
        Command::Sim(args) => sim::run(workspace, &args),
        Command::Soak(args) => soak::run(workspace, &args),
        Command::Bench(args) => bench::run(workspace, args),
        Command::Interop => interop::run(workspace),
        Command::DropIn(args) => drop_in::run(workspace, &args),
        Command::Console(args) => console::run(workspace, &args),
        Command::Load => load::run(workspace),
        Command::PackageCheck => package_check::run(workspace),
        Command::CrossCheck(args) => cross_check::run(workspace, &args),
        Command::Platforms(args) => platforms::run(workspace, &args),
        Command::Semver(args) => semver::run(workspace, &args),
        Command::ApiDiff(args) => api_diff::run(workspace, &args),
    }
}
