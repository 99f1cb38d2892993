//! An axum service, written for tokio, in which each route hangs. It prints its address.
//!
//! A comment such as `// <name>` marks the line that the route `/name` is stuck on.

use std::pin::pin;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::{Barrier, Mutex, RwLock, Semaphore, mpsc, oneshot};

/// What two opposite requests share. The barrier makes both take their first lock.
struct Pair<T> {
    locks: T,
    both: Barrier,
}

type Shared<T> = State<Arc<Pair<T>>>;

fn pair<T>(locks: T) -> Arc<Pair<T>> {
    let both = Barrier::new(2);
    Arc::new(Pair { locks, both })
}

async fn mutexes(State(it): Shared<[Mutex<()>; 2]>, Path(side): Path<usize>) {
    let _first = it.locks[side].lock().await;
    it.both.wait().await;
    let _second = it.locks[1 - side].lock().await; // <mutexes>
}

async fn owned(State(it): Shared<[Arc<Mutex<()>>; 2]>, Path(side): Path<usize>) {
    // As an earlier request would have: it shows that these guards stay with their takers.
    drop(it.locks[side].clone().lock_owned().await);
    let _first = it.locks[side].clone().lock_owned().await;
    it.both.wait().await;
    let _second = it.locks[1 - side].clone().lock_owned().await; // <owned>
}

async fn rwlocks(State(it): Shared<[RwLock<()>; 2]>, Path(side): Path<usize>) {
    let _first = it.locks[side].read().await;
    it.both.wait().await;
    let _second = it.locks[1 - side].write().await; // <rwlocks>
}

async fn semaphore(State(it): Shared<Semaphore>) {
    drop(it.locks.acquire().await);
    let _first = it.locks.acquire().await;
    it.both.wait().await;
    let _second = it.locks.acquire().await; // <semaphore>
}

async fn futurelock() {
    let mutex = Mutex::new(());
    let (held, mut shelved) = (mutex.lock().await, pin!(mutex.lock()));
    tokio::select! {
        biased;
        _ = &mut shelved => {}
        () = tokio::task::yield_now() => {}
    }
    drop(held);
    let _guard = mutex.lock().await; // <futurelock>
}

async fn actor(mut inbox: mpsc::Receiver<u8>, peer: mpsc::Sender<u8>) {
    while let Some(message) = inbox.recv().await {
        for _ in 0..4 {
            peer.send(message).await.unwrap(); // <actors>
        }
    }
}

async fn actors() {
    let ((to_a, a), (to_b, b)) = (mpsc::channel(1), mpsc::channel(1));
    to_a.send(0).await.unwrap();
    let _ = tokio::join!(tokio::spawn(actor(a, to_b)), tokio::spawn(actor(b, to_a)));
}

async fn parked() {
    let (_reply, answer) = oneshot::channel::<u8>();
    let _ = answer.await; // <parked>
}

async fn foreign() {
    let (_reply, answer) = futures_channel::oneshot::channel::<u8>();
    let _ = answer.await; // <foreign>
}

async fn silent() {
    #[cfg(feature = "heavy")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let _ = client.get(url).send().await; // <silent>
}

#[cfg(feature = "heavy")]
async fn blpop(Path(port): Path<u16>) {
    let client = redis::Client::open(("127.0.0.1", port)).unwrap();
    let config = redis::AsyncConnectionConfig::new()
        .set_connection_timeout(None)
        .set_response_timeout(None);
    let connecting = client.get_multiplexed_async_connection_with_config(&config);
    let (mut redis, mut pop) = (connecting.await.unwrap(), redis::cmd("BLPOP"));
    let _ = pop.arg("jobs").arg(0).exec_async(&mut redis).await; // <blpop>
}

#[tokio::main(worker_threads = 2)]
async fn main() -> std::io::Result<()> {
    fn two<T: Default>() -> Arc<Pair<[T; 2]>> {
        pair(Default::default())
    }
    let permits = pair(Semaphore::new(2));
    let app = Router::new()
        .route("/mutexes/{side}", get(mutexes).with_state(two()))
        .route("/owned/{side}", get(owned).with_state(two()))
        .route("/rwlocks/{side}", get(rwlocks).with_state(two()))
        .route("/semaphore/{side}", get(semaphore).with_state(permits))
        .route("/futurelock", get(futurelock))
        .route("/actors", get(actors))
        .route("/parked", get(parked))
        .route("/foreign", get(foreign))
        .route("/silent", get(silent));
    #[cfg(feature = "heavy")]
    let app = app.route("/blpop/{port}", get(blpop));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    axum::serve(listener, app).await
}
