//! Runs a random mix of work on wakeline, and checks that nothing is lost, leaked or stuck.

#![forbid(unsafe_code)]

mod ledger;
mod resources;
mod round;
mod scenarios;
mod stage;
mod watchdog;

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;

use crate::resources::Resources;
use crate::round::Round;

/// Runs a random mix of work on wakeline, and checks that nothing is lost, leaked or stuck.
#[derive(Parser)]
struct Cli {
    /// How long to run
    #[arg(long, default_value_t = 60)]
    seconds: u64,
    /// Chooses the mix of work
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Repeats this one round, which a failure named
    #[arg(long)]
    round: Option<u64>,
}

fn main() {
    let cli = Cli::parse();
    watchdog::start();
    if let Err(error) = soak(&cli) {
        watchdog::fail(format_args!("{error:#}"));
    }
}

/// The process-wide reactor starts on first use and stays, so it belongs to the baseline. So does
/// its wheel for each worker, which a timer uses if it is polled while its runtime shuts down.
fn start_background_reactor() {
    let most_workers = round::FLAVOURS.into_iter().flatten().max().unwrap_or(1);
    for index in (0..most_workers).rev() {
        wakeline_core::context::set_worker_index(index);
        wakeline::executor::block_on(wakeline::time::sleep(Duration::from_millis(5)));
    }
}

fn soak(cli: &Cli) -> Result<()> {
    start_background_reactor();
    let baseline = Resources::now();
    let start = Instant::now();
    let (mut rounds, mut values) = (0, 0);
    // However slow the machine, every flavour runs.
    while rounds < round::FLAVOURS.len() as u64 || start.elapsed().as_secs() < cli.seconds {
        values += Round::new(cli.seed, cli.round.unwrap_or(rounds)).run()?;
        baseline.await_return()?;
        rounds += 1;
    }
    let end = Resources::now();
    println!(
        "soak passed: {rounds} runtimes, {} scenarios, {values} values each dropped once\n\
         before: {baseline}\nafter:  {end}",
        watchdog::progress()
    );
    Ok(())
}
