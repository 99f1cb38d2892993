//! Unmodified tokio libraries and programs, on the drop-in.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::cmd;

use crate::scratch::Scratch;
use crate::workspace::{Workspace, directory, run_some_tests};

pub(super) const LIBRARIES: &str = "crates/wakeline-tokio/libraries";
pub(super) const EXAMPLE: &str = "examples/drop-in";
pub(super) const NO_DEBUG_INFO: &str = "--config=profile.dev.debug=false";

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
    test_unstable_api(workspace)?;
    check_each_feature(workspace)?;
    run_without_io(workspace)?;
    check_oldest_dependencies(workspace)?;
    port_by_git_url(workspace)
}

fn test_unstable_api(workspace: &Workspace) -> Result<()> {
    let (folder, target) = (
        directory(workspace.drop_in()),
        workspace.side_target_dir("unstable"),
    );
    let _inside = workspace.sh.push_dir(folder);
    let test = cmd!(
        workspace.sh,
        "cargo test --test it unstable --target-dir {target}"
    );
    run_some_tests(test.env("RUSTFLAGS", "--cfg tokio_unstable"))
}

/// The tests turn every feature on, so they would not notice one that leans on another.
fn check_each_feature(workspace: &Workspace) -> Result<()> {
    let (manifest, target) = (
        &workspace.drop_in().manifest_path,
        workspace.side_target_dir("unstable"),
    );
    let alone = "fs io-std io-util macros net process signal sync time taskdump tracing";
    let sets = alone.split(' ').chain([""]);
    for features in sets.flat_map(|feature| [feature.to_owned(), format!("rt,{feature}")]) {
        let clippy = cmd!(
            workspace.sh,
            "cargo clippy --quiet --manifest-path {manifest} --features={features}
                --target-dir {target} -- -D warnings"
        );
        clippy.env("RUSTFLAGS", "--cfg tokio_unstable").run()?;
    }
    Ok(())
}

/// With no feature that has I/O, the reactor waits in another way.
fn run_without_io(workspace: &Workspace) -> Result<()> {
    let path = directory(workspace.drop_in());
    let features = ["io-util", "macros", "rt-multi-thread", "sync", "time"];
    let tables = format!("[dependencies]\ntokio = {{ path = {path:?}, features = {features:?} }}");
    let source = include_str!("../../programs/without_io.rs");
    let scratch = Scratch::new(workspace, "main.rs", source, &tables)?;
    let tree = scratch.cargo_without_building("tree").arg("--prefix=none");
    let tree = tree.read()?;
    for heavy in ["backtrace ", "mio ", "rustix ", "socket2 "] {
        let is_built = tree.lines().any(|line| line.starts_with(heavy));
        ensure!(!is_built, "{heavy}is built for the features {features:?}");
    }
    let target = workspace.side_target_dir("drop-in");
    Ok(scratch.cargo_in("run", &target).run()?)
}

/// A patch does not fit a lockfile that is older than our floors, so they are low, and have to hold.
fn check_oldest_dependencies(workspace: &Workspace) -> Result<()> {
    let path = directory(workspace.drop_in());
    let tables =
        format!("[dependencies]\ntokio = {{ path = {path:?}, features = ['full', 'test-util'] }}");
    let scratch = Scratch::new(workspace, "lib.rs", "", &tables)?;
    let target = workspace.side_target_dir("drop-in");
    let lock = scratch
        .cargo_without_building("generate-lockfile")
        .args(["--quiet", "-Zminimal-versions"]);
    // The option is unstable, and this lets a stable toolchain take it.
    lock.env("RUSTC_BOOTSTRAP", "1").run()?;
    Ok(scratch.cargo_in("check", &target).run()?)
}

/// Tests the package in `folder`, once cargo has confirmed that its `tokio` is ours.
pub(super) fn test(workspace: &Workspace, folder: impl AsRef<Path>, flags: &[&str]) -> Result<()> {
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
    let unpatched = without_patch(&sh.read_file(example.join("Cargo.toml"))?)?;
    sh.copy_file(example.join("main.rs"), ".")?;
    sh.write_file("Cargo.toml", &unpatched)?;
    cmd!(sh, "cargo generate-lockfile").run()?;

    let version = workspace.drop_in().version.to_string();
    let url = format!("file://{}", workspace.root());
    sh.write_file("Cargo.toml", unpatched + &patch("git", &url))?;
    cmd!(sh, "cargo update tokio --precise {version}").run()?;
    test(workspace, copy.path(), &[NO_DEBUG_INFO])
}

pub(super) fn without_patch(manifest: &str) -> Result<String> {
    let split = manifest.split_once("[patch.crates-io]");
    Ok(split.context("the example has no patch")?.0.to_owned())
}

/// A manifest's table that takes the drop-in from a `path` or from `git`.
pub(super) fn patch(kind: &str, place: &str) -> String {
    format!("[patch.crates-io]\ntokio.{kind} = {place:?}\n")
}
