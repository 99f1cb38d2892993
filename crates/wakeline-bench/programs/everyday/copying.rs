//! Copying, pipes in memory, buffers and codecs.

use futures_util::{SinkExt, StreamExt};
use tokio::fs::File;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter, duplex};
use tokio_util::bytes::Bytes;
use tokio_util::codec::{FramedRead, FramedWrite, LengthDelimitedCodec, LinesCodec};

use crate::Run::Task;
use crate::files::file_of;
use crate::harness::measure;
use crate::sockets::{ping_pong, stream, tcp};
use crate::{KIB, MIB, Workloads, each, text};

pub const ALL: Workloads = &[
    ("copy_1k", Task(|| Box::pin(copy_in_memory()))),
    ("copy_socket_8m", Task(|| Box::pin(copy_between_sockets()))),
    ("copy_file_8m", Task(|| Box::pin(copy_file_to_socket()))),
    ("duplex_64", Task(|| Box::pin(stream(duplex(8 * KIB), 64)))),
    (
        "duplex_64k",
        Task(|| Box::pin(stream(duplex(64 * KIB), 64 * KIB))),
    ),
    (
        "duplex_ping_pong",
        Task(|| Box::pin(ping_pong(vec![duplex(KIB)]))),
    ),
    ("buffered_integers", Task(|| Box::pin(buffered_integers()))),
    ("lines_codec", Task(|| Box::pin(lines_codec()))),
    ("length_codec_16k", Task(|| Box::pin(length_codec()))),
];

async fn copy_in_memory() -> f64 {
    let input = text(KIB);
    each(1_000, || async {
        let mut output = Vec::new();
        io::copy(&mut &input[..], &mut output).await.unwrap();
        assert!(output == input);
    })
    .await
}

async fn drain(mut reader: impl AsyncReadExt + Unpin) -> usize {
    let (mut buffer, mut total) = (vec![0; 64 * KIB], 0);
    while let len @ 1.. = reader.read(&mut buffer).await.unwrap() {
        total += len;
    }
    total
}

async fn copy_between_sockets() -> f64 {
    let input = Bytes::from(text(8 * MIB));
    each(1, || async {
        let ((mut source, mut from), (mut to, sink)) = (tcp().await, tcp().await);
        let input = input.clone();
        tokio::spawn(async move { source.write_all(&input).await.unwrap() });
        tokio::spawn(async move { io::copy(&mut from, &mut to).await.unwrap() });
        assert_eq!(drain(sink).await, 8 * MIB);
    })
    .await
}

async fn copy_file_to_socket() -> f64 {
    let (_folder, path) = file_of(8 * MIB);
    each(1, || async {
        let (mut file, (mut to, sink)) = (File::open(&path).await.unwrap(), tcp().await);
        tokio::spawn(async move { io::copy(&mut file, &mut to).await.unwrap() });
        assert_eq!(drain(sink).await, 8 * MIB);
    })
    .await
}

async fn buffered_integers() -> f64 {
    const COUNT: u32 = 50_000;
    measure(|| async {
        let (near, far) = tcp().await;
        tokio::spawn(async move {
            let mut writer = BufWriter::new(far);
            for number in 0..COUNT {
                writer.write_u32(number).await.unwrap();
            }
            writer.flush().await.unwrap();
        });
        let mut reader = BufReader::new(near);
        for number in 0..COUNT {
            assert_eq!(reader.read_u32().await.unwrap(), number);
        }
        COUNT as usize
    })
    .await
}

async fn lines_codec() -> f64 {
    const COUNT: usize = 10_000;
    measure(|| async {
        let (near, far) = tcp().await;
        tokio::spawn(async move {
            let mut lines = FramedWrite::new(far, LinesCodec::new());
            for _ in 0..COUNT {
                lines.feed("a line of a chat, or of a log").await.unwrap();
            }
            SinkExt::<&str>::flush(&mut lines).await.unwrap();
        });
        let lines = FramedRead::new(near, LinesCodec::new());
        assert_eq!(lines.map(Result::unwrap).count().await, COUNT);
        COUNT
    })
    .await
}

async fn length_codec() -> f64 {
    const COUNT: usize = 300;
    let frame = Bytes::from(text(16 * KIB));
    measure(|| async {
        let ((near, far), frame) = (tcp().await, frame.clone());
        tokio::spawn(async move {
            let mut frames = FramedWrite::new(far, LengthDelimitedCodec::new());
            for _ in 0..COUNT {
                frames.send(frame.clone()).await.unwrap();
            }
        });
        let frames = FramedRead::new(near, LengthDelimitedCodec::new());
        assert_eq!(frames.map(Result::unwrap).count().await, COUNT);
        COUNT
    })
    .await
}
