//! Workloads written for tokio alone. `whole WORKLOAD THREADS` prints the nanoseconds per item.
//! For `redis`, `REDIS_PORT` names a server on loopback.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io::{Read, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use std::time::{Duration, Instant};

use axum::serve::ListenerExt;
use axum::{Router, routing::get};
use reqwest::Version;
use tokio::runtime::Builder;
use tokio::sync::{Barrier, Notify, broadcast};
use tower::{Service, ServiceBuilder, ServiceExt};

const LONG: Duration = Duration::from_secs(30);
static BODY: [u8; 1024] = [b'x'; 1024];

fn main() {
    let [_, name, threads] = &Vec::from_iter(std::env::args())[..] else {
        panic!("usage: whole WORKLOAD THREADS");
    };
    let mut builder = Builder::new_current_thread();
    if let workers @ 2.. = threads.parse().unwrap() {
        builder = Builder::new_multi_thread();
        builder.worker_threads(workers);
    }
    let runtime = builder.enable_all().build().unwrap();
    let workload = match &**name {
        "http1" => runtime.spawn(http(Version::HTTP_11)),
        "http2" => runtime.spawn(http(Version::HTTP_2)),
        "middleware" => runtime.spawn(measure(middleware)),
        "redis" => runtime.spawn(redis()),
        "latency_p99" => runtime.spawn(latency(0.99)),
        "latency_p999" => runtime.spawn(latency(0.999)),
        "timeouts" => runtime.spawn(measure(timeouts)),
        "spawns" => runtime.spawn(measure(spawns)),
        "broadcast" => runtime.spawn(measure(fan_out)),
        "notify" => runtime.spawn(measure(notify)),
        _ => panic!("there is no workload `{name}`"),
    };
    println!("{}", runtime.block_on(workload).unwrap());
}

/// Runs `pass`, which returns its number of items, once to warm up and then for 200 ms. Returns the
/// median cost.
async fn measure<F: Future<Output = usize>>(pass: impl Fn() -> F) -> f64 {
    pass().await;
    let (start, mut costs) = (Instant::now(), Vec::new());
    while costs.is_empty() || start.elapsed() < Duration::from_millis(200) {
        let start = Instant::now();
        let items = pass().await;
        costs.push(start.elapsed().as_nanos() as f64 / items as f64);
    }
    costs.sort_by(f64::total_cmp);
    costs[costs.len() / 2]
}

/// Runs `count` tasks, and adds up their items.
async fn in_tasks<F>(count: usize, mut task: impl FnMut() -> F) -> usize
where
    F: Future<Output = usize> + Send + 'static,
{
    let mut items = 0;
    for task in Vec::from_iter((0..count).map(|_| tokio::spawn(task()))) {
        items += task.await.unwrap();
    }
    items
}

/// Is pending once. tokio's `yield_now` would add a system call whenever no other task is ready.
async fn requeue() {
    let mut first = true;
    poll_fn(|cx| match std::mem::take(&mut first) {
        true => {
            cx.waker().wake_by_ref();
            Poll::Pending
        }
        false => Poll::Ready(()),
    })
    .await;
}

async fn serve() -> SocketAddr {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
    let app = Router::new().route("/", get(async || &BODY[..]));
    tokio::spawn(axum::serve(listener, app).into_future());
    address
}

async fn http(version: Version) -> f64 {
    let url = reqwest::Url::parse(&format!("http://{}", serve().await)).unwrap();
    let mut client = reqwest::Client::builder().no_proxy();
    if version == Version::HTTP_2 {
        client = client.http2_prior_knowledge();
    }
    let client = client.build().unwrap();
    let task = || {
        let (client, url) = (client.clone(), url.clone());
        async move {
            for _ in 0..30 {
                let response = client.get(url.clone()).send().await.unwrap();
                assert_eq!(response.version(), version);
                assert_eq!(response.bytes().await.unwrap(), BODY[..]);
            }
            30
        }
    };
    measure(|| in_tasks(64, task)).await
}

/// 16 plain threads each send axum a request every 2 ms, whatever its replies take.
async fn latency(quantile: f64) -> f64 {
    const CLIENTS: u32 = 16;
    const PERIOD: Duration = Duration::from_millis(2);
    const WARM_UP: usize = 50;
    let address = serve().await;
    let start = Instant::now() + Duration::from_millis(20);
    let client = move |index: u32| {
        let mut stream = std::net::TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        let (mut reply, mut free_at) = ([0; 2048], start);
        let requests = (0..800).map(|turn| {
            let due = start + PERIOD * turn + PERIOD * index / CLIENTS;
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            // A request that a late reply has held up counts from when it was due.
            let sent = if free_at > due { due } else { Instant::now() };
            stream
                .write_all(b"GET / HTTP/1.1\r\nHost: bench\r\n\r\n")
                .unwrap();
            let mut len = 0;
            while !reply[..len].ends_with(&BODY) {
                let read = stream.read(&mut reply[len..]).unwrap();
                assert!(read > 0);
                len += read;
            }
            free_at = Instant::now();
            free_at - sent
        });
        Vec::from_iter(requests).split_off(WARM_UP)
    };
    let load = tokio::task::spawn_blocking(move || {
        let clients = (0..CLIENTS).map(|index| std::thread::spawn(move || client(index)));
        let clients = Vec::from_iter(clients).into_iter();
        Vec::from_iter(clients.flat_map(|client| client.join().unwrap()))
    });
    let mut latencies = load.await.unwrap();
    latencies.sort();
    latencies[(latencies.len() as f64 * quantile) as usize].as_nanos() as f64
}

async fn redis() -> f64 {
    let port: u16 = std::env::var("REDIS_PORT").unwrap().parse().unwrap();
    let client = redis::Client::open(("127.0.0.1", port)).unwrap();
    let mut connection = client.get_multiplexed_async_connection().await.unwrap();
    let mut set = redis::cmd("SET");
    set.arg("key").arg(&BODY[..64]);
    set.exec_async(&mut connection).await.unwrap();
    let task = || {
        let mut connection = connection.clone();
        async move {
            for _ in 0..100 {
                let mut get = redis::cmd("GET");
                let value = get.arg("key").query_async::<Vec<u8>>(&mut connection);
                assert_eq!(value.await.unwrap(), BODY[..64]);
            }
            100
        }
    };
    measure(|| in_tasks(64, task)).await
}

async fn middleware() -> usize {
    let service = ServiceBuilder::new()
        .buffer(64)
        .concurrency_limit(32)
        .timeout(LONG)
        .service_fn(|n: usize| async move {
            requeue().await;
            Ok::<_, Infallible>(n + 1)
        });
    in_tasks(200, move || {
        let mut service = service.clone();
        async move {
            for n in 0..100 {
                assert_eq!(service.ready().await.unwrap().call(n).await.unwrap(), n + 1);
            }
            100
        }
    })
    .await
}

async fn timeouts() -> usize {
    in_tasks(64, || async {
        for _ in 0..2_000 {
            tokio::time::timeout(LONG, requeue()).await.unwrap();
        }
        2_000
    })
    .await
}

async fn spawns() -> usize {
    in_tasks(64, || async {
        let mut children = 0;
        for _ in 0..100 {
            children += in_tasks(16, || async { 1 }).await;
        }
        assert_eq!(children, 1_600);
        children
    })
    .await
}

async fn fan_out() -> usize {
    const BATCH: usize = 256;
    const BATCHES: usize = 8;
    let sender = broadcast::Sender::new(BATCH);
    let caught_up = Arc::new(Barrier::new(101));
    let receivers = Vec::from_iter((0..100).map(|_| (sender.subscribe(), caught_up.clone())));
    tokio::spawn(async move {
        for _ in 0..BATCHES {
            (0..BATCH).for_each(|n| assert_eq!(sender.send(n).unwrap(), 100));
            caught_up.wait().await;
        }
    });
    let mut receivers = receivers.into_iter();
    in_tasks(100, move || {
        let (mut receiver, caught_up) = receivers.next().unwrap();
        async move {
            for _ in 0..BATCHES {
                for n in 0..BATCH {
                    assert_eq!(receiver.recv().await, Ok(n));
                }
                caught_up.wait().await;
            }
            BATCH * BATCHES
        }
    })
    .await
}

async fn notify() -> usize {
    const TURNS: usize = 1_000;
    let shared = Arc::new((Notify::new(), AtomicUsize::new(0)));
    let turns = in_tasks(100, || {
        let shared = shared.clone();
        async move {
            let (notify, started) = &*shared;
            // The last few tasks to start each put a turn into circulation.
            if started.fetch_add(1, Relaxed) >= 92 {
                notify.notify_one();
            }
            for _ in 0..TURNS {
                notify.notified().await;
                notify.notify_one();
            }
            TURNS
        }
    });
    turns.await
}
