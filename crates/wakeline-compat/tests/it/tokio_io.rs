//! tokio's I/O traits, with no tokio runtime.

use std::io::{IoSlice, SeekFrom};

use futures::{SinkExt, StreamExt};
use tokio_util::codec::{Framed, LinesCodec};
use wakeline::net::{TcpListener, TcpStream};
use wakeline_compat::{FromTokio, IntoTokio};

use crate::support::{rest, run};

#[test]
fn a_codec_runs_over_our_sockets() {
    run(async || {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).await;
        let framed = |stream| Framed::new(IntoTokio::new(stream), LinesCodec::new());
        let (mut near, far) = (framed(near.unwrap()), listener.accept().await.unwrap().0);
        let received = wakeline::spawn(framed(far).map(Result::unwrap).collect::<Vec<_>>());
        let lines = ["short".to_owned(), "long".repeat(300_000), String::new()];
        for line in &lines {
            near.send(line).await.unwrap();
        }
        SinkExt::<&str>::close(&mut near).await.unwrap();
        assert!(received.await.unwrap() == lines);
    });
}

#[test]
fn a_tokio_stream_is_read_written_and_closed() {
    use wakeline::io::AsyncWriteExt;
    run(async || {
        let (near, far) = tokio::io::duplex(4);
        let received = wakeline::spawn(rest(FromTokio::new(far)));
        let mut near = FromTokio::new(near);
        near.write_all(b"more than fits").await.unwrap();
        near.close().await.unwrap();
        assert_eq!(received.await.unwrap(), "more than fits");
    });
}

#[test]
fn seeks_buffered_reads_and_vectored_writes_pass_through_both_wrappers() {
    use wakeline::io::{AsyncBufReadExt, AsyncSeekExt, AsyncWriteExt, Cursor};
    run(async || {
        let mut file = FromTokio::new(IntoTokio::new(Cursor::new(Vec::new())));
        let slices = [IoSlice::new(b"one\n"), IoSlice::new(b"two\nthree")];
        assert_eq!(file.write_vectored(&slices).await.unwrap(), 13);
        assert_eq!(file.seek(SeekFrom::Current(-9)).await.unwrap(), 4);
        assert!(file.seek(SeekFrom::Current(-9)).await.is_err());
        let mut line = String::new();
        file.read_line(&mut line).await.unwrap();
        assert_eq!(line, "two\n");
        assert_eq!(rest(file).await, "three");
    });
}
