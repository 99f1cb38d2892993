//! A chat server: every line that a client sends goes to all of them.
//!
//! ```sh
//! cargo run --example chat
//! nc 127.0.0.1 7001     # in as many terminals as you like
//! ```
//!
//! It shows what a service needs beyond its purpose: a limit on every input, a timeout on every
//! wait, no way for one client to hold up the rest, and an orderly end on Ctrl-C.

mod client;

use std::pin::pin;
use std::time::Duration;

use clap::Parser;
use wakeline::net::TcpListener;
use wakeline::sync::{CancellationToken, broadcast};
use wakeline::task::JoinSet;
use wakeline::{io, select, signal, time};

use client::Room;

/// How many messages a client may fall behind. All clients share the one copy of each, so this and
/// the line limit bound the memory that slow clients can hold.
const HISTORY: usize = 16 * 1024;

/// Passes each line from a client on to every client.
#[derive(Parser)]
struct Options {
    /// The address to listen on. Port 0 picks a free one.
    #[arg(long, default_value = "127.0.0.1:7001")]
    listen: String,
    /// Disconnect a client that has sent no line for this many seconds.
    #[arg(long, default_value_t = 600)]
    idle_timeout: u64,
    /// Disconnect a client that sends a line of more than this many bytes.
    #[arg(long, default_value_t = 1024)]
    max_line: u16,
}

// On one thread the tasks take strict turns, so a client that floods the room gets one line in for
// each turn that the others get to pass lines on.
#[wakeline::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let options = Options::parse();
    let listener = TcpListener::bind(options.listen).await?;
    println!("listening on {}", listener.local_addr()?);

    let room = Room {
        messages: broadcast::Sender::new(HISTORY),
        closing: CancellationToken::new(),
        idle_timeout: Duration::from_secs(options.idle_timeout),
        max_line: options.max_line.into(),
    };
    let mut clients = JoinSet::new();
    let mut guests = 0_u64;
    let mut interrupted = pin!(signal::ctrl_c());
    loop {
        select! {
            biased;
            result = &mut interrupted => break result?,
            // The set keeps a finished task until it is joined.
            Some(_) = clients.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    guests += 1;
                    clients.spawn(client::serve(stream, format!("guest{guests}"), room.clone()));
                }
                // Usually the descriptors have run out, which passes when a client leaves.
                Err(error) => {
                    eprintln!("accept: {error}");
                    time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }

    drop(listener);
    room.closing.cancel();
    while clients.join_next().await.is_some() {}
    println!("closed");
    Ok(())
}
