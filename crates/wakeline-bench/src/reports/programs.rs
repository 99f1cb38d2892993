//! `programs/whole.rs`, built on tokio and on the drop-in.

use std::ops::Div;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wakeline_testkit::Redis;

use super::{flavour, print_head, print_row};
use crate::sample::cost_from;
use crate::series::{Series, Unit};

const HERE: &str = env!("CARGO_MANIFEST_DIR");

const DEPENDENCIES: &str = r#"
axum = { version = "0.8", default-features = false, features = ["http1", "http2", "tokio"] }
redis = { version = "1", default-features = false, features = ["tokio-comp"] }
reqwest = { version = "0.13", default-features = false, features = ["http2"] }
tower = { version = "0.5", features = ["buffer", "limit", "timeout", "util"] }"#;

/// Each workload, with its floors on one thread and on two workers.
const WORKLOADS: [(&str, [Option<f64>; 2]); 10] = [
    ("http1", [Some(1.0), Some(1.0)]),
    ("http2", [Some(1.0), Some(1.0)]),
    ("middleware", [Some(1.0), Some(1.0)]),
    ("redis", [None, None]),
    ("latency_p99", [None, None]),
    ("latency_p999", [None, None]),
    ("timeouts", [Some(1.6), Some(2.5)]),
    ("spawns", [Some(2.5), Some(3.0)]),
    ("broadcast", [Some(1.2), Some(1.3)]),
    ("notify", [None, Some(1.0)]),
];

/// The workloads that go through libraries, and the floor of their geometric mean.
const SERVICES: ([&str; 3], f64) = (["http1", "http2", "middleware"], 1.2);

/// The workloads whose tasks share nothing, and how much a second worker has to gain.
const INDEPENDENT: ([&str; 2], f64) = (["timeouts", "spawns"], 1.7);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Runs only these workloads
    #[arg(value_parser = WORKLOADS.map(|(name, _)| name))]
    workloads: Vec<String>,
    /// Rounds for each figure
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Fails if a floor is missed
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let is_chosen =
        |name| options.workloads.is_empty() || options.workloads.iter().any(|it| it == name);
    let redis = is_chosen("redis").then(Redis::start).transpose();
    let redis = redis.context("start redis-server; install it, or name the other workloads")?;
    let redis = redis.as_ref().map(|it| ("REDIS_PORT", it.port.to_string()));
    let programs = [build(false)?, build(true)?];
    let mut missed = 0;
    let mut verdict = |ratio: f64, floor: f64| {
        missed += usize::from(ratio < floor);
        let word = if ratio < floor { "**missed**" } else { "holds" };
        format!("{floor:.2}x {word}")
    };
    let columns = ["workload", "on", "tokio", "drop-in", "vs tokio", "floor"];
    print_head("Whole programs", &columns.map(String::from));
    let (mut services, mut summary) = (Vec::new(), String::new());
    for (name, floors) in WORKLOADS.into_iter().filter(|&(name, _)| is_chosen(name)) {
        let sample = |program: &Path, threads: u8| {
            let mut command = Command::new(program);
            command
                .args([name, &threads.to_string()])
                .envs(redis.clone());
            cost_from(&mut command)
                .with_context(|| format!("`{} {name} {threads}` failed", program.display()))
        };
        for (threads, floor) in (1..).zip(floors) {
            let sample = |program: &PathBuf| sample(program, threads);
            let costs = Series::alternating(&programs, options.runs, sample)?;
            let ratios = costs[0].paired(&costs[1], f64::div);
            print_row(&[
                name.to_owned(),
                flavour(threads).to_owned(),
                costs[0].show(Unit::Nanoseconds),
                costs[1].show(Unit::Nanoseconds),
                ratios.show(Unit::Ratio),
                floor.map_or_else(String::new, |floor| verdict(ratios.median(), floor)),
            ]);
            services.extend(SERVICES.0.contains(&name).then_some(ratios.median()));
        }
        if INDEPENDENT.0.contains(&name) {
            let on = |&threads: &u8| sample(&programs[1], threads);
            let costs = Series::alternating(&[1, 2], options.runs, on)?;
            let gain = costs[0].paired(&costs[1], f64::div).median();
            let floor = verdict(gain, INDEPENDENT.1);
            summary += &format!("- A second worker speeds up {name} by {gain:.2}x ({floor}).\n");
        }
    }
    if services.len() == 2 * SERVICES.0.len() {
        let mean = (services.iter().product::<f64>()).powf(1.0 / services.len() as f64);
        let (names, floor) = (SERVICES.0.join(", "), verdict(mean, SERVICES.1));
        summary += &format!("- The geometric mean of {names} is {mean:.2}x ({floor}).\n");
    }
    print!("\n{summary}");
    ensure!(!options.check || missed == 0, "{missed} floor(s) missed");
    Ok(())
}

/// Builds the program as a package of its own, since a patch applies to a whole workspace.
fn build(patched: bool) -> Result<PathBuf> {
    let (here, name) = (Path::new(HERE), if patched { "drop-in" } else { "real" });
    let target = here.join("../../target/whole-programs");
    let folder = target.join(name);
    let (source, drop_in) = (
        here.join("programs/whole.rs"),
        here.with_file_name("wakeline-tokio"),
    );
    let (version, patch) = match patched {
        true => (
            "1.999",
            format!("[patch.crates-io]\ntokio.path = {drop_in:?}"),
        ),
        false => ("1", String::new()),
    };
    let manifest = format!(
        "[workspace]\n[package]\nname = {name:?}\nedition = '2024'\n\
         [[bin]]\nname = {name:?}\npath = {source:?}\n\
         [dependencies]{DEPENDENCIES}\ntokio = {{ version = {version:?}, features = ['full'] }}\n{patch}\n"
    );
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    // The versions that the other reports measure.
    fs::copy(here.join("../../Cargo.lock"), folder.join("Cargo.lock"))?;

    let cargo = |arguments: &[&str]| {
        let output = Command::new(env!("CARGO"))
            .args(arguments)
            .current_dir(&folder)
            .env("CARGO_TARGET_DIR", &target)
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(
            output.status.success(),
            "cargo {arguments:?} failed in {}",
            folder.display()
        );
        Ok(String::from_utf8(output.stdout)?)
    };
    let tokio = cargo(&["tree", "--invert=tokio", "--depth=0"])?;
    ensure!(
        tokio.contains("v1.999.") == patched,
        "the {name} build got {tokio}"
    );
    cargo(&["build", "--release"])?;
    Ok(target.join(format!("release/{name}{}", env::consts::EXE_SUFFIX)))
}
