//! Checks that the release's examples, and the programs in its manual, still work.
//!
//! The release is unpacked, and its manifest is pointed at today's crates. What is left of its
//! workspace is the examples and `wakeline-docs`, whose tests then run as they did.

use anyhow::{Context, Result, ensure};
use cargo_metadata::camino::Utf8PathBuf;
use xshell::cmd;

use super::drop_in;
use crate::workspace::{Workspace, directory, run_some_tests};

/// The commit of the latest release.
const RELEASE: &str = "8f3df9970ee94cb8c73d26a3f27872bbfc222816";

const MEMBERS: &str = r#"members = ["examples/*", "crates/wakeline-docs"]"#;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The released commit to check against
    #[arg(long, value_name = "COMMIT", default_value = RELEASE)]
    release: String,
    /// In a checkout without that commit, say so and succeed
    #[arg(long)]
    allow_missing_history: bool,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let sh = &workspace.sh;
    let revision = format!("{}^{{commit}}", args.release);
    let found = cmd!(
        sh,
        "git rev-parse --quiet --verify --end-of-options {revision}"
    );
    let Ok(commit) = found.ignore_stderr().read() else {
        let why = format!(
            "nothing was checked: git finds no commit {} here. It needs a clone with its history: \
             in a shallow one, run `git fetch --unshallow`",
            args.release
        );
        ensure!(args.allow_missing_history, why);
        eprintln!("SKIPPED semver: {why}");
        return Ok(());
    };
    let root = export(workspace, &commit)?;
    let manifest = root.join("Cargo.toml");
    sh.write_file(&manifest, redirect(workspace, &sh.read_file(&manifest)?))?;
    // The versions that the workspace is tested with.
    sh.copy_file("Cargo.lock", &root)?;
    // In the usual build directory, cargo would take the released examples for today's.
    let target = workspace.side_target_dir("semver");
    let test = cmd!(
        sh,
        "cargo test --manifest-path {manifest} --target-dir {target} --workspace --no-fail-fast
            -- --quiet"
    );
    run_some_tests(test).context("a program of the release no longer works")?;

    let example = root.join(drop_in::EXAMPLE);
    let unpatched = drop_in::without_patch(&sh.read_file(example.join("Cargo.toml"))?)?;
    let patch = drop_in::patch("path", directory(workspace.drop_in()).as_str());
    sh.write_file(example.join("Cargo.toml"), unpatched + &patch)?;
    drop_in::test(workspace, example, &[drop_in::NO_DEBUG_INFO])
}

/// Unpacks `commit` in the build directory.
fn export(workspace: &Workspace, commit: &str) -> Result<Utf8PathBuf> {
    let sh = &workspace.sh;
    let root = workspace.side_target_dir("semver").join("source");
    let archive = root.with_extension("tar");
    sh.remove_path(&root)?;
    sh.create_dir(&root)?;
    cmd!(sh, "git archive --output {archive} {commit}").run()?;
    cmd!(
        sh,
        "tar --extract --touch --file {archive} --directory {root}"
    )
    .run()?;
    sh.remove_path(archive)?;
    Ok(root)
}

/// The release's root manifest, with today's libraries in place of its own. One that is gone is left
/// out, so that nothing can build on the released copy.
fn redirect(workspace: &Workspace, manifest: &str) -> String {
    let redirect_line = |line: &str| {
        let Some((key, value)) = line.split_once(" = ") else {
            return Some(line.to_owned());
        };
        if key == "members" {
            return Some(MEMBERS.to_owned());
        }
        if !(value.contains("version = ") && value.contains("path = ")) {
            return Some(line.to_owned());
        }
        let path = directory(workspace.libraries().find(|it| it.name == key)?);
        let defaults = !value.contains("default-features = false");
        Some(format!(
            "{key} = {{ path = {path:?}, default-features = {defaults} }}"
        ))
    };
    Vec::from_iter(manifest.lines().filter_map(redirect_line)).join("\n")
}
