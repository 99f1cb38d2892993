//! An axum service, written for tokio alone, that answers quick requests beside other work.
//!
//! `mixed LOAD THREADS plain|expert` prints three numbers, in nanoseconds: the quick requests'
//! median latency, their 99th percentile, and the time per unit of the other work. The expert moves
//! the other work to `spawn_blocking`, or to a second runtime.

use std::hint::black_box;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use axum::serve::ListenerExt;
use axum::{Router, routing::get};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{mpsc, oneshot};

const WARM_UP: Duration = Duration::from_millis(300);
const MEASURED: Duration = Duration::from_millis(1500);
/// 400 quick requests a second, spread over the clients.
const QUICK_GAP: Duration = Duration::from_micros(2500);
const QUICK_CLIENTS: u32 = 8;
/// How long each kind of work lasts in the `shifting` load.
const SHIFT: Duration = Duration::from_millis(250);

/// The other work so far, in microseconds of computing or of blocking.
static WORK_DONE: AtomicU64 = AtomicU64::new(0);
/// The kind of work whose turn it is, in the `shifting` load.
static TURN: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
enum Work {
    Blocking,
    Hashing,
    Logins,
    Batches,
    Pipelines,
    FanOut,
    Chatter,
}

fn main() {
    let [_, load, threads, style] = &Vec::from_iter(std::env::args())[..] else {
        panic!("usage: mixed LOAD THREADS plain|expert");
    };
    let kinds: &[Work] = match &**load {
        "blocking" => &[Work::Blocking],
        "hashing" => &[Work::Hashing],
        "logins" => &[Work::Logins],
        "batches" | "upstream" => &[Work::Batches],
        "pipelines" => &[Work::Pipelines],
        "fan_out" => &[Work::FanOut],
        "chatter" => &[Work::Chatter],
        "blend" => &[Work::Blocking, Work::Hashing, Work::Batches],
        "shifting" => &[Work::Batches, Work::Hashing, Work::FanOut, Work::Blocking],
        _ => panic!("there is no load `{load}`"),
    };
    let (threads, is_expert) = (threads.parse().unwrap(), style == "expert");
    let runtime = match threads {
        1 => Builder::new_current_thread().enable_all().build().unwrap(),
        _ => pool(threads),
    };
    let second = is_expert.then(|| pool(threads));
    let background = second.as_ref().unwrap_or(&runtime).handle().clone();
    let address = runtime.block_on(serve(is_expert, load == "upstream"));
    thread::scope(|scope| {
        scope.spawn(|| {
            let shifts = load == "shifting";
            for (turn, &work) in kinds.iter().enumerate() {
                work.start(address, &background, Gate(shifts.then_some(turn)));
            }
            let turns = kinds.len();
            thread::spawn(move || {
                while shifts {
                    thread::sleep(SHIFT);
                    TURN.store((TURN.load(Relaxed) + 1) % turns, Relaxed);
                }
            });
            measure(address);
            std::process::exit(0);
        });
        runtime.block_on(std::future::pending::<()>());
    });
}

fn pool(workers: usize) -> Runtime {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(workers).enable_all().build().unwrap()
}

/// A fixed amount of work, which takes about this long on a 2 GHz core.
fn compute(micros: u64) {
    let mut state = 1u64;
    for _ in 0..micros * 330 {
        state = black_box(state).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ (state >> 29);
    }
    black_box(state);
    WORK_DONE.fetch_add(micros, Relaxed);
}

fn sleep_5_ms() {
    thread::sleep(Duration::from_millis(5));
    WORK_DONE.fetch_add(5000, Relaxed);
}

async fn serve(is_expert: bool, calls_upstream: bool) -> SocketAddr {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let (actor, mut inbox) = mpsc::channel::<(u32, oneshot::Sender<u32>)>(64);
    tokio::spawn(async move {
        while let Some((number, reply)) = inbox.recv().await {
            reply.send(number + 1).unwrap();
        }
    });
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let quick = async move || {
        let (reply, answer) = oneshot::channel();
        actor.send((20, reply)).await.unwrap();
        let number = answer.await.unwrap();
        assert_eq!(tokio::spawn(async move { 2 * number }).await.unwrap(), 42);
        if calls_upstream {
            let response = client.get(format!("http://{address}/upstream")).send();
            assert_eq!(response.await.unwrap().text().await.unwrap(), "done");
        }
        "done"
    };
    let slow = |work: fn()| {
        get(async move || {
            if is_expert {
                tokio::task::spawn_blocking(work).await.unwrap();
            } else {
                work();
            }
            "done"
        })
    };
    let app = Router::new()
        .route("/quick", get(quick))
        .route("/upstream", get(async || "done"))
        .route("/block", slow(sleep_5_ms))
        .route("/hash", slow(|| compute(20_000)));
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    address
}

/// Holds a kind of work back, unless it is its turn or it takes no turns.
#[derive(Clone, Copy)]
struct Gate(Option<usize>);

impl Gate {
    const RECHECK: Duration = Duration::from_millis(10);

    fn is_closed(self) -> bool {
        self.0.is_some_and(|turn| turn != TURN.load(Relaxed))
    }

    async fn pass(self) {
        while self.is_closed() {
            tokio::time::sleep(Self::RECHECK).await;
        }
    }
}

impl Work {
    fn start(self, address: SocketAddr, runtime: &Handle, gate: Gate) {
        let clients = |count, path: &'static str, keeps_alive: bool| {
            for _ in 0..count {
                thread::spawn(move || slow_client(address, path, keeps_alive, gate));
            }
        };
        let _runtime = runtime.enter();
        match self {
            Self::Blocking => clients(32, "/block", true),
            Self::Hashing => clients(8, "/hash", true),
            Self::Logins => clients(8, "/hash", false),
            Self::Batches => (0..64).for_each(|_| drop(tokio::spawn(batch(gate)))),
            Self::Pipelines => (0..8).for_each(|_| pipeline()),
            Self::FanOut => drop(tokio::spawn(fan_out(gate))),
            Self::Chatter => (0..500).for_each(|_| chatter()),
        }
    }
}

fn slow_client(address: SocketAddr, path: &str, keeps_alive: bool, gate: Gate) {
    loop {
        let mut stream = connect(address);
        for _ in 0..if keeps_alive { usize::MAX } else { 1 } {
            while gate.is_closed() {
                thread::sleep(Gate::RECHECK);
            }
            request(&mut stream, path);
        }
    }
}

async fn batch(gate: Gate) {
    loop {
        gate.pass().await;
        compute(500);
        tokio::task::yield_now().await;
    }
}

/// Four stages on channels, each of which computes for 100 µs an item.
fn pipeline() {
    let (source, mut input) = mpsc::channel(16);
    tokio::spawn(async move { while source.send(()).await.is_ok() {} });
    for _ in 0..4 {
        let (output, next_input) = mpsc::channel(16);
        let mut items = std::mem::replace(&mut input, next_input);
        tokio::spawn(async move {
            while let Some(item) = items.recv().await {
                compute(100);
                output.send(item).await.unwrap();
            }
        });
    }
    tokio::spawn(async move { while input.recv().await.is_some() {} });
}

async fn fan_out(gate: Gate) {
    loop {
        gate.pass().await;
        for child in Vec::from_iter((0..5000).map(|_| tokio::spawn(async { compute(20) }))) {
            child.await.unwrap();
        }
    }
}

/// Two tasks pass one message to and fro. No poll of theirs costs more than a quick request's.
fn chatter() {
    let ((to_first, first), (to_second, second)) = (mpsc::channel(1), mpsc::channel(1));
    to_first.try_send(()).unwrap();
    for (mut inbox, peer) in [(first, to_second), (second, to_first)] {
        tokio::spawn(async move {
            while let Some(message) = inbox.recv().await {
                compute(20);
                peer.send(message).await.unwrap();
            }
        });
    }
}

fn connect(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

fn request(stream: &mut TcpStream, path: &str) {
    let head = format!("GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n");
    stream.write_all(head.as_bytes()).unwrap();
    let (mut response, mut len) = ([0; 512], 0);
    while !response[..len].ends_with(b"\r\n\r\ndone") {
        let read = stream.read(&mut response[len..]).unwrap();
        assert!(read > 0, "the server closed the connection");
        len += read;
    }
    assert!(response.starts_with(b"HTTP/1.1 200"));
}

fn measure(address: SocketAddr) {
    let start = Instant::now() + WARM_UP;
    let client = |index| thread::spawn(move || quick_client(address, start, index));
    let clients = Vec::from_iter((0..QUICK_CLIENTS).map(client));
    let work_at = |time: Instant| {
        thread::sleep(time.saturating_duration_since(Instant::now()));
        (Instant::now(), WORK_DONE.load(Relaxed))
    };
    let (first, last) = (work_at(start), work_at(start + MEASURED));
    let per_unit = (last.0 - first.0).as_nanos() as f64 / (last.1 - first.1) as f64;

    let mut latencies = Vec::from_iter(clients.into_iter().flat_map(|it| it.join().unwrap()));
    latencies.sort();
    let percentile = |rank: usize| latencies[latencies.len() * rank / 100].as_nanos();
    println!("{} {} {per_unit}", percentile(50), percentile(99));
}

/// Sends at fixed times, and counts each latency from when the request was due. Those that are still
/// unsent at the end count with the time that they have waited by then.
fn quick_client(address: SocketAddr, start: Instant, index: u32) -> Vec<Duration> {
    let (mut stream, end) = (connect(address), start + MEASURED);
    request(&mut stream, "/quick");
    let times = (0..).map(|round| start + QUICK_GAP * (round * QUICK_CLIENTS + index));
    let latency = |due: Instant| {
        if Instant::now() < end {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            request(&mut stream, "/quick");
        }
        due.elapsed()
    };
    times.take_while(|&due| due < end).map(latency).collect()
}
