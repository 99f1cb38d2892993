//! Workloads written for tokio alone. `whole WORKLOAD THREADS` prints the nanoseconds per item.
//! For `redis`, `REDIS_PORT` names a server on loopback.

mod harness;

use std::convert::Infallible;
use std::io::{Read, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use axum::serve::ListenerExt;
use axum::{Router, routing::get};
use reqwest::Version;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Barrier, Notify, broadcast};
use tower::{Service, ServiceBuilder, ServiceExt};
use tower_http::services::ServeDir;

use crate::harness::{LONG, in_tasks, measure, requeue};

const SAMPLE: Duration = Duration::from_millis(200);
static BODY: [u8; 1024] = [b'x'; 1024];

fn main() {
    let [_, name, threads] = &Vec::from_iter(std::env::args())[..] else {
        panic!("usage: whole WORKLOAD THREADS");
    };
    let runtime = harness::runtime(threads.parse().unwrap());
    let workload = match &**name {
        "http1" => runtime.spawn(http(Version::HTTP_11)),
        "http2" => runtime.spawn(http(Version::HTTP_2)),
        "middleware" => runtime.spawn(measure(middleware)),
        "static_files" => runtime.spawn(static_files()),
        "proxy" => runtime.spawn(proxy()),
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

async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

fn fixed_reply() -> Router {
    Router::new().route("/", get(async || &BODY[..]))
}

async fn serve(app: Router) -> SocketAddr {
    let (listener, address) = listen().await;
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    address
}

async fn http(version: Version) -> f64 {
    let url = reqwest::Url::parse(&format!("http://{}", serve(fixed_reply()).await)).unwrap();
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

/// A page's worth of files, from tower-http.
async fn static_files() -> f64 {
    const SIZES: [usize; 6] = [300, 2_000, 2_000, 15_000, 60_000, 500_000];
    let folder = tempfile::tempdir().unwrap();
    for size in SIZES {
        std::fs::write(folder.path().join(size.to_string()), vec![b'x'; size]).unwrap();
    }
    let address = serve(Router::new().fallback_service(ServeDir::new(&folder))).await;
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let task = || {
        let client = client.clone();
        async move {
            for size in SIZES {
                let response = client.get(format!("http://{address}/{size}")).send().await;
                assert_eq!(response.unwrap().bytes().await.unwrap().len(), size);
            }
            SIZES.len()
        }
    };
    measure(|| in_tasks(32, task)).await
}

/// Each connection goes through a proxy, and asks for ten small replies and a large one.
async fn proxy() -> f64 {
    static REPLY: [u8; 1 << 20] = [0; 1 << 20];
    let ((origin, origin_address), (proxy, address)) = (listen().await, listen().await);
    tokio::spawn(accept_all(origin, async |mut stream| {
        while let Ok(len) = stream.read_u32().await {
            stream.write_all(&REPLY[..len as usize]).await.unwrap();
        }
    }));
    tokio::spawn(accept_all(proxy, move |mut client| async move {
        let mut server = connect(origin_address).await;
        copy_bidirectional(&mut client, &mut server).await.unwrap();
    }));
    let task = || async move {
        let (mut stream, mut buffer) = (connect(address).await, vec![0; 1 << 16]);
        for mut left in [200; 10].into_iter().chain([REPLY.len()]) {
            stream.write_u32(left as u32).await.unwrap();
            while left > 0 {
                let len = stream.read(&mut buffer).await.unwrap();
                assert!(len > 0);
                left -= len;
            }
        }
        1
    };
    measure(|| in_tasks(16, task)).await
}

async fn connect(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

async fn accept_all<F>(listener: TcpListener, handle: impl Fn(TcpStream) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    while let Ok((stream, _)) = listener.accept().await {
        stream.set_nodelay(true).unwrap();
        tokio::spawn(handle(stream));
    }
}

/// 16 plain threads each send axum a request every 2 ms, whatever its replies take.
async fn latency(quantile: f64) -> f64 {
    const CLIENTS: u32 = 16;
    const PERIOD: Duration = Duration::from_millis(2);
    const WARM_UP: usize = 50;
    let address = serve(fixed_reply()).await;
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
