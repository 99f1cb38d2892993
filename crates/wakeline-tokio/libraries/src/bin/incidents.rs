//! An axum service, written for tokio, in which each route starts an incident that real services
//! have had. It prints its address.
//!
//! A comment such as `// <name>` marks the line that is at fault.

use std::convert::Infallible;
use std::hint::black_box;
use std::sync::{Arc, Barrier, LazyLock};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::routing::get;
use dashmap::DashMap;
use deadpool::managed::{Metrics, RecycleResult};
use rustix::time::{ClockId, clock_gettime};
use tokio::net::TcpListener;
use tokio::sync::{Mutex, Notify, mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

const MILLI: Duration = Duration::from_millis(1);
const HOUR: Duration = Duration::from_secs(3600);
const BLOCKING_THREADS: usize = 8;

static SESSIONS: LazyLock<DashMap<u8, u64>> = LazyLock::new(DashMap::new);
static STOP: Notify = Notify::const_new();

async fn slow() {
    std::thread::sleep(400 * MILLI); // <slow>
}

async fn guard() {
    let mut visits = SESSIONS.entry(0).or_default(); // <guard>
    sleep(HOUR).await;
    *visits += 1;
}

/// Takes 60 ms of a core, however fast or loaded the machine is.
fn stretch(mut key: u64) -> u64 {
    let used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let start = used();
    while used() - start < 60 * MILLI {
        (0..10_000).for_each(|_| key = black_box(key.wrapping_mul(31)));
    }
    key
}

async fn hash() -> String {
    let key = stretch(7); // <hash>
    key.to_string()
}

async fn spin() {
    let (_, mut commands) = mpsc::channel::<()>(1);
    loop {
        tokio::select! { _ = commands.recv() => {}, () = sleep(HOUR) => {} } // <spin>
    }
}

struct Database;

impl deadpool::managed::Manager for Database {
    type Type = ();
    type Error = Infallible;

    async fn create(&self) -> Result<(), Infallible> {
        Ok(())
    }

    async fn recycle(&self, (): &mut (), _: &Metrics) -> RecycleResult<Infallible> {
        Ok(())
    }
}

impl bb8::ManageConnection for Database {
    type Connection = ();
    type Error = Infallible;

    async fn connect(&self) -> Result<(), Infallible> {
        Ok(())
    }

    async fn is_valid(&self, (): &mut ()) -> Result<(), Infallible> {
        Ok(())
    }

    fn has_broken(&self, (): &mut ()) -> bool {
        false
    }
}

async fn deadpool(State(pool): State<deadpool::managed::Pool<Database>>) {
    let _order = pool.get().await;
    sleep(500 * MILLI).await;
    let _customer = pool.get().await; // <deadpool>
}

async fn bb8(State(pool): State<bb8::Pool<Database>>) {
    let _order = pool.get().await;
    sleep(500 * MILLI).await;
    let _customer = pool.get().await; // <bb8>
}

async fn nested() {
    let all_run = Arc::new(Barrier::new(BLOCKING_THREADS));
    for all_run in vec![all_run; BLOCKING_THREADS] {
        spawn_blocking(move || {
            all_run.wait();
            let runtime = tokio::runtime::Handle::current();
            runtime.block_on(spawn_blocking(|| ())) // <nested>
        });
    }
}

async fn backlog() {
    let (events, mut queue) = mpsc::unbounded_channel(); // <backlog>
    tokio::spawn(
        async move { while (queue.recv().await, sleep(100 * MILLI).await).0.is_some() {} },
    );
    while events.send(0_u64).is_ok() {
        sleep(MILLI).await;
    }
}

async fn died() {
    let refresh = async {
        for attempts_left in [2, 1, 0] {
            sleep(10 * MILLI).await;
            assert!(attempts_left > 0);
        }
    };
    tokio::spawn(refresh); // <died>
}

async fn heartbeat() {
    loop {
        sleep(HOUR).await; // <leak>
    }
}

async fn leak() {
    (0..500).for_each(|_| drop(tokio::spawn(heartbeat())));
}

async fn shutdown() {
    let (started, has_started) = oneshot::channel();
    spawn_blocking(|| {
        let _ = started.send(());
        std::thread::sleep(HOUR); // <shutdown>
    });
    let _ = has_started.await;
    STOP.notify_one();
}

/// Whether to ask the peer before replying, and the means to reply.
type Question = (bool, oneshot::Sender<()>);

async fn ask(actor: &mpsc::Sender<Question>, asks_back: bool) {
    let (reply, answer) = oneshot::channel();
    let _ = actor.send((asks_back, reply)).await;
    let _ = answer.await; // <actors>
}

async fn actor(mut inbox: mpsc::Receiver<Question>, peer: mpsc::Sender<Question>) {
    while let Some((asks_back, reply)) = inbox.recv().await {
        if asks_back {
            ask(&peer, true).await;
        }
        let _ = reply.send(());
    }
}

async fn actors() {
    let (to_users, users) = mpsc::channel(8);
    let (to_orders, orders) = mpsc::channel(8);
    tokio::spawn(actor(users, to_orders.clone()));
    tokio::spawn(actor(orders, to_users.clone()));
    for _ in 0..10 {
        ask(&to_orders, false).await;
    }
    ask(&to_users, true).await;
}

/// One request in a thousand meets a refresh that holds the lock for 300 ms.
async fn rare(State(requests): State<Arc<Mutex<u32>>>) {
    let mut count = requests.clone().lock_owned().await;
    *count += 1;
    if *count % 1000 == 500 {
        tokio::spawn(async { (sleep(300 * MILLI).await, count).0 }); // <rare>
    }
}

async fn serve() -> std::io::Result<()> {
    let managed = deadpool::managed::Pool::builder(Database)
        .max_size(2)
        .build()
        .unwrap();
    let pool = bb8::Pool::builder()
        .max_size(2)
        .connection_timeout(HOUR)
        .build_unchecked(Database);
    let app = Router::new()
        .route("/slow", get(slow))
        .route("/guard", get(guard))
        .route("/hash", get(hash))
        .route("/spin", get(spin))
        .route("/deadpool", get(deadpool).with_state(managed))
        .route("/bb8", get(bb8).with_state(pool))
        .route("/nested", get(nested))
        .route("/backlog", get(backlog))
        .route("/died", get(died))
        .route("/leak", get(leak))
        .route("/shutdown", get(shutdown))
        .route("/actors", get(actors))
        .route("/rare", get(rare).with_state(Arc::default()));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    axum::serve(listener, app)
        .with_graceful_shutdown(STOP.notified())
        .await
}

fn main() -> std::io::Result<()> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .worker_threads(2)
        .max_blocking_threads(BLOCKING_THREADS);
    builder.enable_all().build()?.block_on(serve())
}
