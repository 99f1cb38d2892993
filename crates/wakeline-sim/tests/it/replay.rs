//! Seeds, reports and traces.

use std::collections::BTreeSet;
use std::process::Output;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use wakeline::io::{AsyncReadExt, AsyncWriteExt};
use wakeline::net::TcpStream;
use wakeline::time::{sleep, timeout};
use wakeline_sim::{self as sim, Builder, Chaos, Result, Sim};

use crate::support::{MS, SECOND, echo, ping, steady, with_echo};

fn busy_cluster(sim: &mut Sim<'_>) -> Result {
    sim.host("echo", echo);
    for name in ["a", "b", "c"] {
        sim.client(name, async {
            for _ in 0..5 {
                sleep(sim::random_range(0..50) as u32 * MS).await;
                let exchange = async { ping(&TcpStream::connect("echo:7").await?).await };
                let _ = timeout(SECOND, exchange).await;
            }
            Ok(())
        });
    }
    sim.run()
}

#[test]
fn a_seed_gives_one_history_and_another_seed_another() {
    let mut builder = Builder::new();
    builder.chaos(Chaos::new().interval(200 * MS));
    let digest = |seed| {
        builder
            .rng_seed(seed)
            .check_determinism(busy_cluster)
            .unwrap()
            .digest()
    };
    assert_eq!((0..30).map(digest).collect::<BTreeSet<_>>().len(), 30);
}

#[test]
fn the_first_difference_between_two_runs_is_named() {
    static RUNS: AtomicU8 = AtomicU8::new(b'1');
    let error = steady().check_determinism(|sim| {
        sim.host("echo", echo);
        sim.client("client", async {
            let mut stream = TcpStream::connect("echo:7").await?;
            stream.write_all(&[RUNS.fetch_add(1, Relaxed)]).await?;
            Ok(stream.read_exact(&mut [0]).await?)
        });
        sim.run()
    });
    let error = error.unwrap_err().to_string();
    assert!(
        error.contains(r#" first: 0.030000000s client:49152 -> echo:7 TCP "1""#),
        "{error}"
    );
    assert!(
        error.contains(r#"second: 0.030000000s client:49152 -> echo:7 TCP "2""#),
        "{error}"
    );
}

#[test]
fn a_stuck_simulation_fails_at_once_with_its_seed_events_and_dumps() {
    let mut sim = with_echo(&steady(), async {
        let mut stream = timeout(SECOND, TcpStream::connect("echo:7")).await??;
        Ok(stream.read_exact(&mut [0]).await?)
    });
    let error = sim.run().unwrap_err().to_string();
    let parts = [
        "is stuck",
        "seed 1,",
        "echo:7 -> client:49152 SYN-ACK",
        "host echo",
        "waiting on socket accept",
        "host client",
        "waiting on socket read",
        "socket 127.1.0.2:49152 -> 127.1.0.1:7",
    ];
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
    assert_eq!(sim.elapsed(), 30 * MS);
}

#[test]
fn a_simulation_ends_at_its_duration_or_at_a_hosts_own_error() {
    let mut sim = Builder::new().build();
    sim.client("client", async {
        sleep(11 * SECOND).await;
        Ok(())
    });
    let error = sim.run().unwrap_err().to_string();
    assert!(
        error.contains("`simulation_duration` of 10s") && error.contains("1.0s left"),
        "{error}"
    );
    sim.host("server", || async { Err(std::fmt::Error.into()) });
    assert!(sim.run().unwrap_err().is::<std::fmt::Error>());
}

#[test]
#[ignore = "it fails on purpose, for the tests that run it"]
fn fails_under_some_seeds() {
    Builder::new().for_each_seed(100, |sim| {
        sim.host("echo <&\">", echo);
        sim.client("client", async {
            ping(&TcpStream::connect((sim::lookup("echo <&\">"), 7)).await?).await?;
            assert!(sim::seed() % 10 != 7, "an unlucky seed");
            Ok(())
        });
        sim.run()
    });
}

fn run_failing_test(name: &str, value: impl AsRef<std::ffi::OsStr>) -> String {
    let mut command = wakeline_testkit::test_binary();
    command.args(["--ignored", "--exact", "replay::fails_under_some_seeds"]);
    let Output { status, stdout, .. } = command
        .env_remove("WAKELINE_SEED")
        .env_remove("RUST_BACKTRACE")
        .env(name, value)
        .output()
        .unwrap();
    assert!(!status.success());
    String::from_utf8(stdout).unwrap()
}

#[test]
fn a_failure_prints_its_seed_and_the_variable_replays_it() {
    let events = |output: &str| {
        output
            .lines()
            .filter(|line| line.contains(" -> "))
            .collect::<String>()
    };
    let first = run_failing_test("WAKELINE_SEED", "");
    assert!(
        first.contains("replay it with WAKELINE_SEED=7") && first.contains("host client"),
        "{first}"
    );
    assert!(events(&first).contains("SYN"));
    assert_eq!(
        events(&run_failing_test("WAKELINE_SEED", "7")),
        events(&first)
    );
    assert!(run_failing_test("WAKELINE_SEED", "107").contains("WAKELINE_SEED=107"));
    for range in ["1000..", "1_000..2_000", "1000..=1007"] {
        assert!(run_failing_test("WAKELINE_SEEDS", range).contains("WAKELINE_SEED=1007"));
    }
    assert!(run_failing_test("WAKELINE_SEEDS", "9..3").contains("expected a range"));
}

#[test]
fn a_trace_shows_the_hosts_and_messages_of_the_seed_that_failed() {
    let dir = tempfile::tempdir().unwrap();
    let [svg, json] = ["trace.svg", "trace.json"].map(|name| {
        run_failing_test("WAKELINE_TRACE", dir.path().join(name));
        std::fs::read_to_string(dir.path().join(name)).unwrap()
    });
    let picture = roxmltree::Document::parse(&svg).unwrap();
    let texts: Vec<_> = picture
        .descendants()
        .filter_map(|node| node.text())
        .collect();
    assert!(
        ["seed 7", "echo <&\">", "client", "SYN-ACK"]
            .iter()
            .all(|text| texts.contains(text))
    );

    let trace: serde_json::Value = serde_json::from_str(&json).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert!(
        events
            .iter()
            .any(|event| event["args"]["name"] == "echo <&\">")
    );
    assert!(events.iter().filter(|event| event["ph"] == "f").count() >= 5);
}
