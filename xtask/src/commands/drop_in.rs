//! Unmodified tokio libraries and programs, on the drop-in.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::workspace::{Workspace, run_some_tests};

const LIBRARIES: &str = "crates/wakeline-tokio/libraries";
const EXAMPLE: &str = "examples/drop-in";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only the HTTP and WebSocket libraries, in debug, and the example. It needs no server
    #[arg(long)]
    light: bool,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    for folder in [LIBRARIES, EXAMPLE] {
        cmd!(
            workspace.sh,
            "cargo fmt --check --manifest-path {folder}/Cargo.toml"
        )
        .run()?;
    }
    if args.light {
        test(workspace, LIBRARIES, &["--no-default-features"])?;
    } else {
        let redis = cmd!(workspace.sh, "redis-server --version").read();
        redis.context("the tests need Debian's redis-server and postgresql, or pass --light")?;
        test(workspace, LIBRARIES, &[])?;
        test(workspace, LIBRARIES, &["--release"])?;
    }
    port_by_git_url(workspace)
}

/// Tests the package in `folder`, once cargo has confirmed that its `tokio` is ours.
fn test(workspace: &Workspace, folder: impl AsRef<Path>, flags: &[&str]) -> Result<()> {
    let (sh, target) = (&workspace.sh, workspace.side_target_dir("drop-in"));
    let _inside = sh.push_dir(folder);
    let tokio = cmd!(sh, "cargo tree --invert tokio --depth 0").read()?;
    ensure!(
        tokio.starts_with("tokio v1.999."),
        "the patch was not used: cargo chose {tokio}"
    );
    run_some_tests(cmd!(
        sh,
        "cargo test {flags...} --target-dir {target} --no-fail-fast"
    ))
}

/// Follows the README's steps on a copy of the example, outside the checkout, that was locked to the
/// real tokio. The patch gets the commit at `HEAD`.
fn port_by_git_url(workspace: &Workspace) -> Result<()> {
    let (sh, example) = (&workspace.sh, workspace.root().join(EXAMPLE));
    let copy = sh.create_temp_dir()?;
    let _inside = sh.push_dir(copy.path());
    let manifest = sh.read_file(example.join("Cargo.toml"))?;
    let (unpatched, _) =
        (manifest.split_once("[patch.crates-io]")).context("the example has no patch")?;
    sh.copy_file(example.join("main.rs"), ".")?;
    sh.write_file("Cargo.toml", unpatched)?;
    cmd!(sh, "cargo generate-lockfile").run()?;

    let url = format!("file://{}", workspace.root());
    sh.write_file(
        "Cargo.toml",
        format!("{unpatched}[patch.crates-io]\ntokio.git = {url:?}\n"),
    )?;
    cmd!(sh, "cargo update tokio").run()?;
    test(
        workspace,
        copy.path(),
        &["--config=profile.dev.debug=false"],
    )
}
