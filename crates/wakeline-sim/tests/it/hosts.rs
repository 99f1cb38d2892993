//! What the code inside a host sees: tasks, time, names, blocking jobs and the HTTP client.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use wakeline::io::{AsyncReadExt, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream, UdpSocket, lookup_host};
use wakeline::task::{spawn_blocking, spawn_local, yield_now};
use wakeline::time::{Instant, sleep};
use wakeline_sim::{self as sim, Builder};
use wakeline_testkit::{DropCount, panic_message};

use crate::support::{MS, SECOND, ping, steady, with_echo};

#[test]
fn time_jumps_to_the_next_event() {
    let mut sim = steady().build();
    sim.client("client", async {
        let (start, local) = (Instant::now(), Rc::new(86_400 * SECOND));
        spawn_local(async move { sleep(*local).await }).await?;
        wakeline::spawn(sleep(MS / 1_000_000)).await?;
        assert_eq!(start.elapsed(), sim::elapsed());
        Ok(())
    });
    let steps = std::iter::repeat_with(|| sim.step().unwrap()).position(|done| done);
    assert_eq!(
        (steps, sim.elapsed()),
        (Some(2), 86_400 * SECOND + MS / 1_000_000)
    );
}

#[test]
fn a_task_that_spins_does_not_stop_the_clock() {
    let mut sim = steady().build();
    sim.client("client", async {
        let timer = wakeline::spawn(sleep(2 * MS));
        while !timer.is_finished() {
            yield_now().await;
        }
        Ok(())
    });
    sim.run().unwrap();
    assert_eq!(sim.elapsed(), 2 * MS);
}

#[test]
fn nothing_outside_the_simulation_can_be_reached() {
    let real = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = real.local_addr().unwrap();
    let client = async move {
        assert_eq!(
            lookup_host("Echo.:7").await?.next(),
            Some((sim::lookup("echo"), 7).into())
        );
        let unknown = TcpStream::connect("nobody:7").await.unwrap_err();
        assert_eq!(
            unknown.to_string(),
            "resolve nobody:7: the simulation has no such host"
        );
        let unassigned = TcpStream::connect("127.1.9.9:7").await.unwrap_err();
        assert_eq!(unassigned.kind(), ErrorKind::HostUnreachable);
        assert!(
            UdpSocket::bind("0.0.0.0:0")
                .await?
                .send_to(b"x", "127.1.9.9:7")
                .await
                .is_err()
        );
        assert_eq!(
            TcpStream::connect(address).await.unwrap_err().kind(),
            ErrorKind::ConnectionRefused
        );
        let stream = TcpStream::connect("echo:7").await?;
        assert_eq!(
            stream.into_std().unwrap_err().kind(),
            ErrorKind::Unsupported
        );
        Ok(())
    };
    with_echo(&steady(), client).run().unwrap();
    real.set_nonblocking(true).unwrap();
    assert_eq!(real.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    wakeline::block_on(TcpStream::connect(address)).unwrap();
}

#[test]
fn a_listener_on_localhost_serves_only_its_own_host() {
    let mut sim = steady().build();
    sim.client("server", async {
        let listener = TcpListener::bind("localhost:1").await?;
        let _own = TcpStream::connect("localhost:1").await?;
        assert!(listener.accept().await?.1.ip().is_loopback());
        let foreign = TcpListener::bind("client:2").await.unwrap_err();
        assert_eq!(foreign.kind(), ErrorKind::AddrNotAvailable);
        sleep(SECOND).await;
        Ok(())
    });
    sim.client("client", async {
        assert_eq!(
            TcpStream::connect("server:1").await.unwrap_err().kind(),
            ErrorKind::ConnectionRefused
        );
        Ok(())
    });
    sim.run().unwrap();
}

#[test]
fn blocking_jobs_run_in_an_order_that_the_seed_fixes() {
    let order = |seed| {
        let (mut sim, log) = (
            Builder::new().rng_seed(seed).build(),
            Arc::new(Mutex::new(Vec::new())),
        );
        let job = |number| {
            let log = log.clone();
            move || log.lock().unwrap().push(number)
        };
        let jobs = [0, 1, 2].map(job);
        sim.client("client", async {
            futures::future::try_join_all(jobs.map(spawn_blocking)).await?;
            Ok(())
        });
        sim.run().unwrap();
        log.lock().unwrap().clone()
    };
    assert!((0..40).all(|seed| order(seed) == order(seed)));
    assert_eq!((0..40).map(order).collect::<BTreeSet<_>>().len(), 6);
}

#[test]
fn a_write_outlives_a_host_that_ends() {
    steady().for_each_seed(10, |sim| {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("file");
        let inside = path.clone();
        sim.client("client", async move {
            wakeline::fs::File::create(&inside)
                .await?
                .write_all(b"dropped")
                .await?;
            assert_eq!(wakeline::fs::read(&inside).await?, b"dropped");
            assert!(
                futures::poll!(std::pin::pin!(wakeline::fs::write(&inside, "started")))
                    .is_pending()
            );
            Ok(())
        });
        sim.run().unwrap();
        assert_eq!(std::fs::read(sim.real_path("client", &path)?)?, b"started");
        assert_eq!(path.exists(), cfg!(not(unix)));
        Ok(())
    });
}

#[cfg(unix)]
#[test]
fn a_unix_socket_works_within_a_host() {
    let mut sim = steady().build();
    sim.client("client", async {
        let (mut one, mut other) = wakeline::net::UnixStream::pair()?;
        let reader = wakeline::spawn(async move { other.read(&mut [0]).await });
        sleep(MS).await;
        one.write_all(b"x").await?;
        assert_eq!(reader.await??, 1);
        Ok(())
    });
    sim.run().unwrap();
}

#[test]
fn a_crash_drops_every_task_and_a_restart_begins_anew() {
    let (drops, starts) = (DropCount::default(), Cell::new(0));
    let mut sim = steady().build();
    sim.host("server", || {
        starts.set(starts.get() + 1);
        let (own, child) = (drops.guard(), drops.guard());
        async move {
            spawn_local(async move { (sleep(SECOND).await, child) }).await?;
            drop(own);
            Ok(())
        }
    });
    sim.step().unwrap();
    sim.bounce("server");
    assert_eq!((starts.get(), drops.drops()), (2, 2));
}

#[test]
fn the_panic_of_a_spawned_task_fails_the_run_unless_it_is_allowed() {
    let run = |allow| {
        let mut sim = steady().allow_task_panics(allow).build();
        sim.client("client", async {
            assert!(wakeline::spawn(async { panic!("expected") }).await.is_err());
            Ok(())
        });
        sim.run().unwrap();
    };
    run(true);
    assert!(panic_message(|| run(false)).contains("a task of \"client\" panicked"));
}

#[test]
fn mistakes_in_the_set_up_are_named() {
    let sim = || {
        with_echo(&steady(), async {
            Ok(ping(&TcpStream::connect("echo:7").await?).await?)
        })
    };
    assert!(panic_message(|| sim().partition("echo", "ehco")).contains("no host \"ehco\""));
    assert!(panic_message(|| sim().client("ECHO", async { Ok(()) })).contains("already has"));
    assert!(panic_message(|| sim().bounce("client")).contains("cannot be restarted"));
    assert!(panic_message(|| sim::hold("a", "b")).contains("inside a simulated host"));
    assert!(
        panic_message(|| drop(steady().min_message_latency(SECOND).build())).contains("is above")
    );
}

async fn answer_once() -> sim::Result {
    let (mut stream, _) = TcpListener::bind("0.0.0.0:80").await?.accept().await?;
    let mut request = Vec::new();
    while !request.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).await?;
        request.push(byte[0]);
    }
    stream
        .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok")
        .await?;
    std::future::pending().await
}

#[test]
fn the_http_client_uses_the_simulated_network_and_clock() {
    let mut sim = steady().build();
    sim.host("web", answer_once);
    sim.client("client", async {
        let client = wakeline::http::Client::builder().no_proxy().build()?;
        assert_eq!(client.get("http://web/").send().await?.text().await?, "ok");
        assert_eq!(sim::elapsed(), 40 * MS);
        assert!(
            client
                .get("http://web/")
                .send()
                .await
                .unwrap_err()
                .is_timeout()
        );
        assert_eq!(sim::elapsed().as_secs(), 30, "the default timeout");
        Ok(())
    });
    sim.run().unwrap();
}

#[test]
fn the_http_client_replays_with_idle_connections_to_several_hosts() {
    const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
    let checked = Builder::new()
        .simulation_duration(1_000 * SECOND)
        .rng_seed(1)
        .check_determinism(|sim| {
            NAMES
                .into_iter()
                .for_each(|name| sim.host(name, answer_once));
            sim.client("client", async {
                let client = wakeline::http::Client::builder().no_proxy().build()?;
                for name in NAMES {
                    client
                        .get(format!("http://{name}/"))
                        .send()
                        .await?
                        .text()
                        .await?;
                }
                drop(client);
                sleep(SECOND).await;
                Ok(())
            });
            sim.run()
        });
    assert_eq!(
        checked.unwrap().to_string().matches(" FIN").count(),
        NAMES.len()
    );
}

#[test]
fn a_multipart_boundary_follows_the_seed() {
    let boundary = |seed| {
        let (mut sim, seen) = (steady().rng_seed(seed).build(), Rc::new(Cell::new(None)));
        let inside = seen.clone();
        sim.client("client", async move {
            let form = wakeline::http::multipart::Form::new();
            inside.set(Some(form.boundary().to_owned()));
            Ok(())
        });
        sim.run().unwrap();
        seen.take().unwrap()
    };
    assert_eq!(boundary(1), boundary(1));
    assert_ne!(boundary(1), boundary(2));
}

#[test]
fn the_branch_that_select_takes_follows_the_seed() {
    let branches = |seed| {
        let (mut sim, taken) = (steady().rng_seed(seed).build(), Rc::new(Cell::new(0u64)));
        let inside = taken.clone();
        sim.client("client", async move {
            for _ in 0..64 {
                let bit = wakeline::select! { () = async {} => 0, () = async {} => 1 };
                inside.set(inside.get() << 1 | bit);
                sleep(MS).await;
            }
            Ok(())
        });
        sim.run().unwrap();
        taken.get()
    };
    assert_eq!(branches(1), branches(1));
    assert_ne!(branches(1), branches(2));
}

#[test]
fn the_shared_http_client_gives_no_host_a_connection_of_another_host_or_run() {
    // The client follows the proxy variables, and these exempt every host.
    wakeline_testkit::in_own_process_with(&[("no_proxy", "*")], || {
        let checked = steady().rng_seed(1).check_determinism(|sim| {
            sim.host("web", || async {
                let listener = TcpListener::bind("0.0.0.0:80").await?;
                let mut open = Vec::new();
                loop {
                    let (mut stream, peer) = listener.accept().await?;
                    assert_ne!(stream.read(&mut [0; 1024]).await?, 0);
                    let peer = peer.ip().to_string();
                    let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}", peer.len());
                    stream
                        .write_all(format!("{head}\r\n\r\n{peer}").as_bytes())
                        .await?;
                    open.push(stream);
                }
            });
            for (name, delay) in [("first", SECOND), ("second", 2 * SECOND)] {
                // It is made outside the simulation.
                let request = wakeline::http::get("http://web/");
                sim.client(name, async move {
                    sleep(delay).await;
                    assert_eq!(request.await?.text().await?, sim::lookup(name).to_string());
                    Ok(())
                });
            }
            sim.run()
        });
        checked.unwrap();
    });
}

#[cfg(target_os = "linux")]
#[test]
fn binding_to_a_device_is_refused() {
    let mut sim = steady().build();
    sim.client("client", async {
        let tcp = wakeline::net::TcpSocket::new_v4()?;
        let udp = wakeline::net::UdpSocket::bind("0.0.0.0:0").await?;
        for result in [tcp.bind_device(Some(b"lo")), udp.bind_device(Some(b"lo"))] {
            assert_eq!(result.unwrap_err().kind(), std::io::ErrorKind::Unsupported);
        }
        Ok(())
    });
    sim.run().unwrap();
}
