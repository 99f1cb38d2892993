//! Builds the test suites for Windows and for aarch64 Linux, and runs them under Wine and qemu.

mod platform;
mod skips;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::camino::Utf8PathBuf;
use cargo_metadata::{Message, Package};
use clap::ValueEnum;
use xshell::cmd;

use crate::workspace::{TLS_RING, Workspace, directory, features, select};
use platform::Platform;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only these platforms
    platforms: Vec<Platform>,
    /// Test only these crates
    #[arg(short, long)]
    package: Vec<String>,
    /// A Rust installation to use in place of the usual one: the directory above its `bin`
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
}

/// One test binary.
struct Suite<'a> {
    package: &'a Package,
    name: String,
    program: Utf8PathBuf,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let platforms = match &args.platforms[..] {
        [] => Platform::value_variants(),
        named => named,
    };
    let sysroot = match &args.sysroot {
        Some(sysroot) => std::path::absolute(sysroot)?,
        None => cmd!(workspace.sh, "rustc --print sysroot").read()?.into(),
    };
    let missing = platforms
        .iter()
        .flat_map(|platform| platform.missing(workspace, &sysroot));
    let missing: Vec<String> = missing.collect();
    ensure!(
        missing.is_empty(),
        "install these first:\n  {}",
        missing.join("\n  ")
    );

    let packages = packages(workspace, &args.package)?;
    let (mut summary, mut failed) = (String::new(), Vec::new());
    for &platform in platforms {
        summary += &format!("\n{}\n", platform.target());
        let suites = build(workspace, platform, &sysroot, &packages)?;
        let environment = platform.prepare(workspace)?;
        for suite in suites {
            let name = format!("{} ({})", suite.package.name, suite.name);
            eprintln!("\n== {}: {name}", platform.target());
            match test(workspace, platform, &environment, &suite) {
                Ok(None) => {}
                Ok(Some(report)) => summary += &format!("  {name}: {report}\n"),
                Err(error) => {
                    summary += &format!("  {name}: FAILED: {error:#}\n");
                    failed.push(name);
                }
            }
        }
    }
    eprint!("{summary}");
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    ensure!(summary.contains(" passed"), "no test ran");
    Ok(())
}

/// The libraries and the drop-in, or those of them that are named.
fn packages<'a>(workspace: &'a Workspace, named: &[String]) -> Result<Vec<&'a Package>> {
    let mut packages: Vec<_> = workspace.libraries().chain([workspace.drop_in()]).collect();
    for name in named {
        ensure!(
            packages.iter().any(|package| package.name == *name),
            "no library is named {name}"
        );
    }
    packages.retain(|package| named.is_empty() || named.contains(&package.name));
    Ok(packages)
}

fn build<'a>(
    workspace: &Workspace,
    platform: Platform,
    sysroot: &Path,
    packages: &[&'a Package],
) -> Result<Vec<Suite<'a>>> {
    // The drop-in turns on its own features: `tokio/full` would reach the real tokio as well.
    let libraries = packages
        .iter()
        .copied()
        .filter(|package| package.publish.is_none());
    let features = features(libraries, &[TLS_RING]);
    let selected = select(packages.iter().copied());
    let (cargo, target) = (sysroot.join("bin/cargo"), platform.target());
    let target_dir = workspace.side_target_dir("platforms");
    let build_std = (!platform.has_std(sysroot)).then_some("-Zbuild-std");
    let linker = format!("target.{target}.linker='{}'", platform.c_compiler());
    let messages = cmd!(
        workspace.sh,
        "{cargo} build {build_std...} {selected...} {features} --tests --keep-going
            --target {target} --target-dir {target_dir} --config {linker}
            --config profile.dev.debug=false --message-format=json-render-diagnostics"
    )
    .env("RUSTC", sysroot.join("bin/rustc"))
    .envs(build_std.map(|_| ("RUSTC_BOOTSTRAP", "1")))
    // rustup puts its own toolchain there, which another compiler must not load.
    .env_remove("LD_LIBRARY_PATH")
    .read()?;

    let mut suites = Vec::new();
    for message in Message::parse_stream(messages.as_bytes()) {
        if let Message::CompilerArtifact(artifact) = message?
            && let (true, Some(program)) = (artifact.profile.test, artifact.executable)
            // A procedural macro's tests are built for the host.
            && !artifact.target.is_proc_macro()
        {
            let package = packages
                .iter()
                .find(|package| package.manifest_path == artifact.manifest_path);
            let package =
                *package.context("cargo built the tests of a crate that was not selected")?;
            suites.push(Suite {
                package,
                name: artifact.target.name,
                program,
            });
        }
    }
    suites.sort_by_key(|suite| (suite.package.name.to_string(), suite.name.clone()));
    Ok(suites)
}

/// Runs a suite. Returns its counts and the reasons for its skips, unless it has no test to run.
fn test(
    workspace: &Workspace,
    platform: Platform,
    environment: &[(&str, String)],
    suite: &Suite<'_>,
) -> Result<Option<String>> {
    let (sh, runner, program) = (&workspace.sh, platform.runner(), &suite.program);
    let _in_package = sh.push_dir(directory(suite.package));
    let command = || {
        cmd!(sh, "{runner} {program}")
            .envs(environment.iter().cloned())
            .quiet()
    };

    let listing = command().args(["--list", "--format=terse"]).read()?;
    let names = listing
        .lines()
        .filter_map(|line| line.trim_end().strip_suffix(": test"));
    let names: Vec<&str> = names.collect();
    let (mut filters, mut reasons) = (Vec::new(), String::new());
    for skip in skips::of(platform, &suite.package.name, &suite.name) {
        let count = names
            .iter()
            .filter(|name| name.contains(skip.tests))
            .count();
        ensure!(count > 0, "the skip of `{}` matches no test", skip.tests);
        filters.push(format!("--skip={}", skip.tests));
        reasons += &format!(
            "\n      skipped {count} of `{}`: {}",
            skip.tests, skip.reason
        );
    }

    let output = command()
        .arg("--quiet")
        .args(filters)
        .ignore_status()
        .output()?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    let mut results = stdout
        .lines()
        .filter_map(|line| line.strip_prefix("test result: ok. "));
    match results.next_back() {
        Some(counts) if output.status.success() => {
            let passed = counts
                .split(';')
                .next()
                .filter(|passed| *passed != "0 passed");
            Ok(passed.map(|passed| format!("{passed}{reasons}")))
        }
        _ => {
            eprintln!("{stdout}{}", String::from_utf8_lossy(&output.stderr));
            bail!("{}", output.status)
        }
    }
}
