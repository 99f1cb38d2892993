//! Measures wakeline beside other async runtimes. README.md gives the method.

#![forbid(unsafe_code)]

mod catalog;
mod load;
mod meter;
mod package;
mod reports;
mod runtimes;
mod sample;
mod series;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use crate::runtimes::Contender;
use crate::sample::Sample;

/// Measures wakeline beside other async runtimes, and prints a Markdown table.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    comparison: Comparison,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Time and memory an item at 10k, 100k and 1M items, and the memory of a second burst
    Growth(Selection),
    /// What warnings, a timeline and the diagnostics that are always on cost
    Diagnostics(Selection),
    /// Clean build time and dependency count of one small program, beside tokio's
    Build {
        /// Builds of each program
        #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
        runs: u16,
        /// Adds an HTTP client to the program
        #[arg(long)]
        http: bool,
    },
    /// Programs written for tokio, built on tokio and on the drop-in
    Programs(reports::programs::Options),
    /// tokio's everyday interfaces, on tokio and on the drop-in
    Everyday(reports::everyday::Options),
    /// The latency of quick requests beside slow work: on tokio, for an expert, and on the drop-in
    Mixed(reports::mixed::Options),
    /// Takes one sample in this process and prints its cost, for perf and strace
    Sample(Sample),
}

#[derive(clap::Args)]
struct Comparison {
    /// Runs only the workloads whose names contain one of these
    filters: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Fails if a floor is missed
    #[arg(long, conflicts_with = "only")]
    check: bool,
    /// Draws the ratios to tokio
    #[arg(long, value_name = "FILE.svg", conflicts_with = "only")]
    chart: Option<PathBuf>,
}

/// Which samples a report takes.
#[derive(clap::Args)]
struct Selection {
    /// Rounds for each figure
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Runs only on one thread, or only on two workers
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=2))]
    threads: Option<u8>,
    /// Runs only these runtimes
    #[arg(long, value_name = "RUNTIME", value_delimiter = ',')]
    only: Vec<Contender>,
}

impl Selection {
    fn thread_counts(&self) -> impl Iterator<Item = u8> {
        (1..=2).filter(|&count| self.threads.is_none_or(|chosen| chosen == count))
    }

    fn contenders(&self) -> impl Iterator<Item = Contender> {
        Contender::all().filter(|contender| self.only.is_empty() || self.only.contains(contender))
    }
}

fn main() -> Result<()> {
    let cli = Cli::parse();
    match cli.command {
        None => reports::comparison::run(&cli.comparison),
        Some(Command::Growth(selection)) => reports::growth::run(&selection),
        Some(Command::Diagnostics(selection)) => reports::diagnostics::run(&selection),
        Some(Command::Build { runs, http }) => reports::build::run(runs, http),
        Some(Command::Programs(options)) => reports::programs::run(&options),
        Some(Command::Everyday(options)) => reports::everyday::run(&options),
        Some(Command::Mixed(options)) => reports::mixed::run(&options),
        Some(Command::Sample(sample)) => {
            println!("{}", sample.take_here()?);
            Ok(())
        }
    }
}
