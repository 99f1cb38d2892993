//! Two of wakeline's layers, the timer and the HTTP client, inside a tokio program.
//!
//! There is no wakeline runtime here, and nothing to set up: tokio polls their futures like any
//! others. The program asks a tokio server of its own for a page a few times, and then gives up on
//! one that never comes.

use std::error::Error;
use std::io;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use wakeline_http::Client;
use wakeline_timer::{Duration, interval, timeout};

fn main() -> Result<(), Box<dyn Error>> {
    // tokio's own timers are left off.
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_io().build()?.block_on(run())
}

async fn run() -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let server = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(answer(stream));
        }
    });

    let client = Client::builder().no_proxy().build()?;
    let mut ticks = interval(Duration::from_millis(10));
    for round in 1..=3 {
        ticks.tick().await;
        // A request is a plain future, so tokio can spawn it.
        let response = tokio::spawn(client.get(format!("{server}/hello")).send()).await??;
        println!("{round}: {}", response.text().await?);
    }

    let never = client.get(format!("{server}/never")).send();
    match timeout(Duration::from_millis(20), never).await {
        Ok(response) => println!("/never: {}", response?.status()),
        Err(_) => println!("/never: timed out"),
    }
    Ok(())
}

/// Just enough of a server: it answers `/hello`, and ignores any other request.
async fn answer(mut stream: TcpStream) -> io::Result<()> {
    const HELLO: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 16\r\n\r\nhello from tokio";
    let (reader, mut writer) = stream.split();
    let mut lines = BufReader::new(reader).lines();
    while let Some(request) = lines.next_line().await? {
        while (lines.next_line().await?).is_some_and(|header| !header.is_empty()) {}
        if request.starts_with("GET /hello ") {
            writer.write_all(HELLO).await?;
        }
    }
    Ok(())
}
