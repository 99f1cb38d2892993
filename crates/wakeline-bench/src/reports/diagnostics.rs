//! What wakeline's diagnostics cost.

use std::ops::{Div, Sub};

use anyhow::{Result, ensure};

use super::{flavour, print_head, print_row};
use crate::Selection;
use crate::runtimes::Contender::Wakeline;
use crate::sample::{Diagnostics, Sample};
use crate::series::{Series, Unit::Nanoseconds};

pub(crate) fn run(selection: &Selection) -> Result<()> {
    let includes_wakeline = selection.contenders().any(|chosen| chosen == Wakeline);
    ensure!(includes_wakeline, "this report measures only wakeline");
    optional(selection)?;
    always_on(selection.runs)
}

fn optional(selection: &Selection) -> Result<()> {
    use Diagnostics::{Default, Timeline, Warnings};

    let columns = ["workload", "default", "warnings on", "recording a timeline"];
    print_head("Optional diagnostics", &columns.map(String::from));
    for threads in selection.thread_counts() {
        for workload in ["yield", "ping_pong"] {
            let samples = [Default, Warnings, Timeline].map(|diagnostics| {
                let mut sample = Sample::new(workload, Wakeline, threads);
                sample.setup.diagnostics = diagnostics;
                sample
            });
            let series = Series::of_samples(&samples, selection.runs)?;
            let with_extra = |with: &Series| {
                let extra = with.paired(&series[0], f64::sub).median();
                format!("{} ({extra:+.1} ns)", with.show(Nanoseconds))
            };
            print_row(&[
                format!("{workload}, {}", flavour(threads)),
                series[0].show(Nanoseconds),
                with_extra(&series[1]),
                with_extra(&series[2]),
            ]);
        }
    }
    Ok(())
}

fn always_on(runs: u16) -> Result<()> {
    let labels = [
        "a bare loop over tasks",
        "with the polling slot, poll count, label reset and wake counter",
        "with those, and a label from the future that waits",
    ];
    let workloads = [
        "bare_poll",
        "bare_poll_watched",
        "bare_poll_labelled",
        "yield",
    ];
    let series = Series::of_samples(&workloads.map(|name| Sample::new(name, Wakeline, 1)), runs)?;
    let (bare, a_yield) = (&series[0], &series[3]);
    let share = format!("of a yield ({})", a_yield.show(Nanoseconds));
    let columns = ["a poll", "cost", "added", &share];
    print_head("Diagnostics that are always on", &columns.map(String::from));
    for (label, series) in labels.into_iter().zip(&series) {
        let added = series.paired(bare, f64::sub);
        print_row(&[
            label.to_owned(),
            series.show(Nanoseconds),
            format!("{:+.2} ns", added.median()),
            format!("{:.1}%", 100.0 * added.paired(a_yield, f64::div).median()),
        ]);
    }
    Ok(())
}
