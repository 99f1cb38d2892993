//! An axum JSON service with a WebSocket route, Prometheus metrics and a graceful shutdown.
//!
//! ```sh
//! cargo run --example axum-service -- 127.0.0.1:3000
//! curl --json '{"text": "hello"}' 127.0.0.1:3000/notes
//! curl 127.0.0.1:3000/notes/0
//! curl 127.0.0.1:3000/metrics
//! ```
//!
//! A WebSocket at `/feed` gets each new note. Ctrl-C or SIGTERM ends the service once every request
//! has been answered.

use std::sync::{Arc, RwLock};
use std::{env, io};

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use prometheus_client::encoding::text;
use prometheus_client::registry::Registry;
use serde::{Deserialize, Serialize};
use wakeline::net::TcpListener;
use wakeline::runtime::{Builder, Handle, MetricsCollector};
use wakeline::sync::{broadcast, watch};
use wakeline::time::{Duration, timeout};

const MAX_NOTES: usize = 10_000;
const MAX_BODY: usize = 4096;

#[derive(Deserialize)]
struct Draft {
    text: String,
}

#[derive(Clone, Serialize)]
struct Note {
    id: usize,
    text: String,
}

struct Board {
    notes: RwLock<Vec<Note>>,
    news: broadcast::Sender<Note>,
    /// Tells the WebSockets to close. Each holds a receiver until it has.
    closing: watch::Sender<bool>,
}

type Refusal = (StatusCode, &'static str);

fn main() -> io::Result<()> {
    let address = env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    // axum's WebSocket extractor calls `tokio::spawn`. The other routes need no tokio context.
    let runtime = Builder::new_multi_thread().tokio_context().build()?;
    runtime.block_on(run(&address))
}

async fn run(address: &str) -> io::Result<()> {
    let board = Arc::new(Board {
        notes: RwLock::default(),
        news: broadcast::channel(256).0,
        closing: watch::channel(false).0,
    });
    let mut registry = Registry::default();
    registry.register_collector(Box::new(MetricsCollector::new([&Handle::current()])));
    let app = Router::new()
        .route("/notes", post(add_note))
        .route("/notes/{id}", get(read_note))
        .route("/feed", any(open_feed))
        .route("/metrics", get(read_metrics).with_state(Arc::new(registry)))
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .with_state(board.clone());

    let stop = stop_signal()?;
    let listener = TcpListener::bind(address).await?;
    println!("listening on {}", listener.local_addr()?);
    let served = wakeline::compat::serve(listener, app)
        .with_graceful_shutdown(async {
            stop.await;
            println!("shutting down");
        })
        .shutdown_timeout(Duration::from_secs(25))
        .await;

    // The server does not wait for upgraded connections, so say goodbye to those here.
    board.closing.send_replace(true);
    timeout(Duration::from_secs(5), board.closing.closed()).await?;
    served
}

/// Listens from this call on, so that a signal that comes early is not fatal.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use wakeline::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        wakeline::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = wakeline::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

async fn add_note(
    State(board): State<Arc<Board>>,
    Json(Draft { text }): Json<Draft>,
) -> Result<(StatusCode, Json<Note>), Refusal> {
    let mut notes = board.notes.write().unwrap();
    let id = notes.len();
    if id == MAX_NOTES {
        return Err((StatusCode::INSUFFICIENT_STORAGE, "the board is full"));
    }
    let note = Note { id, text };
    notes.push(note.clone());
    // It fails only if nobody is listening.
    let _ = board.news.send(note.clone());
    Ok((StatusCode::CREATED, Json(note)))
}

async fn read_note(
    State(board): State<Arc<Board>>,
    Path(id): Path<usize>,
) -> Result<Json<Note>, Refusal> {
    let note = board.notes.read().unwrap().get(id).cloned();
    note.map(Json)
        .ok_or((StatusCode::NOT_FOUND, "no such note"))
}

async fn read_metrics(
    State(registry): State<Arc<Registry>>,
) -> Result<impl IntoResponse, StatusCode> {
    let mut page = String::new();
    text::encode(&mut page, &registry).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, format)], page))
}

async fn open_feed(State(board): State<Arc<Board>>, upgrade: WebSocketUpgrade) -> Response {
    let (news, closing) = (board.news.subscribe(), board.closing.subscribe());
    // The callback runs on the tokio thread. Moving on to a worker also puts the feed in dumps.
    upgrade
        .max_message_size(MAX_BODY)
        .on_upgrade(async |socket| drop(wakeline::spawn(feed(socket, news, closing))))
}

async fn feed(
    mut socket: WebSocket,
    mut news: broadcast::Receiver<Note>,
    mut closing: watch::Receiver<bool>,
) -> Result<(), axum::Error> {
    let (code, reason) = loop {
        wakeline::select! {
            // Notes come first, so that none is lost to a shutdown.
            biased;
            note = news.recv() => {
                let Ok(note) = note else { break (close_code::AGAIN, "too slow") };
                let json = serde_json::to_string(&note).map_err(axum::Error::new)?;
                socket.send(Message::text(json)).await?;
            }
            _ = closing.changed() => break (close_code::AWAY, "shutting down"),
            // Reading answers pings, and notices that the client has left.
            message = socket.recv() => {
                if message.transpose()?.is_none() {
                    return Ok(());
                }
            }
        }
    };
    let reason = reason.into();
    let farewell = Message::Close(Some(CloseFrame { code, reason }));
    socket.send(farewell).await
}
