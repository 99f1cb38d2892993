//! `programs/whole.rs`, built on tokio and on the drop-in.

use std::ops::Div;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use wakeline_testkit::Redis;

use super::{Floors, Rounds, flavour, print_head, print_row};
use crate::package::{WHOLE, build};
use crate::sample::costs_from;
use crate::series::{Series, Unit};

/// Each workload, with its floors on one thread and on two workers.
const WORKLOADS: [(&str, [Option<f64>; 2]); 12] = [
    ("http1", [Some(1.0), Some(1.0)]),
    ("http2", [Some(1.0), Some(1.0)]),
    ("middleware", [Some(1.0), Some(1.0)]),
    ("static_files", [Some(1.0), Some(1.0)]),
    ("proxy", [Some(1.0), Some(1.0)]),
    ("redis", [None, None]),
    ("latency_p99", [None, None]),
    ("latency_p999", [None, None]),
    ("timeouts", [Some(1.3), Some(2.0)]),
    ("spawns", [Some(2.3), Some(3.0)]),
    ("broadcast", [Some(1.2), Some(1.1)]),
    ("notify", [None, Some(1.0)]),
];

/// The workloads whose tasks share nothing, and how much a second worker has to gain.
const INDEPENDENT: ([&str; 2], f64) = (["timeouts", "spawns"], 1.7);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Runs only these workloads
    #[arg(value_parser = WORKLOADS.map(|(name, _)| name))]
    workloads: Vec<String>,
    #[command(flatten)]
    rounds: Rounds,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let is_chosen =
        |name| options.workloads.is_empty() || options.workloads.iter().any(|it| it == name);
    let redis = is_chosen("redis").then(Redis::start).transpose();
    let redis = redis.context("start redis-server; install it, or name the other workloads")?;
    let redis = redis.as_ref().map(|it| ("REDIS_PORT", it.port.to_string()));
    let programs = [build(&WHOLE, false)?, build(&WHOLE, true)?];
    let mut verdicts = Floors::default();
    let columns = ["workload", "on", "tokio", "drop-in", "vs tokio", "floor"];
    print_head("Whole programs", &columns.map(String::from));
    let mut summary = String::new();
    for (name, floors) in WORKLOADS.into_iter().filter(|&(name, _)| is_chosen(name)) {
        let sample = |program: &Path, threads: u8| {
            let mut command = Command::new(program);
            command
                .args([name, &threads.to_string()])
                .envs(redis.clone());
            costs_from(&mut command)
                .map(|[cost]| cost)
                .with_context(|| format!("`{} {name} {threads}` failed", program.display()))
        };
        for (threads, floor) in (1..).zip(floors) {
            if !options.rounds.are_on(threads) {
                continue;
            }
            let sample = |program: &PathBuf| sample(program, threads);
            let costs = Series::alternating(&programs, options.rounds.runs, sample)?;
            let ratios = costs[0].paired(&costs[1], f64::div);
            print_row(&[
                name.to_owned(),
                flavour(threads).to_owned(),
                costs[0].show(Unit::Nanoseconds),
                costs[1].show(Unit::Nanoseconds),
                ratios.show(Unit::Ratio),
                floor.map_or_else(String::new, |floor| verdicts.judge(ratios.median(), floor)),
            ]);
        }
        if INDEPENDENT.0.contains(&name) {
            let on = |&threads: &u8| sample(&programs[1], threads);
            let costs = Series::alternating(&[1, 2], options.rounds.runs, on)?;
            let gain = costs[0].paired(&costs[1], f64::div).median();
            let floor = verdicts.judge(gain, INDEPENDENT.1);
            summary += &format!("- A second worker speeds up {name} by {gain:.2}x ({floor}).\n");
        }
    }
    print!("\n{summary}");
    verdicts.conclude(options.rounds.check)
}
