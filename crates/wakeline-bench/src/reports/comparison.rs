//! Every workload on every runtime, against the floors.

use std::ops::Div;

use anyhow::{Result, ensure};

use super::chart::Chart;
use super::{flavour, print_head, print_row};
use crate::catalog::{ROWS, Row, SCALING};
use crate::runtimes::Contender;
use crate::sample::Sample;
use crate::series::{Series, Unit};
use crate::{Comparison, Selection};

/// The peers that have floors, and so a column of ratios.
const RIVALS: [Contender; 2] = [Contender::Tokio, Contender::Smol];

/// One workload's costs on one flavour.
pub(super) struct Measured {
    pub(super) row: Row,
    pub(super) threads: u8,
    costs: Vec<(Contender, Series)>,
}

/// A ratio that has a floor.
struct Verdict {
    subject: String,
    ratio: f64,
    floor: f64,
}

pub(crate) fn run(options: &Comparison) -> Result<()> {
    let rows = chosen_rows(&options.filters)?;
    let selection = &options.selection;
    let mut results = Vec::new();
    for threads in selection.thread_counts() {
        let contenders: Vec<_> = (selection.contenders())
            .filter(|&c| (ROWS.iter()).any(|row| c.workload(row.name, threads).is_some()))
            .collect();
        print_head(flavour(threads), &columns(&contenders));
        for &row in rows.iter().filter(|row| threads == 1 || row.on_two_workers) {
            let measured = Measured::take(row, threads, selection)?;
            print_row(&measured.cells(&contenders));
            results.push(measured);
        }
    }
    println!(
        "\nEach figure is the median of {} rounds, ± half the distance between their quartiles. \
         A ratio is the peer's cost ÷ wakeline's in one round.",
        selection.runs
    );
    let missed = print_verdicts(&results);
    if let Some(path) = &options.chart {
        chart(&results).save(path)?;
    }
    ensure!(!options.check || missed == 0, "{missed} floor(s) missed");
    Ok(())
}

fn chart(results: &[Measured]) -> Chart<'static> {
    let ratio = |row: &Row, threads| {
        let is_it = |it: &&Measured| it.row.name == row.name && it.threads == threads;
        let measured = results.iter().find(is_it);
        Vec::from_iter(measured.and_then(|it| it.ratio(Contender::Tokio)))
    };
    let groups = ROWS
        .iter()
        .map(|row| (row.name, vec![ratio(row, 1), ratio(row, 2)]))
        .filter(|group| !group.1.concat().is_empty());
    Chart::of_ratios("The runtime alone", groups.collect())
}

fn chosen_rows(filters: &[String]) -> Result<Vec<Row>> {
    for filter in filters {
        let names = || ROWS.iter().map(|row| row.name);
        ensure!(
            names().any(|name| name.contains(filter)),
            "no workload's name contains `{filter}`; they are {}",
            names().collect::<Vec<_>>().join(", ")
        );
    }
    let is_chosen = |row: &Row| filters.is_empty() || filters.iter().any(|f| row.name.contains(f));
    Ok(ROWS.iter().copied().filter(is_chosen).collect())
}

fn columns(contenders: &[Contender]) -> Vec<String> {
    let mut columns = vec!["workload".to_owned()];
    columns.extend(contenders.iter().map(Contender::to_string));
    for rival in RIVALS {
        columns.extend([format!("vs {rival}"), "floor".to_owned()]);
    }
    columns
}

/// Prints how the floors fared, and returns how many were missed.
fn print_verdicts(results: &[Measured]) -> usize {
    let against_rivals = |measured| RIVALS.map(|rival| Measured::verdict(measured, rival));
    let mut verdicts: Vec<_> = results.iter().flat_map(against_rivals).flatten().collect();
    if let Some(scaling) = scaling(results) {
        println!("\n{}: {:.2}x.", scaling.subject, scaling.ratio);
        verdicts.push(scaling);
    }
    let missed: Vec<_> = verdicts.iter().filter(|verdict| !verdict.holds()).collect();
    let held = verdicts.len() - missed.len();
    println!("\n{held} of {} floors hold.\n", verdicts.len());
    for verdict in &missed {
        let (subject, ratio, floor) = (&verdict.subject, verdict.ratio, verdict.floor);
        println!("- Missed: {subject}: {ratio:.2}x, under {floor:.2}x");
    }
    missed.len()
}

fn scaling(results: &[Measured]) -> Option<Verdict> {
    let (name, floor) = SCALING;
    let cost = |threads| {
        let is_it = |found: &&Measured| found.row.name == name && found.threads == threads;
        let series = results.iter().find(is_it)?.series(Contender::Wakeline)?;
        Some(series.median())
    };
    Some(Verdict {
        subject: format!("wakeline's {name} on 2 workers against 1 thread"),
        ratio: cost(1)? / cost(2)?,
        floor,
    })
}

impl Verdict {
    fn holds(&self) -> bool {
        self.ratio >= self.floor
    }
}

impl Measured {
    fn take(row: Row, threads: u8, selection: &Selection) -> Result<Self> {
        let samples: Vec<_> = (selection.contenders())
            .map(|contender| Sample::new(row.name, contender, threads))
            .filter(Sample::is_possible)
            .collect();
        let series = Series::of_samples(&samples, selection.runs)?;
        let contenders = samples.iter().map(|sample| sample.contender);
        Ok(Self {
            row,
            threads,
            costs: contenders.zip(series).collect(),
        })
    }

    fn series(&self, wanted: Contender) -> Option<&Series> {
        let mut costs = self.costs.iter();
        costs.find_map(|(contender, series)| (*contender == wanted).then_some(series))
    }

    fn ratios(&self, peer: Contender) -> Option<Series> {
        let own = self.series(Contender::Wakeline)?;
        Some(self.series(peer)?.paired(own, f64::div))
    }

    pub(super) fn ratio(&self, peer: Contender) -> Option<f64> {
        Some(self.ratios(peer)?.median())
    }

    fn verdict(&self, peer: Contender) -> Option<Verdict> {
        let (name, flavour) = (self.row.name, flavour(self.threads));
        Some(Verdict {
            subject: format!("{name} on {flavour} against {peer}"),
            ratio: self.ratio(peer)?,
            floor: self.row.floor(peer, self.threads)?,
        })
    }

    fn cells(&self, contenders: &[Contender]) -> Vec<String> {
        let cost = |&contender| Some(self.series(contender)?.show(self.row.unit));
        let mut cells = vec![Some(self.row.name.to_owned())];
        cells.extend(contenders.iter().map(cost));
        for rival in RIVALS {
            cells.push(self.ratios(rival).map(|ratios| ratios.show(Unit::Ratio)));
            cells.push(self.verdict(rival).map(|verdict| {
                let word = if verdict.holds() {
                    "holds"
                } else {
                    "**missed**"
                };
                format!("{:.2}x {word}", verdict.floor)
            }));
        }
        cells.into_iter().map(Option::unwrap_or_default).collect()
    }
}
