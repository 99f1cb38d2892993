//! Latency, bandwidth, partitions, crashes and chaos.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::rc::Rc;
use std::time::Duration;

use futures::future::join;
use wakeline::io::{AsyncReadExt, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream, UdpSocket};
use wakeline::time::{sleep, timeout};
use wakeline_sim::{self as sim, Builder, Chaos, elapsed};

use crate::support::{MS, SECOND, echo, pattern, ping, steady, with_echo};

async fn repair_after(delay: Duration) {
    sim::partition("client", "echo");
    sleep(delay).await;
    sim::repair("client", "echo");
}

async fn never_reads() -> sim::Result {
    let _stream = TcpListener::bind("0.0.0.0:1").await?.accept().await?;
    std::future::pending().await
}

#[test]
fn a_connect_and_an_exchange_each_take_one_round_trip() {
    let mut sim = with_echo(&steady(), async {
        Ok(ping(&TcpStream::connect("echo:7").await?).await?)
    });
    sim.set_link_latency("client", "echo", 7 * MS);
    sim.run().unwrap();
    assert_eq!(sim.elapsed(), 28 * MS);
}

#[test]
fn latency_stays_within_its_bounds_and_a_write_arrives_in_pieces() {
    let (times, reads) = (
        std::sync::Mutex::new(BTreeSet::new()),
        std::sync::Arc::new(std::sync::Mutex::new(BTreeSet::new())),
    );
    steady()
        .max_message_latency(20 * MS)
        .for_each_seed(40, |sim| {
            let reads = reads.clone();
            sim.host("echo", echo);
            sim.client("client", async move {
                let mut stream = TcpStream::connect("echo:7").await?;
                stream.write_all(&[0; 100]).await?;
                let len = stream.read(&mut [0; 100]).await?;
                reads.lock().unwrap().insert(len);
                Ok(())
            });
            sim.run()?;
            assert!((40 * MS..=80 * MS).contains(&sim.elapsed()));
            times.lock().unwrap().insert(sim.elapsed());
            Ok(())
        });
    let times = times.into_inner().unwrap();
    let reads = reads.lock().unwrap();
    assert!(
        times.len() > 30 && reads.len() > 3 && reads.contains(&100),
        "{reads:?}"
    );
}

#[test]
fn bandwidth_sets_the_time_of_a_transfer() {
    let mut sim = with_echo(steady().bandwidth(100_000), async {
        let stream = TcpStream::connect("echo:7").await?;
        (&stream).write_all(&[0; 500_000]).await?;
        Ok((&stream).read_exact(&mut vec![0; 500_000]).await?)
    });
    sim.run().unwrap();
    assert!((5 * SECOND..5300 * MS).contains(&sim.elapsed()), "{sim:?}");
}

#[test]
fn a_short_partition_delays_a_connect_and_a_stream() {
    let client = async {
        let stream = join(repair_after(2 * SECOND), TcpStream::connect("echo:7"))
            .await
            .1?;
        assert_eq!(elapsed(), 3020 * MS, "SYNs leave at 0, 1 and 3 s");
        ping(&stream).await?;
        let start = elapsed();
        join(repair_after(SECOND), ping(&stream)).await.1?;
        assert_eq!(
            elapsed() - start,
            1420 * MS,
            "retries leave at 0.2, 0.6 and 1.4 s"
        );
        Ok(())
    };
    with_echo(&steady(), client).run().unwrap();
}

#[test]
fn a_long_partition_times_out_a_connect_and_a_stream() {
    let client = async {
        let stream = TcpStream::connect("echo:7").await?;
        ping(&stream).await?;
        sim::partition("client", "echo");
        let start = elapsed();
        let error = TcpStream::connect("echo:7").await.unwrap_err();
        assert_eq!(
            (error.kind(), elapsed() - start),
            (ErrorKind::TimedOut, 127 * SECOND)
        );
        assert_eq!(ping(&stream).await.unwrap_err().kind(), ErrorKind::TimedOut);
        assert_eq!((elapsed() - start).as_secs(), 127 + 924);
        sim::repair("client", "echo");
        Ok(ping(&TcpStream::connect("echo:7").await?).await?)
    };
    with_echo(&steady(), client).run().unwrap();
}

#[test]
fn a_one_way_partition_delivers_the_request_and_times_out_its_sender() {
    let heard = Rc::new(Cell::new(false));
    let mut sim = steady().tcp_timeout(5 * SECOND).build();
    sim.host("server", || {
        let heard = heard.clone();
        async move {
            let mut stream = TcpListener::bind("0.0.0.0:1").await?.accept().await?.0;
            stream.read_exact(&mut [0; 4]).await?;
            heard.set(true);
            std::future::pending().await
        }
    });
    sim.client("client", async {
        let stream = TcpStream::connect("server:1").await?;
        sim::partition_oneway("server", "client");
        assert_eq!(ping(&stream).await.unwrap_err().kind(), ErrorKind::TimedOut);
        Ok(())
    });
    sim.run().unwrap();
    assert!(heard.get());
}

#[test]
fn a_held_link_loses_nothing_and_delivers_on_release() {
    let mut sim = with_echo(&steady(), async {
        let stream = TcpStream::connect("echo:7").await?;
        sim::hold("client", "echo");
        Ok(ping(&stream).await?)
    });
    sim.run_for(2_000 * SECOND).unwrap();
    assert!(!sim.step().unwrap());
    let released = sim.elapsed();
    sim.release("client", "echo");
    sim.run().unwrap();
    assert_eq!(sim.elapsed() - released, 10 * MS);
}

#[test]
fn a_restarted_host_resets_its_old_connections_and_takes_new_ones() {
    let mut sim = with_echo(&steady(), async {
        let (idle, busy) = (
            TcpStream::connect("echo:7").await?,
            TcpStream::connect("echo:7").await?,
        );
        assert_eq!(
            (&idle).read(&mut [0]).await.unwrap_err().kind(),
            ErrorKind::ConnectionReset
        );
        assert_eq!(
            ping(&busy).await.unwrap_err().kind(),
            ErrorKind::ConnectionReset
        );
        let down = TcpStream::connect("echo:7").await.unwrap_err();
        assert_eq!(down.kind(), ErrorKind::ConnectionRefused);
        sleep(2 * SECOND).await;
        Ok(ping(&TcpStream::connect("echo:7").await?).await?)
    });
    sim.run_for(SECOND).unwrap();
    sim.crash("echo");
    sim.run_for(SECOND).unwrap();
    assert!(!sim.is_host_running("echo"));
    sim.bounce("echo");
    sim.run().unwrap();
}

#[test]
fn udp_loses_duplicates_and_reorders() {
    let received = Rc::new(RefCell::new(Vec::new()));
    let mut sim = Builder::new()
        .rng_seed(1)
        .fail_rate(0.2)
        .duplicate_rate(0.2)
        .build();
    let log = received.clone();
    sim.client("receiver", async move {
        let (socket, mut byte) = (UdpSocket::bind("0.0.0.0:1").await?, [0]);
        while timeout(SECOND, socket.recv(&mut byte)).await.is_ok() {
            log.borrow_mut().push(byte[0]);
        }
        Ok(())
    });
    sim.client("sender", async {
        let socket = UdpSocket::bind("0.0.0.0:0").await?;
        for number in 0..200 {
            socket.send_to(&[number], "receiver:1").await?;
        }
        Ok(())
    });
    sim.run().unwrap();
    let received = received.take();
    let distinct = BTreeSet::from_iter(&received).len();
    assert!((140..190).contains(&distinct) && received.len() > distinct && !received.is_sorted());
}

#[test]
fn tcp_stays_whole_through_loss_and_partitions() {
    let mut builder = Builder::new();
    builder
        .simulation_duration(100_000 * SECOND)
        .fail_rate(0.1)
        .tcp_buffer_size(3_000);
    builder
        .chaos(Chaos::new().crashes(false))
        .for_each_seed(30, |sim| {
            sim.host("echo", echo);
            sim.client("client", async {
                let stream = TcpStream::connect("echo:7").await?;
                let (sent, mut echoed) = (pattern(50_000), vec![0; 50_000]);
                let (written, read) = join(
                    (&stream).write_all(&sent),
                    (&stream).read_exact(&mut echoed),
                )
                .await;
                written.and(read)?;
                assert!(echoed == sent);
                Ok(())
            });
            sim.run()
        });
}

#[test]
fn chaos_crashes_and_partitions_and_then_lets_the_system_recover() {
    let mut builder = steady();
    builder
        .record_history(true)
        .chaos(Chaos::new().interval(100 * MS).until(10 * SECOND));
    builder.for_each_seed(10, |sim| {
        sim.host("echo", echo);
        sim.client("client", async {
            let exchange = async || ping(&TcpStream::connect("echo:7").await?).await;
            let mut failures = 0;
            while elapsed() < 12 * SECOND {
                failures += u32::from(!matches!(timeout(SECOND, exchange()).await, Ok(Ok(()))));
            }
            assert!(failures > 0);
            Ok(exchange().await?)
        });
        sim.run()?;
        let history = sim.history().to_string();
        assert!(history.contains("echo crashed") && history.contains("partitioned by chaos"));
        assert!(!history.contains("client crashed"));
        Ok(())
    });
}

#[test]
fn a_long_partition_times_out_a_writer_that_waits_for_its_reader() {
    for (from, to) in [("client", "server"), ("server", "client")] {
        let mut builder = steady();
        let mut sim = builder.tcp_buffer_size(10).tcp_timeout(5 * SECOND).build();
        sim.host("server", never_reads);
        sim.client("client", async {
            let mut stream = TcpStream::connect("server:1").await?;
            let error = stream.write_all(&[0; 11]).await.unwrap_err();
            assert_eq!(
                (error.kind(), elapsed()),
                (ErrorKind::TimedOut, 65 * SECOND)
            );
            Ok(())
        });
        sim.run_for(60 * SECOND).unwrap();
        sim.partition_oneway(from, to);
        sim.run().unwrap();
    }
}

#[test]
fn two_short_partitions_do_not_add_up_to_a_timeout() {
    let mut sim = steady().tcp_timeout(5 * SECOND).build();
    sim.host("server", never_reads);
    sim.client("client", async {
        let mut stream = TcpStream::connect("server:1").await?;
        for _ in 0..2 {
            sim::partition_oneway("server", "client");
            stream.write_all(b"x").await?;
            sleep(2 * SECOND).await;
            sim::repair_oneway("server", "client");
            sleep(2 * SECOND).await;
        }
        Ok(stream.write_all(b"x").await?)
    });
    sim.run().unwrap();
}
