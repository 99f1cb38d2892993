//! Each kind of socket, with both ends on the runtime.

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::net::{TcpListener, TcpStream, UdpSocket, UnixDatagram, UnixStream};
use tokio::sync::{Mutex, Semaphore};

use crate::Run::Task;
use crate::harness::{in_tasks, measure};
use crate::{KIB, Workloads, each};

pub const ALL: Workloads = &[
    (
        "tcp_ping_pong",
        Task(|| Box::pin(async { ping_pong(vec![tcp().await]).await })),
    ),
    ("tcp_64_connections", Task(|| Box::pin(many_connections()))),
    (
        "tcp_bulk",
        Task(|| Box::pin(async { stream(tcp().await, 64 * KIB).await })),
    ),
    ("tcp_connect", Task(|| Box::pin(connect()))),
    (
        "unix_ping_pong",
        Task(|| Box::pin(async { ping_pong(vec![unix()]).await })),
    ),
    (
        "unix_bulk",
        Task(|| Box::pin(async { stream(unix(), 64 * KIB).await })),
    ),
    ("pipe_ping_pong", Task(|| Box::pin(pipes()))),
    ("udp_ping_pong", Task(|| Box::pin(udp_ping_pong()))),
    ("udp_flood", Task(|| Box::pin(udp_flood()))),
    ("unix_datagrams", Task(|| Box::pin(unix_datagrams()))),
];

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for S {}

pub async fn tcp() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let near = TcpStream::connect(listener.local_addr().unwrap());
    let (near, (far, _)) = tokio::try_join!(near, listener.accept()).unwrap();
    near.set_nodelay(true).unwrap();
    far.set_nodelay(true).unwrap();
    (near, far)
}

fn unix() -> (UnixStream, UnixStream) {
    UnixStream::pair().unwrap()
}

async fn udp() -> (UdpSocket, UdpSocket) {
    let near = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let far = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    near.connect(far.local_addr().unwrap()).await.unwrap();
    far.connect(near.local_addr().unwrap()).await.unwrap();
    (near, far)
}

pub async fn echo(mut stream: impl Stream) {
    let mut buffer = [0; KIB];
    while let Ok(len @ 1..) = stream.read(&mut buffer).await {
        stream.write_all(&buffer[..len]).await.unwrap();
    }
}

/// Round trips of 64 bytes, on each pair at once.
pub async fn ping_pong<S: Stream>(pairs: Vec<(S, S)>) -> f64 {
    let trips = 640 / pairs.len();
    let ends = Vec::from_iter(pairs.into_iter().map(|(near, far)| {
        tokio::spawn(echo(far));
        Arc::new(Mutex::new(near))
    }));
    let client = |near: Arc<Mutex<S>>| async move {
        let (mut near, mut reply) = (near.lock().await, [0; KIB]);
        for _ in 0..trips {
            near.write_all(&[7; 64]).await.unwrap();
            assert_eq!(near.read(&mut reply).await.unwrap(), 64);
        }
        trips
    };
    measure(|| {
        let mut clients = ends.iter().cloned().map(client);
        in_tasks(ends.len(), move || clients.next().unwrap())
    })
    .await
}

async fn many_connections() -> f64 {
    let mut pairs = Vec::new();
    for _ in 0..64 {
        pairs.push(tcp().await);
    }
    ping_pong(pairs).await
}

async fn pipes() -> f64 {
    let (there, back) = (pipe::pipe().unwrap(), pipe::pipe().unwrap());
    let near = tokio::io::join(back.1, there.0);
    ping_pong(vec![(near, tokio::io::join(there.1, back.0))]).await
}

/// One task writes chunks without end, and another reads them.
pub async fn stream<S: Stream>((near, mut far): (S, S), chunk: usize) -> f64 {
    tokio::spawn(async move {
        let chunk = vec![7; chunk];
        while far.write_all(&chunk).await.is_ok() {}
    });
    let reader = Mutex::new((near, vec![0; chunk]));
    measure(|| async {
        let (near, buffer) = &mut *reader.lock().await;
        for _ in 0..256 {
            near.read_exact(buffer).await.unwrap();
            assert_eq!(buffer[chunk - 1], 7);
        }
        256
    })
    .await
}

async fn connect() -> f64 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            tokio::spawn(async move { stream.write_u8(7).await });
        }
    });
    each(20, || async {
        let mut stream = TcpStream::connect(address).await.unwrap();
        assert_eq!(stream.read_u8().await.unwrap(), 7);
    })
    .await
}

async fn udp_ping_pong() -> f64 {
    let (near, far) = udp().await;
    tokio::spawn(async move {
        let mut buffer = [0; KIB];
        while let Ok((len, peer)) = far.recv_from(&mut buffer).await {
            far.send_to(&buffer[..len], peer).await.unwrap();
        }
    });
    each(200, || async {
        near.send(&[7; 64]).await.unwrap();
        assert_eq!(near.recv(&mut [0; KIB]).await.unwrap(), 64);
    })
    .await
}

/// The sender stays at most 128 datagrams ahead, so that the kernel drops none.
async fn udp_flood() -> f64 {
    const BURST: usize = 64;
    let (near, far) = udp().await;
    let bursts = Arc::new(Semaphore::new(2));
    let allowed = bursts.clone();
    tokio::spawn(async move {
        while let Ok(permit) = allowed.acquire().await {
            permit.forget();
            for _ in 0..BURST {
                let Ok(_) = far.send(&[7; 64]).await else {
                    return;
                };
            }
        }
    });
    measure(|| async {
        for _ in 0..8 {
            for _ in 0..BURST {
                assert_eq!(near.recv(&mut [0; KIB]).await.unwrap(), 64);
            }
            bursts.add_permits(1);
        }
        8 * BURST
    })
    .await
}

async fn unix_datagrams() -> f64 {
    let (near, far) = UnixDatagram::pair().unwrap();
    tokio::spawn(async move { while far.send(&[7; 64]).await.is_ok() {} });
    each(1_000, || async {
        assert_eq!(near.recv(&mut [0; KIB]).await.unwrap(), 64);
    })
    .await
}
