use std::time::Duration;

use wakeline::io::{self, AsyncReadExt, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream};
use wakeline_sim::{Builder, Result, Sim};

pub(crate) const MS: Duration = Duration::from_millis(1);
pub(crate) const SECOND: Duration = Duration::from_secs(1);

/// Every packet takes 10 ms, and there is time for any timeout.
pub(crate) fn steady() -> Builder {
    let mut builder = Builder::new();
    builder.rng_seed(1).simulation_duration(100_000 * SECOND);
    builder
        .min_message_latency(10 * MS)
        .max_message_latency(10 * MS);
    builder
}

pub(crate) async fn echo() -> Result {
    let listener = TcpListener::bind("0.0.0.0:7").await?;
    loop {
        let (stream, _) = listener.accept().await?;
        wakeline::spawn(async move { io::copy(&stream, &mut &stream).await });
    }
}

/// Runs `client` beside a host "echo".
pub(crate) fn with_echo(
    builder: &Builder,
    client: impl Future<Output = Result> + 'static,
) -> Sim<'static> {
    let mut sim = builder.build();
    sim.host("echo", echo);
    sim.client("client", client);
    sim
}

pub(crate) async fn ping(mut stream: &TcpStream) -> io::Result<()> {
    let mut reply = [0; 4];
    stream.write_all(b"ping").await?;
    stream.read_exact(&mut reply).await?;
    assert_eq!(&reply, b"ping");
    Ok(())
}

/// Bytes in which a lost, repeated or misplaced piece shows.
pub(crate) fn pattern(len: usize) -> Vec<u8> {
    let period: Vec<u8> = (0..251).collect();
    period.repeat(len.div_ceil(251))[..len].to_vec()
}
