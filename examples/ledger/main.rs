//! Finds double and lost payments in a replicated ledger, by simulating it under many seeds.
//!
//! ```sh
//! cargo run --example ledger                  # fails, and prints the seed
//! WAKELINE_SEED=<seed> WAKELINE_TRACE=ledger.svg cargo run --example ledger
//! cargo run --example ledger -- --bug no-sync # or no-flush, or rename-before-sync
//! cargo run --example ledger -- --fixed       # passes
//! ```

mod log;
mod service;

use std::collections::BTreeMap;
use std::sync::Mutex;

use clap::{Parser, ValueEnum};
use wakeline::sim::{self, Chaos, Sim};
use wakeline::time::{Duration, sleep};

use service::{call, serve};

const REPLICAS: [&str; 2] = ["east", "west"];
const PAYMENTS: u64 = 10;
const AMOUNT: u64 = 5;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Bug {
    /// Count a payment twice if both replicas took it
    DoublePayment,
    /// Answer while the payment is in the program's buffer
    NoFlush,
    /// Answer while the payment is in the kernel's buffer
    NoSync,
    /// Replace the log with a file that is not on the disk yet
    RenameBeforeSync,
}

#[derive(Parser)]
struct Args {
    /// The mistake that the service makes
    #[arg(long, value_enum, default_value_t = Bug::DoublePayment, conflicts_with = "fixed")]
    bug: Bug,
    /// Run the corrected service
    #[arg(long)]
    fixed: bool,
    /// Apply no partitions or crashes
    #[arg(long)]
    no_chaos: bool,
    /// Print a digest of each seed's history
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
    builder.max_disk_latency(Duration::from_millis(20));
    if !args.no_chaos {
        builder.chaos(Chaos::new().until(Duration::from_secs(3)));
    }
    let bug = (!args.fixed).then_some(args.bug);
    let test = |sim: &mut Sim<'_>| each_payment_counts_once(sim, bug);
    if args.digests {
        let digests = Mutex::new(BTreeMap::new());
        builder
            .record_history(true)
            .for_each_seed(args.seeds, |sim| {
                // A run that fails has a history too.
                let _ = test(sim);
                let digest = sim.history().digest();
                digests.lock().unwrap().insert(sim.seed(), digest);
                Ok(())
            });
        for (seed, digest) in digests.into_inner()? {
            println!("{seed} {digest:016x}");
        }
    } else {
        builder.for_each_seed(args.seeds, test);
        println!("every seed passed");
    }
    Ok(())
}

fn each_payment_counts_once(sim: &mut Sim<'_>, bug: Option<Bug>) -> sim::Result {
    for (name, peer) in REPLICAS.into_iter().zip(REPLICAS.into_iter().rev()) {
        sim.host(name, move || async move { Ok(serve(peer, bug).await?) });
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
