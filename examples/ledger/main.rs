//! Finds a double payment in a replicated ledger, by simulating it under many seeds.
//!
//! ```sh
//! cargo run --example ledger                  # fails, and prints the seed
//! WAKELINE_SEED=<seed> WAKELINE_TRACE=ledger.svg cargo run --example ledger
//! cargo run --example ledger -- --fixed       # passes
//! ```

mod service;

use std::cell::RefCell;
use std::rc::Rc;

use clap::Parser;
use wakeline::sim::{self, Chaos, Sim};
use wakeline::time::{Duration, sleep};

use service::{Ledger, call, serve};

const REPLICAS: [&str; 2] = ["east", "west"];
const PAYMENTS: u64 = 10;
const AMOUNT: u64 = 5;

#[derive(Parser)]
struct Args {
    /// Run the corrected service
    #[arg(long)]
    fixed: bool,
    /// Apply no partitions or crashes
    #[arg(long)]
    no_chaos: bool,
    /// Run each seed twice, and print a digest of its history
    #[arg(long)]
    digests: bool,
    /// How many seeds to try
    #[arg(long, default_value_t = 1_000)]
    seeds: u64,
}

fn main() -> sim::Result {
    let args = Args::parse();
    let mut builder = sim::Builder::new();
    builder.simulation_duration(Duration::from_secs(60));
    if !args.no_chaos {
        builder.chaos(Chaos::new().until(Duration::from_secs(3)));
    }
    let test = |sim: &mut Sim<'_>| each_payment_counts_once(sim, args.fixed);
    if args.digests {
        for seed in 0..args.seeds {
            let history = builder.rng_seed(seed).check_determinism(test)?;
            println!("{seed} {:016x}", history.digest());
        }
    } else {
        builder.for_each_seed(args.seeds, test);
        println!("every seed passed");
    }
    Ok(())
}

fn each_payment_counts_once(sim: &mut Sim<'_>, fixed: bool) -> sim::Result {
    for (name, peer) in REPLICAS.into_iter().zip(REPLICAS.into_iter().rev()) {
        // What the closure holds survives a crash, as a disk would.
        let disk = Rc::new(RefCell::new(Ledger::new(fixed)));
        sim.host(name, move || {
            let ledger = disk.clone();
            async move { Ok(serve(ledger, peer).await?) }
        });
    }
    sim.client("shop", async {
        for id in 0..PAYMENTS {
            call(&REPLICAS, &format!("PAY {id} {AMOUNT}")).await;
        }
        // Time for the faults to end, and for the replicas to catch up.
        sleep(Duration::from_secs(8)).await;
        for replica in REPLICAS {
            let (total, paid) = (call(&[replica], "TOTAL").await, PAYMENTS * AMOUNT);
            if total != paid.to_string() {
                return Err(
                    format!("{replica} has a total of {total}, but {paid} was paid").into(),
                );
            }
        }
        Ok(())
    });
    sim.run()
}
