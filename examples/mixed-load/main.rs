//! Quick requests beside slow work: the same service on tokio and on wakeline.
//!
//! `cargo run --release --example mixed-load` prints how long the quick requests take.

use std::hint;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;

const WORKERS: usize = 2;
const GAP: Duration = Duration::from_micros(2500);

#[derive(Parser)]
struct Cli {
    /// The quick requests to send for each figure
    #[arg(long, default_value_t = 400, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    requests: u32,
}

/// Some tasks, each of which does a `step` and yields, over and over.
struct Load {
    name: &'static str,
    tasks: usize,
    step: fn(),
}

const LOADS: [Load; 3] = [
    Load {
        name: "32 tasks block for 5 ms",
        tasks: 32,
        step: || thread::sleep(Duration::from_millis(5)),
    },
    Load {
        name: "8 tasks compute for 20 ms",
        tasks: 8,
        step: || compute(Duration::from_millis(20)),
    },
    Load {
        name: "64 tasks compute for 0.5 ms",
        tasks: 64,
        step: || compute(Duration::from_micros(500)),
    },
];

fn compute(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {
        hint::spin_loop();
    }
}

/// One source for both runtimes. Gives the requests' latencies, in order.
macro_rules! latencies_on {
    ($runtime:ident, $load:expr, $requests:expr) => {{
        let mut builder = $runtime::runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(WORKERS).build()?;
        for step in vec![$load.step; $load.tasks] {
            runtime.spawn(async move {
                loop {
                    step();
                    $runtime::task::yield_now().await;
                }
            });
        }
        send_requests($requests, |due, latencies| {
            runtime.spawn(async move {
                // A request takes several hops, as it would to ask an actor or a pool.
                $runtime::spawn(async {}).await.unwrap();
                latencies.send(due.elapsed()).unwrap();
            });
        })
    }};
}

/// Sends at fixed times, once the load has warmed up.
fn send_requests(count: u32, send: impl Fn(Instant, mpsc::Sender<Duration>)) -> Vec<Duration> {
    let start = Instant::now() + Duration::from_millis(300);
    let (sender, latencies) = mpsc::channel();
    for due in (0..count).map(|index| start + GAP * index) {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        send(due, sender.clone());
    }
    let mut latencies = Vec::from_iter(latencies.iter().take(count as usize));
    latencies.sort();
    latencies
}

fn main() -> std::io::Result<()> {
    let Cli { requests } = Cli::parse();
    println!("Quick requests on {WORKERS} workers, in ms: the median / the 99th percentile\n");
    println!("{:<28}{:>20}{:>20}", "beside", "tokio", "wakeline");
    for load in LOADS {
        let on_tokio = latencies_on!(tokio, load, requests);
        let on_wakeline = latencies_on!(wakeline, load, requests);
        let [on_tokio, on_wakeline] = [on_tokio, on_wakeline].map(|sorted| {
            let millis = |rank: usize| sorted[sorted.len() * rank / 100].as_secs_f64() * 1e3;
            format!("{:.2} / {:.2}", millis(50), millis(99))
        });
        println!("{:<28}{on_tokio:>20}{on_wakeline:>20}", load.name);
    }
    Ok(())
}
