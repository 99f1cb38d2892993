//! Whether the cost of an item stays level as the items multiply.

use anyhow::Result;

use super::{flavour, print_head, print_row};
use crate::Selection;
use crate::sample::Sample;
use crate::series::{Series, Unit};

const COUNTS: [u32; 3] = [10_000, 100_000, 1_000_000];

/// Each figure's label, workload and unit.
const FIGURES: [(&str, &str, Unit); 7] = [
    ("tasks, time", "spawn_join", Unit::Nanoseconds),
    ("tasks, memory", "task_bytes", Unit::Bytes),
    ("timers, CPU", "timers_fire", Unit::Nanoseconds),
    ("timers, memory", "idle_task_bytes", Unit::Bytes),
    ("joined futures, time", "join_all", Unit::Nanoseconds),
    ("joined futures, memory", "joined_bytes", Unit::Bytes),
    (
        "peak RSS, second burst ÷ first",
        "second_burst",
        Unit::Factor,
    ),
];

pub(crate) fn run(selection: &Selection) -> Result<()> {
    // A pool frees tasks while they are being counted, so it is measured only when asked for.
    let threads = selection.threads.unwrap_or(1);
    let columns = ["an item", "runtime", "10k", "100k", "1M"].map(String::from);
    print_head(&format!("Growth on {}", flavour(threads)), &columns);
    for (label, workload, unit) in FIGURES {
        let samples: Vec<_> = (selection.contenders())
            .map(|contender| Sample::new(workload, contender, threads))
            .filter(Sample::is_possible)
            .flat_map(|sample| COUNTS.map(|count| sample.clone().with_items(count)))
            .collect();
        let series = Series::of_samples(&samples, selection.runs)?;
        for (samples, series) in samples
            .chunks(COUNTS.len())
            .zip(series.chunks(COUNTS.len()))
        {
            let mut cells = vec![label.to_owned(), samples[0].contender.to_string()];
            cells.extend(series.iter().map(|series| series.show(unit)));
            print_row(&cells);
        }
    }
    Ok(())
}
