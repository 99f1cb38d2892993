//! Eight clients and an echo server, from one source, on turmoil and on wakeline.
//!
//! A figure is turmoil's CPU time divided by wakeline's, set-up included: the median of rounds that
//! alternate the two. The program fails if a figure is below its floor. An argument picks the
//! workloads whose names contain it.

use std::process::ExitCode;
use std::time::Duration;

const CLIENTS: usize = 8;
const ROUNDS: u64 = 9;
const MS: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
struct Workload {
    name: &'static str,
    exchanges: u32,
    /// Before each exchange.
    sleep: Duration,
    latency: (Duration, Duration),
    floor: Option<f64>,
}

/// With the default latency of both.
const BUSY: Workload = Workload {
    name: "busy",
    exchanges: 500,
    sleep: Duration::ZERO,
    latency: (Duration::ZERO, Duration::from_millis(100)),
    floor: Some(5.0),
};

const WORKLOADS: [Workload; 3] = [
    BUSY,
    Workload {
        name: "mostly asleep",
        exchanges: 30,
        sleep: Duration::from_secs(1),
        floor: Some(100.0),
        ..BUSY
    },
    // turmoil's best case: no tick is idle.
    Workload {
        name: "busy, 1 ms links",
        exchanges: 2_000,
        latency: (MS, MS),
        floor: None,
        ..BUSY
    },
];

macro_rules! cluster {
    ($name:ident, $($sim:ident)::+, $net:ident, $runtime:ident) => {
        fn $name(workload: Workload, seed: u64) {
            use $net::net::{TcpListener, TcpStream};
            use $runtime::io::{AsyncReadExt, AsyncWriteExt};

            let mut sim = $($sim)::+::Builder::new()
                .rng_seed(seed)
                .min_message_latency(workload.latency.0)
                .max_message_latency(workload.latency.1)
                .simulation_duration(Duration::from_secs(3_600))
                .build();
            sim.host("server", || async {
                let listener = TcpListener::bind("0.0.0.0:7").await?;
                loop {
                    let (mut stream, _) = listener.accept().await?;
                    $runtime::spawn(async move {
                        let mut message = [0; 64];
                        while stream.read_exact(&mut message).await.is_ok() {
                            stream.write_all(&message).await.unwrap();
                        }
                    });
                }
            });
            for client in 0..CLIENTS {
                sim.client(format!("client-{client}"), async move {
                    let mut stream = TcpStream::connect("server:7").await?;
                    for number in 0..workload.exchanges {
                        if !workload.sleep.is_zero() {
                            $runtime::time::sleep(workload.sleep).await;
                        }
                        let (sent, mut reply) = ([number as u8; 64], [0; 64]);
                        stream.write_all(&sent).await?;
                        stream.read_exact(&mut reply).await?;
                        assert_eq!(reply, sent);
                    }
                    Ok(())
                });
            }
            sim.run().unwrap();
        }
    };
}

cluster!(on_turmoil, turmoil, turmoil, tokio);
cluster!(on_wakeline, wakeline::sim, wakeline, wakeline);

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> ExitCode {
    let mut outcome = ExitCode::SUCCESS;
    println!(
        "{:<18}{:>12}{:>12}{:>8}{:>7}",
        "", "turmoil", "wakeline", "ratio", "floor"
    );
    let filter = std::env::args().nth(1).unwrap_or_default();
    for workload in WORKLOADS.into_iter().filter(|it| it.name.contains(&filter)) {
        let round = |seed| {
            [on_turmoil, on_wakeline].map(|run| {
                let start = cpu_time::ProcessTime::now();
                run(workload, seed);
                start.elapsed().as_secs_f64() * 1e3
            })
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        let [theirs, ours] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
        let ratio = median(rounds.iter().map(|[theirs, ours]| theirs / ours));
        let floor = workload
            .floor
            .map_or(String::new(), |floor| floor.to_string());
        println!(
            "{:<18}{theirs:>9.1} ms{ours:>9.1} ms{ratio:>8.1}{floor:>7}",
            workload.name
        );
        if workload.floor.is_some_and(|floor| ratio < floor) {
            outcome = ExitCode::FAILURE;
        }
    }
    outcome
}
