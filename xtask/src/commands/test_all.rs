//! The checks that need only Rust and a C compiler.
//!
//! Cargo builds a dependency again for each set of features that it is asked for. So the steps that
//! generate code all ask for one set, and the demo and the soak are run from that same build.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use cargo_metadata::camino::Utf8PathBuf;
use clap::builder::PossibleValuesParser;
use xshell::cmd;

use super::{bench, loom};
use crate::layers;
use crate::scratch::Scratch;
use crate::workspace::{CONSOLE, TLS_RING, Workspace, features, select};

type Step = fn(&Workspace) -> Result<()>;

const STEPS: &[(&str, Step)] = &[
    ("layers", layers::check),
    ("fmt", format),
    ("build", |workspace| build(workspace).map(drop)),
    ("test", test),
    ("demo", demo),
    ("soak", soak),
    ("clippy", clippy),
    ("no-std", no_std),
    ("alone", alone),
    ("doc", doc),
    ("loom", loom::run),
];

/// These run only when they are named. Each builds the libraries anew, in another configuration.
const ON_REQUEST: [&str; 3] = ["alone", "doc", "loom"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only these steps. Without any, all but alone, doc and loom run
    #[arg(value_parser = PossibleValuesParser::new(STEPS.iter().map(|(name, _)| name)))]
    steps: Vec<String>,
    /// Go on after a step fails
    #[arg(long)]
    keep_going: bool,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let wanted = |name| {
        let by_default = args.steps.is_empty() && !ON_REQUEST.contains(&name);
        by_default || args.steps.iter().any(|step| step == name)
    };
    let (start, mut summary, mut failed) = (Instant::now(), String::new(), Vec::new());
    for &(name, step) in STEPS.iter().filter(|(name, _)| wanted(name)) {
        eprintln!("\n== {name}");
        let step_start = Instant::now();
        let outcome = step(workspace);
        let seconds = step_start.elapsed().as_secs_f64();
        let verdict = if outcome.is_ok() { "ok" } else { "FAILED" };
        summary += &format!("{name:<8}{seconds:>7.1} s  {verdict}\n");
        if let Err(error) = outcome {
            eprintln!("error: {error:#}");
            failed.push(name);
            if !args.keep_going {
                break;
            }
        }
    }
    let seconds = start.elapsed().as_secs_f64();
    eprintln!("\n{summary}{:<8}{seconds:>7.1} s", "total");
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}

/// Cargo's arguments for every member with every feature, but for what is slow to build.
pub(super) fn everything(workspace: &Workspace) -> [String; 3] {
    // The drop-in turns on its own features: `tokio/full` would reach the real tokio as well.
    let members = workspace.members().filter(|member| member.name != "tokio");
    let features = features(members, &[bench::ALL_PEERS, TLS_RING]);
    [
        "--workspace".to_owned(),
        format!("--exclude={CONSOLE}"),
        features,
    ]
}

fn format(workspace: &Workspace) -> Result<()> {
    Ok(cmd!(workspace.sh, "cargo fmt --all --check").run()?)
}

/// Builds the tests, the examples and the soak, and returns the programs that are not tests.
fn build(workspace: &Workspace) -> Result<Vec<(String, Utf8PathBuf)>> {
    let everything = everything(workspace);
    let messages = cmd!(
        workspace.sh,
        "cargo build {everything...} --tests --examples --bin wakeline-soak
            --message-format=json-render-diagnostics"
    )
    .read()?;
    let mut programs = Vec::new();
    for message in Message::parse_stream(messages.as_bytes()) {
        if let Message::CompilerArtifact(artifact) = message?
            && !artifact.profile.test
        {
            programs.extend(artifact.executable.map(|path| (artifact.target.name, path)));
        }
    }
    Ok(programs)
}

fn program(workspace: &Workspace, wanted: &str) -> Result<Utf8PathBuf> {
    let found = build(workspace)?
        .into_iter()
        .find(|(name, _)| name == wanted);
    Ok(found.with_context(|| format!("{wanted} was not built"))?.1)
}

/// Includes the doc tests, and with them every Rust block of the manual.
fn test(workspace: &Workspace) -> Result<()> {
    let everything = everything(workspace);
    Ok(cmd!(
        workspace.sh,
        "cargo test {everything...} --no-fail-fast -- --quiet"
    )
    .run()?)
}

fn demo(workspace: &Workspace) -> Result<()> {
    let demo = program(workspace, "demo")?;
    Ok(cmd!(workspace.sh, "{demo}").run()?)
}

fn soak(workspace: &Workspace) -> Result<()> {
    let soak = program(workspace, "wakeline-soak")?;
    Ok(cmd!(workspace.sh, "{soak} --seconds 3 --seed 1").run()?)
}

fn clippy(workspace: &Workspace) -> Result<()> {
    let everything = everything(workspace);
    Ok(cmd!(
        workspace.sh,
        "cargo clippy {everything...} --all-targets -- -D warnings"
    )
    .run()?)
}

/// A crate that forgets to ask for a feature still builds beside one that asks for it.
fn alone(workspace: &Workspace) -> Result<()> {
    for package in workspace.members().filter(|member| member.name != CONSOLE) {
        let manifest = &package.manifest_path;
        let clippy = |flag: Option<&str>| {
            cmd!(
                workspace.sh,
                "cargo clippy --manifest-path {manifest} {flag...} -- -D warnings"
            )
            .run()
        };
        clippy(None)?;
        let defaults = package.features.get("default");
        if defaults.is_some_and(|features| !features.is_empty()) {
            clippy(Some("--no-default-features"))?;
        }
    }
    Ok(())
}

/// Needs no bare-metal target: a second panic handler is an error if anything links `std`.
fn no_std(workspace: &Workspace) -> Result<()> {
    let source = include_str!("../../programs/no_std.rs");
    let core = workspace.root().join("crates/wakeline-core");
    let tables =
        format!("[dependencies]\nwakeline-core = {{ path = {core:?}, default-features = false }}");
    let scratch = Scratch::new(workspace, "lib.rs", source, &tables)?;
    Ok(scratch.cargo("check").run()?)
}

fn doc(workspace: &Workspace) -> Result<()> {
    let packages = select(workspace.libraries());
    let features = features(workspace.libraries(), &[TLS_RING]);
    let command = cmd!(workspace.sh, "cargo doc {packages...} {features} --no-deps");
    command.env("RUSTDOCFLAGS", "-D warnings").run()?;
    let manifest = &workspace.drop_in().manifest_path;
    let command = cmd!(
        workspace.sh,
        "cargo doc --manifest-path {manifest} --all-features --no-deps"
    );
    Ok(command.env("RUSTDOCFLAGS", "-D warnings").run()?)
}
