//! The faults that a seed chooses, and sweeps over seeds.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::future::pending;
use std::rc::Rc;
use std::sync::{Barrier, Mutex};

use futures::FutureExt;
use wakeline::net::{TcpStream, UdpSocket};
use wakeline::time::{sleep, timeout};
use wakeline_sim::{self as sim, Builder, Chaos};

use crate::support::{MS, SECOND, echo, ping, steady};

fn faults(report: &str) -> Vec<&str> {
    report.lines().filter(|line| line.contains("s #")).collect()
}

#[test]
fn a_changed_program_meets_the_same_faults_and_the_report_lists_them_all() {
    let report = |pings: u32| {
        let chaos = Chaos::new()
            .interval(100 * MS)
            .kills(true)
            .pauses(true)
            .clock_skew(SECOND);
        let mut sim = steady().chaos(chaos).build();
        for name in ["a", "b", "c", "d", "e"] {
            sim.host(name, echo);
        }
        sim.client("client", async move {
            for _ in 0..pings {
                let exchange = async { ping(&TcpStream::connect("a:7").await?).await };
                let _ = timeout(100 * MS, exchange).await;
            }
            pending().await
        });
        sim.run_for(10 * SECOND).unwrap();
        sim.report()
    };
    let quiet = report(0);
    assert_eq!(faults(&quiet), faults(&report(50)));
    let faults = faults(&quiet);
    assert!(faults.len() > 50 && faults[0].contains("#1: "));
    for kind in [
        "loses power",
        "is killed",
        "is paused",
        "wall clock",
        " -> ",
    ] {
        assert!(faults.iter().any(|line| line.contains(kind)), "{kind}");
    }
    let is_split = |line: &&str| {
        let sides = line.split_once(" <-> ");
        sides.is_some_and(|(few, many)| {
            (few.matches(',').count(), many.matches(',').count()) == (1, 2)
        })
    };
    assert!(faults.iter().any(is_split), "{quiet}");
}

/// Runs a host that ticks until `is_seen`, which gets how late the tick is and the clock's error.
fn ticks_until(chaos: Chaos, is_seen: fn(u128, i128) -> bool) {
    let mut sim = steady()
        .chaos(chaos.partitions(false).crashes(false))
        .build();
    let start = sim.since_epoch();
    sim.host("host", move || async move {
        loop {
            let due = sim::elapsed() + 10 * MS;
            sleep(10 * MS).await;
            let date = sim::since_epoch().unwrap().as_millis() as i128;
            let error = date - (start + sim::elapsed()).as_millis() as i128;
            if is_seen((sim::elapsed() - due).as_millis(), error) {
                return Ok(());
            }
        }
    });
    sim.run_for(20 * SECOND).unwrap();
    assert!(!sim.is_host_running("host"));
}

#[test]
fn chaos_pauses_a_host_and_moves_its_wall_clock() {
    ticks_until(Chaos::new().pauses(true), |late, error| {
        late > 200 && error == 0
    });
    ticks_until(Chaos::new().clock_skew(SECOND), |late, error| {
        late < 2 && error > 200
    });
    ticks_until(Chaos::new().clock_skew(SECOND), |late, error| {
        late < 2 && error < -200
    });
}

#[test]
fn a_crashed_hosts_destructor_cannot_open_a_socket() {
    struct Farewell(Rc<Cell<bool>>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            let address = std::net::SocketAddr::from(([0, 0, 0, 0], 0));
            self.0
                .set(UdpSocket::bind(address).now_or_never().unwrap().is_err());
        }
    }
    let mut sim = steady().build();
    let was_refused = Rc::new(Cell::new(false));
    let seen = was_refused.clone();
    sim.host("host", move || {
        let seen = seen.clone();
        async move {
            let _farewell = Farewell(seen);
            pending().await
        }
    });
    sim.run_for(SECOND).unwrap();
    sim.crash("host");
    assert!(was_refused.get());
}

#[test]
fn seeds_run_at_once_and_each_runs_once() {
    let barrier = Barrier::new(3);
    let seeds = Mutex::new(BTreeSet::new());
    Builder::new().threads(3).for_each_seed(9, |sim| {
        barrier.wait();
        assert!(seeds.lock().unwrap().insert(sim.seed()));
        Ok(())
    });
    assert_eq!(seeds.into_inner().unwrap(), (0..9).collect());
}

#[cfg(all(feature = "override-libc", target_os = "linux"))]
mod hash_order {
    use std::collections::HashSet;

    use super::*;

    /// The order of a map that is made after a crash, a file's write and a request.
    fn order_of_a_map(sim: &mut sim::Sim<'_>) -> sim::Result<Vec<u32>> {
        sim.host("echo", echo);
        sim.bounce("echo");
        sim.client("client", async {
            wakeline::fs::write("file", "x").await?;
            wakeline::task::spawn_blocking(|| ()).await?;
            Ok(ping(&TcpStream::connect("echo:7").await?).await?)
        });
        sim.run()?;
        Ok((0..50).collect::<HashSet<_>>().into_iter().collect())
    }

    #[test]
    #[ignore = "it has to be first in its process"]
    fn runs_a_seed_twice() {
        let mut orders = Vec::new();
        let history =
            steady().check_determinism(|sim| order_of_a_map(sim).map(|it| orders.push(it)));
        history.unwrap();
        assert_eq!(orders[0], orders[1]);
    }

    #[test]
    fn the_first_run_in_a_process_is_like_the_next() {
        let mut command = wakeline_testkit::test_binary();
        command.args([
            "--ignored",
            "--exact",
            "chaos::hash_order::runs_a_seed_twice",
        ]);
        let output = command.output().unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("1 passed"),
            "{output:?}"
        );
    }
}
