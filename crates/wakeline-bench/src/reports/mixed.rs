//! `programs/mixed.rs`: on tokio, as an expert would rewrite it for tokio, and on the drop-in.

use std::ops::Div;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::chart::Chart;
use super::{Floors, Rounds, flavour, geometric_mean, print_head, print_row};
use crate::package::{MIXED, build};
use crate::sample::costs_from;
use crate::series::{Series, Unit};

/// The first six make up the geometric means.
const LOADS: [&str; 10] = [
    "blocking",
    "hashing",
    "logins",
    "batches",
    "pipelines",
    "fan_out",
    "chatter",
    "upstream",
    "blend",
    "shifting",
];
const MAIN_LOADS: usize = 6;
/// Those with no poll so long that only another thread could help.
const ONE_THREAD_LOADS: [&str; 5] = ["batches", "pipelines", "fan_out", "chatter", "upstream"];

/// The floors, each as the peer's cost divided by the drop-in's.
const MEAN_P99_AGAINST_TOKIO: [f64; 2] = [100.0, 50.0];
const MEAN_P99_AGAINST_EXPERT: f64 = 0.5;
const P99_AGAINST_TOKIO: f64 = 1.0;
const P50_AGAINST_EXPERT: f64 = 0.25;
const WORK_AGAINST_BOTH: f64 = 0.95;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Runs only these loads
    #[arg(value_parser = LOADS)]
    loads: Vec<String>,
    #[command(flatten)]
    rounds: Rounds,
    /// Draws the p99 latencies on two workers
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
}

/// What one way of running a load cost.
struct Costs {
    p50: Series,
    p99: Series,
    work: Series,
}

/// One load, on each of the contenders. On one thread there is no expert, who would need a second.
struct Row {
    load: &'static str,
    tokio: Costs,
    drop_in: Costs,
    expert: Option<Costs>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let programs = [build(&MIXED, false)?, build(&MIXED, true)?];
    let mut floors = Floors::default();
    let columns = [
        "load",
        "p99: tokio",
        "expert",
        "drop-in",
        "vs tokio",
        "p50: drop-in",
        "vs expert",
        "other work vs the better",
    ];
    for threads in [2, 1].into_iter().filter(|&it| options.rounds.are_on(it)) {
        let title = format!("Mixed load, on {}", flavour(threads));
        print_head(&title, &columns.map(String::from));
        let mut rows = Vec::new();
        for load in LOADS {
            let is_chosen = options.loads.is_empty() || options.loads.iter().any(|it| it == load);
            if is_chosen && (threads > 1 || ONE_THREAD_LOADS.contains(&load)) {
                let row = Row::measure(load, threads, &programs, options.rounds.runs)?;
                row.print(&mut floors);
                rows.push(row);
            }
        }
        if options.loads.is_empty() {
            print_means(&rows, threads, &mut floors);
        }
        if let Some(path) = options.chart.as_ref().filter(|_| threads > 1) {
            chart(&rows).save(path)?;
        }
    }
    floors.conclude(options.rounds.check)
}

fn chart(rows: &[Row]) -> Chart<'static> {
    let group = |row: &Row| {
        let costs = [Some(&row.tokio), row.expert.as_ref(), Some(&row.drop_in)];
        let millis = |costs: Option<&Costs>| Vec::from_iter(costs.map(|it| it.p99.median() / 1e6));
        (row.load, costs.map(millis).into())
    };
    Chart {
        title: "Quick requests beside slow work",
        note: "Their 99th percentile of latency, in an axum service on 2 workers. Shorter is better; the scale is logarithmic.",
        series: &[
            ("tokio", "queued"),
            ("tokio, rewritten by an expert", "grey"),
            ("wakeline, unchanged", "poll"),
        ],
        groups: rows.iter().take(MAIN_LOADS).map(group).collect(),
        origin: 0.1,
        step: 10.0,
        show: |millis| format!("{millis:.*} ms", usize::from(millis < 9.95)),
    }
}

fn ratio(peer: &Series, own: &Series) -> f64 {
    peer.paired(own, f64::div).median()
}

impl Row {
    fn measure(
        load: &'static str,
        threads: u8,
        programs: &[PathBuf; 2],
        runs: u16,
    ) -> Result<Self> {
        let [real, patched] = programs;
        let mut contenders = vec![(real, "plain"), (patched, "plain")];
        contenders.extend((threads > 1).then_some((real, "expert")));
        let series = Series::alternating_each(&contenders, runs, |(program, style)| {
            let mut command = Command::new(program);
            command.args([load, &threads.to_string(), style]);
            costs_from(&mut command).with_context(|| format!("{command:?} failed"))
        })?;
        let mut costs = series
            .into_iter()
            .map(|[p50, p99, work]| Costs { p50, p99, work });
        Ok(Self {
            load,
            tokio: costs.next().context("tokio was not measured")?,
            drop_in: costs.next().context("the drop-in was not measured")?,
            expert: costs.next(),
        })
    }

    fn print(&self, floors: &mut Floors) {
        let (own, expert) = (&self.drop_in, self.expert.as_ref());
        let mut judge = |ratio, floor| format!("{ratio:.2}x ({})", floors.judge(ratio, floor));
        let peers = expert.into_iter().chain([&self.tokio]);
        let work = peers.map(|peer| ratio(&peer.work, &own.work));
        print_row(&[
            self.load.to_owned(),
            self.tokio.p99.show(Unit::Nanoseconds),
            expert.map_or_else(String::new, |it| it.p99.show(Unit::Nanoseconds)),
            own.p99.show(Unit::Nanoseconds),
            judge(ratio(&self.tokio.p99, &own.p99), P99_AGAINST_TOKIO),
            own.p50.show(Unit::Nanoseconds),
            expert.map_or_else(String::new, |it| {
                judge(ratio(&it.p50, &own.p50), P50_AGAINST_EXPERT)
            }),
            judge(work.fold(f64::MAX, f64::min), WORK_AGAINST_BOTH),
        ]);
    }
}

fn print_means(rows: &[Row], threads: u8, floors: &mut Floors) {
    let mut print = |peer: &str, costs: fn(&Row) -> Option<&Costs>, floor| {
        let main = rows
            .iter()
            .filter(|row| LOADS[..MAIN_LOADS].contains(&row.load));
        let ratios = main.filter_map(|row| Some(ratio(&costs(row)?.p99, &row.drop_in.p99)));
        let ratios = Vec::from_iter(ratios);
        if let Some(mean) = geometric_mean(&ratios) {
            let (count, floor) = (ratios.len(), floors.judge(mean, floor));
            println!(
                "- The first {count} p99s have a geometric mean of {mean:.2}x {peer} ({floor})."
            );
        }
    };
    println!();
    let floor = MEAN_P99_AGAINST_TOKIO[usize::from(threads) - 1];
    print("tokio", |row| Some(&row.tokio), floor);
    print(
        "the expert",
        |row| row.expert.as_ref(),
        MEAN_P99_AGAINST_EXPERT,
    );
}
