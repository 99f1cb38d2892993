//! `programs/everyday`, built on tokio and on the drop-in.

use std::ops::Div;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::chart::Chart;
use super::{Floors, Rounds, flavour, geometric_mean, print_head, print_row};
use crate::package::{EVERYDAY, build};
use crate::sample::costs_from;
use crate::series::{Series, Unit};

/// The floors of the geometric means, on one thread and on two workers, and of each row.
const MEAN_FLOORS: [f64; 2] = [1.8, 2.0];
const ROW_FLOOR: f64 = 0.95;
/// The group whose samples also count context switches.
const LIGHT: &str = "light";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Runs only the workloads whose name or group contains one of these
    filters: Vec<String>,
    #[command(flatten)]
    rounds: Rounds,
    /// Draws the ratios to tokio
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
}

/// A workload on one flavour.
#[derive(Clone, Copy)]
struct Row<'a> {
    group: &'a str,
    name: &'a str,
    threads: u8,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let programs = [build(&EVERYDAY, false)?, build(&EVERYDAY, true)?];
    let list = String::from_utf8(Command::new(&programs[0]).output()?.stdout)?;
    let rows = Vec::from_iter(listed(&list).filter(|row| options.chooses(row)));
    ensure!(!rows.is_empty(), "no workload matches; they are:\n{list}");

    let mut floors = Floors::default();
    let columns = ["workload", "on", "tokio", "drop-in", "vs tokio", "notes"];
    print_head("Everyday interfaces", &columns.map(String::from));
    let mut ratios = Vec::new();
    for row in rows {
        ratios.push((
            row,
            row.report(&programs, options.rounds.runs, &mut floors)?,
        ));
    }
    println!();
    for (threads, floor) in (1..).zip(MEAN_FLOORS) {
        let own = ratios.iter().filter(|(row, _)| row.threads == threads);
        let own = Vec::from_iter(own.map(|&(_, ratio)| ratio));
        if let Some(mean) = geometric_mean(&own).filter(|_| options.filters.is_empty()) {
            let (count, on, floor) = (own.len(), flavour(threads), floors.judge(mean, floor));
            println!("- On {on}, the geometric mean of {count} is {mean:.2}x ({floor}).");
        }
    }
    if let Some(path) = &options.chart {
        chart(&ratios).save(path)?;
    }
    floors.conclude(options.rounds.check)
}

/// Each line of the program's list has a group, a name, and numbers of threads.
fn listed(list: &str) -> impl Iterator<Item = Row<'_>> {
    list.lines().flat_map(|line| {
        let mut words = line.split(' ');
        let [group, name] = [(); 2].map(|()| words.next().unwrap_or_default());
        let counts = words.filter_map(|count| count.parse().ok());
        counts.map(move |threads| Row {
            group,
            name,
            threads,
        })
    })
}

impl Options {
    fn chooses(&self, row: &Row<'_>) -> bool {
        let matches = |filter: &String| row.name.contains(filter) || row.group.contains(filter);
        self.rounds.are_on(row.threads)
            && (self.filters.is_empty() || self.filters.iter().any(matches))
    }
}

impl Row<'_> {
    /// Measures and prints the row, and returns its ratio.
    fn report(self, programs: &[PathBuf; 2], runs: u16, floors: &mut Floors) -> Result<f64> {
        let mut notes = Vec::new();
        let costs = if self.group == LIGHT {
            let series = self.measure::<2>(programs, runs)?;
            let [tokio, own] = [0, 1].map(|index| series[index][1].median());
            notes.push(format!("CPU a second; {tokio:.0} and {own:.0} switches"));
            Vec::from_iter(series.into_iter().map(|[cpu, _]| cpu))
        } else {
            Vec::from_iter(self.measure::<1>(programs, runs)?.into_iter().flatten())
        };
        let ratios = costs[0].paired(&costs[1], f64::div);
        if ratios.median() < ROW_FLOOR {
            notes.push(floors.judge(ratios.median(), ROW_FLOOR));
        }
        print_row(&[
            self.name.to_owned(),
            flavour(self.threads).to_owned(),
            costs[0].show(Unit::Nanoseconds),
            costs[1].show(Unit::Nanoseconds),
            ratios.show(Unit::Ratio),
            notes.join("; "),
        ]);
        Ok(ratios.median())
    }

    fn measure<const N: usize>(self, programs: &[PathBuf], runs: u16) -> Result<Vec<[Series; N]>> {
        Series::alternating_each(programs, runs, |program| {
            let mut command = Command::new(program);
            command.args([self.name, &self.threads.to_string()]);
            costs_from(&mut command).with_context(|| format!("{command:?} failed"))
        })
    }
}

fn chart<'a>(ratios: &[(Row<'a>, f64)]) -> Chart<'a> {
    let group = |rows: &[(Row<'a>, f64)]| {
        let on = |threads| {
            let own = rows.iter().filter(|(row, _)| row.threads == threads);
            own.map(|&(_, ratio)| ratio).collect()
        };
        (rows[0].0.group, vec![on(1), on(2)])
    };
    let groups = ratios.chunk_by(|a, b| a.0.group == b.0.group).map(group);
    Chart::of_ratios("Everyday interfaces, one mark a workload", groups.collect())
}
