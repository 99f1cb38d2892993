//! axum, reqwest and tonic, unmodified, on the drop-in and inside a simulation.

#![cfg(target_os = "linux")]

use std::collections::HashSet;
use std::io::{ErrorKind, IoSlice};
use std::net::ToSocketAddrs;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use axum::Router;
use axum::routing::{get, post};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket};
use tokio::time::{sleep, timeout};
use tonic::transport::{Endpoint, Server};
use tonic_health::ServingStatus::{NotServing, Serving};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus as Reported;
use tonic_health::pb::health_client::HealthClient;
use wakeline_sim::{self as sim, Builder, Chaos, Result, Sim};

const SECOND: Duration = Duration::from_secs(1);

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.simulation_duration(1_000 * SECOND);
    builder
}

async fn web_server() -> Result {
    let slow = async || {
        sleep(60 * SECOND).await;
        "at last"
    };
    let app = Router::new()
        .route("/slow", get(slow))
        .route("/echo", post(async |body: String| body));
    Ok(axum::serve(TcpListener::bind("0.0.0.0:80").await?, app).await?)
}

fn web_client(http2: bool) -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder().no_proxy().timeout(5 * SECOND);
    if http2 {
        builder.http2_prior_knowledge()
    } else {
        builder
    }
    .build()
}

async fn echo(client: &reqwest::Client, body: &str) -> reqwest::Result<String> {
    client
        .post("http://web/echo")
        .body(body.to_owned())
        .send()
        .await?
        .text()
        .await
}

/// Several requests at once, each repeated until it gets through.
fn web(sim: &mut Sim<'_>) -> Result {
    sim.host("web", web_server);
    for (name, http2) in [("http1", false), ("http2", true)] {
        sim.client(name, async move {
            let (client, mut requests) = (web_client(http2)?, tokio::task::JoinSet::new());
            for number in 0..3 {
                let (client, body) = (client.clone(), number.to_string().repeat(40_000));
                requests.spawn(async move {
                    loop {
                        match echo(&client, &body).await {
                            Ok(reply) => return assert!(reply == body),
                            Err(_) => sleep(SECOND / 10).await,
                        }
                    }
                });
            }
            requests.join_all().await;
            Ok(())
        });
    }
    sim.run()
}

/// tonic binds a listener of the standard library's itself.
async fn grpc_server() -> Result {
    let (reporter, service) = tonic_health::server::health_reporter();
    reporter.set_service_status("shop", Serving).await;
    tokio::spawn(async move {
        sleep(30 * SECOND).await;
        reporter.set_service_status("shop", NotServing).await;
        std::future::pending::<()>().await;
    });
    Ok(Server::builder()
        .add_service(service)
        .serve(([0, 0, 0, 0], 50051).into())
        .await?)
}

/// A unary call and a stream, to each of two hosts that use the same port.
fn grpc(sim: &mut Sim<'_>) -> Result {
    for name in ["one", "two"] {
        sim.host(name, grpc_server);
        sim.client(format!("{name}-client"), async move {
            let endpoint = Endpoint::from_shared(format!("http://{name}:50051"))?;
            let mut client = HealthClient::new(endpoint.connect_lazy());
            let shop = || HealthCheckRequest {
                service: "shop".into(),
            };
            while sim::elapsed() < 5 * SECOND {
                let _may_fail_under_chaos = timeout(SECOND, client.check(shop())).await;
                sleep(SECOND / 2).await;
            }
            sleep(10 * SECOND).await;
            assert_eq!(
                client.check(shop()).await?.into_inner().status(),
                Reported::Serving
            );
            let mut changes = client.watch(shop()).await?.into_inner();
            for expected in [Reported::Serving, Reported::NotServing] {
                assert_eq!(changes.message().await?.unwrap().status(), expected);
            }
            assert!(sim::elapsed() >= 30 * SECOND);
            Ok(())
        });
    }
    sim.run()
}

/// Each seed has to pass, and to give the same history twice.
fn digests(test: fn(&mut Sim<'_>) -> Result, seeds: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut builder = builder();
    builder.chaos(Chaos::new().interval(SECOND / 3).until(3 * SECOND));
    let digest = |seed| {
        let history = builder.rng_seed(seed).check_determinism(test).unwrap();
        assert_eq!(history.events().last().unwrap(), "the test passed");
        history.digest()
    };
    seeds.map(digest).collect()
}

#[test]
fn axum_and_reqwest_replay_under_chaos() {
    assert_eq!(HashSet::<u64>::from_iter(digests(web, 0..50)).len(), 50);
}

#[test]
fn tonic_replays_under_chaos() {
    assert_eq!(HashSet::<u64>::from_iter(digests(grpc, 0..50)).len(), 50);
}

fn both_digests() -> String {
    format!("digests: {:?}", [digests(web, 7..9), digests(grpc, 7..9)])
}

#[test]
#[ignore = "another test runs it, in a process of its own"]
fn print_digests() {
    println!("{}", both_digests());
}

#[test]
fn another_process_sees_the_same_histories() {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command
        .args(["--ignored", "--nocapture", "print_digests"])
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(&both_digests()),
        "{output:?}"
    );
}

#[test]
fn reqwest_sees_partitions_unknown_names_and_the_simulated_clock() {
    builder().for_each_seed(5, |sim| {
        sim.host("web", web_server);
        sim.client("client", async {
            let client = web_client(false)?;
            assert!(
                client
                    .get("http://web/slow")
                    .send()
                    .await
                    .unwrap_err()
                    .is_timeout()
            );
            assert_eq!(sim::elapsed(), 5 * SECOND);
            let slow = client
                .get("http://web/slow")
                .timeout(99 * SECOND)
                .send()
                .await?;
            assert!(
                slow.headers()["date"]
                    .to_str()?
                    .starts_with("Thu, 01 Jan 2026 00:01:0")
            );
            assert!(
                client
                    .get("http://nobody/")
                    .send()
                    .await
                    .unwrap_err()
                    .is_connect()
            );

            sim::partition("client", "web");
            assert!(echo(&client, "lost").await.unwrap_err().is_timeout());
            sim::repair("client", "web");
            assert_eq!(echo(&client, "found").await?, "found");
            Ok(())
        });
        sim.run()
    });
}

#[test]
fn the_drop_ins_own_types_are_simulated() {
    builder().for_each_seed(5, |sim| {
        sim.host("server", || async {
            let (listener, socket) = (
                TcpListener::bind("0.0.0.0:1").await?,
                std::net::UdpSocket::bind("0.0.0.0:1")?,
            );
            let (socket, mut byte) = (UdpSocket::from_std(socket)?, [0]);
            socket.recv(&mut byte).await?;
            Ok(listener.accept().await?.0.write_all(&byte).await?)
        });
        sim.client("client", async {
            let mut stream = TcpStream::connect("server:1").await?;
            UdpSocket::bind("0.0.0.0:0")
                .await?
                .send_to(&[7], "server:1")
                .await?;
            assert_eq!(
                tokio::task::spawn_local(async move { stream.read_u8().await }).await??,
                7
            );
            Ok(())
        });
        sim.run()
    });
}

#[test]
fn the_c_library_follows_the_simulation_only_inside_it() {
    let real = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = real.local_addr().unwrap();
    let real_udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let udp_address = real_udp.local_addr().unwrap();
    let draw = |seed| {
        let drawn = std::sync::Mutex::new(Vec::new());
        let checked = builder().rng_seed(seed).check_determinism(|sim| {
            let order = Vec::from_iter(HashSet::<u8>::from_iter(0..50));
            drawn
                .lock()
                .unwrap()
                .push((order, getrandom::u64().unwrap()));
            sim.client("client", async move {
                let (instant, date) = (Instant::now(), SystemTime::now());
                assert_eq!(instant, tokio::time::Instant::now().into_std());
                sleep(100 * SECOND).await;
                assert_eq!(
                    (instant.elapsed(), date.elapsed()?),
                    (100 * SECOND, 100 * SECOND)
                );
                assert_eq!(
                    "client:1".to_socket_addrs()?.next().unwrap().ip(),
                    sim::lookup("client")
                );
                let escape = std::net::TcpStream::connect(address).unwrap_err();
                assert_eq!(escape.kind(), ErrorKind::NetworkUnreachable);
                let escape = std::net::UdpSocket::bind("0.0.0.0:0")?
                    .send_to(b"x", udp_address)
                    .unwrap_err();
                assert_eq!(escape.kind(), ErrorKind::NetworkUnreachable);
                let simulated = UdpSocket::bind("0.0.0.0:0").await?;
                let descriptor = socket2::SockRef::from(&simulated);
                let escape =
                    descriptor.send_to_vectored(&[IoSlice::new(b"x")], &udp_address.into());
                assert_eq!(escape.unwrap_err().kind(), ErrorKind::NetworkUnreachable);
                Ok(())
            });
            sim.run().unwrap();
            Ok(())
        });
        checked.unwrap();
        let drawn = drawn.into_inner().unwrap();
        assert_eq!(drawn[0], drawn[1]);
        drawn[0].clone()
    };
    let (one, other) = (draw(1), draw(2));
    assert!(one.0 != other.0 && one.1 != other.1);

    std::net::TcpStream::connect(address).unwrap();
    let descriptor = socket2::SockRef::from(&real_udp);
    descriptor
        .send_to_vectored(&[IoSlice::new(b"first")], &udp_address.into())
        .unwrap();
    assert_eq!(real_udp.recv(&mut [0; 8]).unwrap(), 5);
    let outside = || {
        std::thread::spawn(|| getrandom::u64().unwrap())
            .join()
            .unwrap()
    };
    assert_ne!(outside(), outside());
}

#[test]
fn tokios_files_lose_only_what_was_not_synced() {
    let survives = |seed, syncs| {
        let mut sim = builder().rng_seed(seed).build();
        sim.host("db", move || async move {
            let mut file = tokio::fs::File::create("log").await?;
            tokio::fs::File::open(".").await?.sync_all().await?;
            file.write_all(b"entry").await?;
            file.flush().await?;
            if syncs {
                file.sync_data().await?;
            }
            std::future::pending().await
        });
        sim.run_for(SECOND).unwrap();
        sim.crash("db");
        std::fs::read(sim.real_path("db", "log").unwrap()).unwrap() == b"entry"
    };
    assert!((0..20).all(|seed| survives(seed, true)));
    assert!(!(0..20).all(|seed| survives(seed, false)));
}
