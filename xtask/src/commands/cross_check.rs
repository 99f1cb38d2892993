//! Type-checks the libraries and the drop-in for platforms that we cannot run.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::workspace::{TLS_RING, Workspace, features, select};

/// Each target, with the only crates to check for it, or none to check them all.
const TARGETS: &[(&str, &[&str])] = &[
    ("x86_64-pc-windows-msvc", &[]),
    ("aarch64-apple-darwin", &[]),
    (
        "wasm32-unknown-unknown",
        &["wakeline-core", "wakeline-combinators", "wakeline-sync"],
    ),
];

/// The features with which tokio builds for wasm.
const WITHOUT_A_SYSTEM: &str = "io-util,macros,rt,sync,time";

/// Features that need the target's C compiler.
const NEED_C: &[&str] = &["tls", TLS_RING, "zstd"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Another compiler to use for a target whose standard library the usual one lacks
    #[arg(long, value_name = "PATH")]
    rustc: Vec<PathBuf>,
    /// Fail if any target is skipped
    #[arg(long)]
    no_skip: bool,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let mut compilers = vec![PathBuf::from("rustc")];
    for rustc in &args.rustc {
        compilers.push(std::path::absolute(rustc)?);
    }
    let (mut summary, mut skipped) = (String::new(), 0);
    for &(target, only) in TARGETS {
        if let Some(rustc) = compiler_for(workspace, &compilers, target)? {
            check(workspace, rustc, target, only)?;
            summary += &format!("checked {target}\n");
        } else {
            summary += &format!("SKIPPED {target}: try `rustup target add {target}`\n");
            skipped += 1;
        }
    }
    eprint!("\n{summary}");
    ensure!(!args.no_skip || skipped == 0, "{skipped} targets skipped");
    Ok(())
}

fn compiler_for<'a>(
    workspace: &Workspace,
    compilers: &'a [PathBuf],
    target: &str,
) -> Result<Option<&'a Path>> {
    for rustc in compilers {
        let std = sysroot(workspace, rustc)?.join("lib/rustlib").join(target);
        if std.exists() {
            return Ok(Some(rustc));
        }
    }
    Ok(None)
}

/// rustup puts its toolchain on the library path. Another install of the same version would load
/// the compiler from there, and take that for its own sysroot.
fn sysroot(workspace: &Workspace, rustc: &Path) -> Result<PathBuf> {
    let print = cmd!(workspace.sh, "{rustc} --print sysroot");
    Ok(print.env_remove("LD_LIBRARY_PATH").read()?.into())
}

fn check(workspace: &Workspace, rustc: &Path, target: &str, only: &[&str]) -> Result<()> {
    let packages = || {
        let libraries = workspace.libraries();
        libraries.filter(|package| only.is_empty() || only.contains(&package.name.as_str()))
    };
    // The short list has no operating system, and so none of the features that need one.
    let features = match only {
        [] => features(packages(), NEED_C),
        _ => "--features=wakeline-core/std".to_owned(),
    };
    let libraries = [select(packages()), vec![features]].concat();
    // By itself, since `tokio/full` would reach the real tokio as well.
    let drop_in = |features| {
        let manifest = format!("--manifest-path={}", workspace.drop_in().manifest_path);
        vec![manifest, format!("--features={features}")]
    };
    let mut selections = vec![libraries, drop_in(WITHOUT_A_SYSTEM)];
    if only.is_empty() {
        selections.push(drop_in("full,test-util"));
    }
    let target_dir = workspace.side_target_dir("cross");
    let sysroot = sysroot(workspace, rustc)?;
    let flags = format!("-Dwarnings\x1f--sysroot={}", sysroot.display());
    for selection in selections {
        cmd!(
            workspace.sh,
            "cargo check {selection...} --no-default-features --keep-going
                --target {target} --target-dir {target_dir}"
        )
        .env("RUSTC", rustc)
        .env("CARGO_ENCODED_RUSTFLAGS", &flags)
        .run()?;
    }
    Ok(())
}
