//! A TCP echo server: one task a connection.
//!
//! ```sh
//! cargo run --example echo
//! nc 127.0.0.1 7000
//! ```

use std::time::Duration;

use clap::Parser;
use wakeline::io::{self, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream};

/// Sends back whatever it is sent.
#[derive(Parser)]
struct Options {
    /// The address to listen on. Port 0 picks a free one.
    #[arg(long, default_value = "127.0.0.1:7000")]
    listen: String,
}

#[wakeline::main]
async fn main() -> io::Result<()> {
    let listener = TcpListener::bind(Options::parse().listen).await?;
    println!("listening on {}", listener.local_addr()?);
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => {
                wakeline::spawn(async move {
                    if let Err(error) = echo(stream).await {
                        eprintln!("{peer}: {error}");
                    }
                });
            }
            // Usually the descriptors have run out, which passes when a client leaves.
            Err(error) => {
                eprintln!("accept: {error}");
                wakeline::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn echo(stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (reader, mut writer) = stream.into_split();
    io::copy(reader, &mut writer).await?;
    writer.close().await
}
