//! The program whose build is timed. The report appends the imports of `rt` and `Client`.

use std::error::Error;
use std::time::Duration;

use rt::io::{AsyncReadExt, AsyncWriteExt};
use rt::net::TcpListener;

#[rt::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let server = rt::spawn(async move {
        let (mut stream, _) = listener.accept().await?;
        let mut request = Vec::new();
        while !request.ends_with(b"\r\n\r\n") {
            let mut byte = [0];
            stream.read_exact(&mut byte).await?;
            request.extend(byte);
        }
        rt::time::sleep(Duration::from_millis(1)).await;
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nhello").await
    });
    let reply = rt::time::timeout(Duration::from_secs(30), fetch(address)).await??;
    assert!(reply.ends_with("hello"));
    Ok(server.await??)
}

#[cfg(not(feature = "http"))]
async fn fetch(address: std::net::SocketAddr) -> Result<String, Box<dyn Error>> {
    let mut stream = rt::net::TcpStream::connect(address).await?;
    stream.write_all(b"GET / HTTP/1.1\r\n\r\n").await?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await?;
    Ok(reply)
}

#[cfg(feature = "http")]
async fn fetch(address: std::net::SocketAddr) -> Result<String, Box<dyn Error>> {
    let client = Client::builder().no_proxy().build()?;
    let response = client.get(format!("http://{address}/")).send().await?;
    Ok(response.text().await?)
}
