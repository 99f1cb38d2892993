//! Loopback connections.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Result;
use fastrand::Rng;
use wakeline::io::{self, AsyncReadExt, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream};

use crate::stage::Stage;

pub(super) async fn connections(stage: &Stage, rng: &mut Rng) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let mut pairs = Vec::new();
    for _ in 0..rng.usize(1..4) {
        let client = stage.spawn(converse(address, rng.fork()));
        let (stream, _) = listener.accept().await?;
        pairs.push((client, stage.spawn(echo(stream))));
    }
    for (client, server) in pairs {
        client.await??;
        match server.await? {
            Err(error) if error.kind() == io::ErrorKind::ConnectionReset => {}
            ending => ending?,
        }
    }
    Ok(())
}

async fn echo(mut stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut buffer = vec![0; 16 * 1024];
    while let count @ 1.. = stream.read(&mut buffer).await? {
        stream.write_all(&buffer[..count]).await?;
    }
    Ok(())
}

async fn converse(server: SocketAddr, mut rng: Rng) -> io::Result<()> {
    let stream = TcpStream::connect(server).await?;
    stream.set_nodelay(true)?;
    // Ending with a reset leaves no TIME_WAIT, which would use up the ports in a long run.
    stream.set_zero_linger()?;
    let (mut reader, mut writer) = io::split(stream);
    for _ in 0..rng.usize(1..5) {
        let mut sent = vec![0; 1 << rng.u8(..18)];
        rng.fill(&mut sent);
        let mut echoed = vec![0; sent.len()];
        wakeline::try_join!(writer.write_all(&sent), reader.read_exact(&mut echoed))?;
        assert!(sent == echoed, "the echo differs from what was sent");
    }
    Ok(())
}
