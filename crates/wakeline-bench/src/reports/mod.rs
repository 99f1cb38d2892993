//! The reports. Each prints Markdown as its figures arrive.

pub(crate) mod build;
mod chart;
pub(crate) mod comparison;
pub(crate) mod diagnostics;
pub(crate) mod everyday;
pub(crate) mod growth;
pub(crate) mod mixed;
pub(crate) mod programs;

/// What the reports on programs that are written for tokio have in common.
#[derive(clap::Args)]
struct Rounds {
    /// Rounds for each figure
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Runs only on one thread, or only on two workers
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=2))]
    threads: Option<u8>,
    /// Fails if a floor is missed
    #[arg(long)]
    check: bool,
}

impl Rounds {
    fn are_on(&self, threads: u8) -> bool {
        self.threads.is_none_or(|chosen| chosen == threads)
    }
}

/// Counts the floors that a report has missed.
#[derive(Default)]
struct Floors {
    missed: usize,
}

impl Floors {
    /// The floor, and whether `ratio` reaches it.
    fn judge(&mut self, ratio: f64, floor: f64) -> String {
        self.missed += usize::from(ratio < floor);
        let word = if ratio < floor { "**missed**" } else { "holds" };
        format!("{floor:.2}x {word}")
    }

    fn conclude(self, must_hold: bool) -> anyhow::Result<()> {
        let missed = self.missed;
        anyhow::ensure!(!must_hold || missed == 0, "{missed} floor(s) missed");
        Ok(())
    }
}

fn geometric_mean(ratios: &[f64]) -> Option<f64> {
    let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    (!ratios.is_empty()).then(|| (logarithms / ratios.len() as f64).exp())
}

fn flavour(threads: u8) -> &'static str {
    match threads {
        1 => "1 thread",
        _ => "2 workers",
    }
}

/// Starts a table under a heading.
fn print_head(title: &str, columns: &[String]) {
    println!("\n### {title}\n");
    print_row(columns);
    println!("|---|{}", "--:|".repeat(columns.len() - 1));
}

fn print_row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}
