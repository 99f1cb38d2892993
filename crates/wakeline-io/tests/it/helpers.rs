//! The helpers of `io`.

use std::collections::VecDeque;
use std::io::{ErrorKind, SeekFrom};
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use futures::future::select;
use futures::poll;
use futures::{StreamExt, TryStreamExt};
use wakeline_io::io::{
    self, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncSeekExt, AsyncWrite, AsyncWriteExt,
    BufReader, BufWriter, Cursor,
};
use wakeline_testkit::peers::on_futures;
use wakeline_testkit::{WakeCount, watchdog};

use crate::support::tcp_pair;

/// A foreign stream, which knows of no budget. Its reads follow a script, and then the default.
#[derive(Default)]
struct Scripted {
    reads: VecDeque<Poll<io::Result<&'static [u8]>>>,
    endless: bool,
    written: usize,
    most_room: usize,
}

fn scripted<const N: usize>(reads: [Poll<io::Result<&'static [u8]>>; N]) -> Scripted {
    let reads = reads.into();
    Scripted {
        reads,
        ..Scripted::default()
    }
}

fn endless() -> Scripted {
    Scripted {
        endless: true,
        ..Scripted::default()
    }
}

impl AsyncRead for Scripted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.most_room = self.most_room.max(buf.len());
        let default: &[u8] = if self.endless { b"\n" } else { b"" };
        let next = self.reads.pop_front().unwrap_or(Poll::Ready(Ok(default)));
        next.map(|bytes| std::io::Read::read(&mut bytes?, buf))
    }
}

impl AsyncWrite for Scripted {
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.written += buf.len();
        Poll::Ready(Ok(buf.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// Repeats `call` in a task until it is pending, which only the budget can make it.
fn assert_yields<T>(what: &str, mut call: impl AsyncFnMut() -> T) {
    let repeated = async {
        for _ in 0..10_000 {
            call().await;
        }
    };
    let polled = wakeline::block_on(async { poll!(pin!(repeated)) });
    assert!(polled.is_pending(), "{what} never yielded");
}

#[test]
fn every_helper_yields_though_it_is_always_ready() {
    watchdog(|| {
        let (mut cursor, mut lines) = (Cursor::new(vec![0]), BufReader::new(endless()).lines());
        assert_yields("empty", async || io::empty().read(&mut [0]).await);
        assert_yields("empty's buffer", async || {
            io::empty().fill_buf().await.is_ok()
        });
        assert_yields("repeat", async || io::repeat(0).read(&mut [0]).await);
        assert_yields("sink", async || io::sink().write(&[0]).await);
        assert_yields("sink's flush", async || io::sink().flush().await);
        assert_yields("a cursor's read", async || cursor.read(&mut [0]).await);
        assert_yields("a cursor's write", async || cursor.write(&[0]).await);
        assert_yields("a cursor's seek", async || {
            cursor.seek(SeekFrom::Start(0)).await
        });
        assert_yields("lines", async || lines.next().await);
        assert_yields("copy", async || io::copy(endless(), &mut endless()).await);
        assert_yields("copy_buf", async || {
            io::copy_buf(&b""[..], &mut endless()).await
        });
        assert_yields("a copy of nothing", async || {
            io::copy(&b""[..], &mut endless()).await
        });
        assert_yields("a spent limit", async || {
            endless().take(0).read(&mut [0]).await
        });
        assert_yields("read_to_end", async || {
            endless().read_to_end(&mut Vec::new()).await
        });
        assert_yields("a flush of stdout", async || io::stdout().flush().await);
        assert_yields("copy_bidirectional", async || {
            io::copy_bidirectional(&mut endless(), &mut endless()).await
        });
    });
}

#[test]
fn an_endless_direction_does_not_starve_the_other() {
    watchdog(|| {
        let (mut a, mut b) = (endless(), endless());
        wakeline::block_on(async {
            let a_few_turns = async {
                for _ in 0..4 {
                    wakeline_core::yield_now().await;
                }
            };
            select(
                pin!(io::copy_bidirectional(&mut a, &mut b)),
                pin!(a_few_turns),
            )
            .await;
        });
        assert!(a.written > 0 && b.written > 0);
    });
}

#[test]
fn a_copy_flushes_before_it_waits() {
    let stalling = || scripted([Poll::Ready(Ok(b"request")), Poll::Pending]);
    let (task, mut writer) = (WakeCount::default(), BufWriter::new(Vec::new()));
    assert!(
        task.poll(&mut io::copy(stalling(), &mut writer))
            .is_pending()
    );
    assert_eq!(writer.get_ref(), b"request");
    let buffered = BufReader::new(stalling());
    assert!(
        task.poll(&mut io::copy_buf(buffered, &mut writer))
            .is_pending()
    );
    assert_eq!(writer.get_ref(), b"requestrequest");

    let (mut a, mut b) = (stalling(), BufWriter::new(scripted([Poll::Pending])));
    assert!(
        task.poll(&mut pin!(io::copy_bidirectional(&mut a, &mut b)))
            .is_pending()
    );
    assert_eq!(b.get_ref().written, 7);
}

#[test]
fn a_copy_to_a_full_writer_fails() {
    let error = on_futures(io::copy(&b"abc"[..], &mut Cursor::new(&mut [0; 2][..]))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WriteZero);
}

#[test]
fn a_buffer_of_no_capacity_reports_no_false_end() {
    let lines = BufReader::with_capacity(0, &b"one\ntwo"[..]).lines();
    assert_eq!(
        on_futures(lines.try_collect::<Vec<_>>()).unwrap(),
        ["one", "two"]
    );
}

#[test]
fn a_failed_or_dropped_read_leaves_the_string_as_it_was() {
    watchdog(|| {
        on_futures(async {
            let mut text = String::from("kept");
            let error = Cursor::new([b'a', 0xff]).read_to_string(&mut text).await;
            assert_eq!(error.unwrap_err().kind(), ErrorKind::InvalidData);
            (&b"\xff"[..]).read_to_string(&mut text).await.unwrap_err();
            (&b"\xff\n"[..]).read_line(&mut text).await.unwrap_err();
            let reset = Poll::Ready(Err(ErrorKind::ConnectionReset.into()));
            let mut failing = scripted([Poll::Ready(Ok(b"lost")), reset]).take(9);
            failing.read_to_string(&mut text).await.unwrap_err();
            let mut stalled = BufReader::new(scripted([Poll::Ready(Ok(b"lost")), Poll::Pending]));
            assert!(poll!(stalled.read_line(&mut text)).is_pending());
            let mut invalid = BufReader::new(&b"\xff\n\xff"[..]);
            invalid.read_line(&mut text).await.unwrap_err();
            invalid.read_to_string(&mut text).await.unwrap_err();

            let (mut stream, mut peer) = tcp_pair().await;
            peer.write_all(b"\xff").await.unwrap();
            assert!(poll!(stream.read_to_string(&mut text)).is_pending());
            peer.write_all(b"\xff").await.unwrap();
            peer.close().await.unwrap();
            stream.read_to_string(&mut text).await.unwrap_err();

            #[cfg(feature = "fs")]
            {
                let mut file = wakeline_io::fs::File::from_std(tempfile::tempfile().unwrap());
                file.write_all(b"\xff").await.unwrap();
                file.seek(SeekFrom::Start(0)).await.unwrap();
                file.read_to_string(&mut text).await.unwrap_err();
            }
            assert_eq!(text, "kept");

            assert_eq!(
                Cursor::new(" é").read_to_string(&mut text).await.unwrap(),
                3
            );
            assert_eq!(text, "kept é");
        });
    });
}

#[test]
fn read_to_end_keeps_what_came_before_a_failure_and_zeroes_little() {
    let reset = Poll::Ready(Err(ErrorKind::ConnectionReset.into()));
    let reads = scripted([
        Poll::Ready(Ok(b"ab")),
        Poll::Pending,
        Poll::Ready(Ok(b"c")),
        reset,
    ]);
    let (mut reader, mut bytes) = (
        BufReader::with_capacity(1, reads),
        Vec::with_capacity(1 << 20),
    );
    assert!(
        WakeCount::default()
            .poll(&mut reader.read_to_end(&mut bytes))
            .is_pending()
    );
    assert_eq!(bytes, b"ab");
    on_futures(reader.read_to_end(&mut bytes)).unwrap_err();
    assert_eq!(bytes, b"abc");
    // The room is zeroed, so it has to follow the reads and not the capacity.
    assert!(reader.get_ref().most_room <= 1024);
}

#[test]
fn a_copy_grows_its_buffer_under_traffic_and_gives_it_up_to_wait() {
    /// Fills every buffer, except that its tenth read waits and its twelfth is the end.
    struct Burst(Vec<usize>);

    impl AsyncRead for Burst {
        fn poll_read(
            mut self: Pin<&mut Self>,
            _: &mut Context<'_>,
            buf: &mut [u8],
        ) -> Poll<io::Result<usize>> {
            self.0.push(buf.len() / 1024);
            match self.0.len() {
                10 => Poll::Pending,
                12 => Poll::Ready(Ok(0)),
                _ => Poll::Ready(Ok(buf.len())),
            }
        }
    }

    let mut reader = Burst(Vec::new());
    let mut writer = io::sink();
    let mut copy = io::copy(&mut reader, &mut writer);
    assert!(WakeCount::default().poll(&mut copy).is_pending());
    assert_eq!(on_futures(copy).unwrap(), (3 * 8 + 7 * 64) * 1024);
    assert_eq!(reader.0, [8, 8, 64, 64, 64, 64, 64, 64, 64, 64, 8, 8]);
}

#[test]
fn a_copy_delivers_what_it_read_before_its_reader_failed() {
    watchdog(|| {
        let reset = Poll::Ready(Err(ErrorKind::ConnectionReset.into()));
        let reader = scripted([Poll::Ready(Ok(b"reply")), reset]);
        let (mut writer, mut slow) = io::duplex(1);
        let mut received = Vec::new();
        let copy = async move { io::copy(reader, &mut writer).await };
        let (copied, _) = on_futures(futures::future::join(copy, slow.read_to_end(&mut received)));
        assert_eq!(copied.unwrap_err().kind(), ErrorKind::ConnectionReset);
        assert_eq!(received, b"reply");
    });
}

#[test]
fn buffers_keep_the_callers_position() {
    on_futures(async {
        let mut writer = BufWriter::with_capacity(4, Cursor::new(Vec::new()));
        writer.write_all(b"ab").await.unwrap();
        assert!(writer.get_ref().get_ref().is_empty());
        writer.write_all(b"cdefg").await.unwrap();
        writer.write_all(b"h").await.unwrap();
        assert_eq!(writer.rewind().await.unwrap(), 0);

        let mut reader = BufReader::with_capacity(4, writer.into_inner());
        assert_eq!(reader.fill_buf().await.unwrap(), b"abcd");
        Pin::new(&mut reader).seek_relative(2).await.unwrap();
        assert_eq!(reader.buffer(), b"cd");
        assert_eq!(reader.seek(SeekFrom::Current(1)).await.unwrap(), 3);
        assert_eq!(reader.fill_buf().await.unwrap(), b"defg");
        Pin::new(&mut reader).seek_relative(-1).await.unwrap();
        assert_eq!(reader.fill_buf().await.unwrap(), b"cdef");
    });
}

#[test]
fn a_chain_of_limited_readers_gives_each_part_in_turn() {
    let parts = || (&b"one\r\ntwX"[..]).take(7).chain(&b"o\n\nend"[..]);
    let lines = on_futures(parts().lines().try_collect::<Vec<_>>());
    assert_eq!(lines.unwrap(), ["one", "two", "", "end"]);

    let mut reader = parts();
    let mut bytes = [0; 9];
    assert_eq!(on_futures(reader.read(&mut [])).unwrap(), 0);
    on_futures(reader.read_exact(&mut bytes)).unwrap();
    assert_eq!(&bytes, b"one\r\ntwo\n");
    let error = on_futures(reader.read_exact(&mut bytes)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
}

#[test]
fn halves_work_apart_and_join_again() {
    let (mut reader, mut writer) = io::split(io::DuplexStream::loopback(8));
    on_futures(writer.write_all(b"ab")).unwrap();
    let mut byte = [0];
    on_futures(reader.read_exact(&mut byte)).unwrap();
    on_futures(reader.unsplit(writer).read_exact(&mut byte)).unwrap();
    assert_eq!(&byte, b"b");
}

#[test]
fn calls_that_fail_at_once_still_yield() {
    use wakeline_io::net::TcpStream;

    watchdog(|| {
        let nowhere: &[std::net::SocketAddr] = &[];
        assert_yields("no address", async || TcpStream::connect(nowhere).await);
        assert_yields("no port", async || TcpStream::connect_in_order("").await);
        #[cfg(unix)]
        {
            let (mut sender, _receiver) = wakeline_io::net::unix::pipe::pipe().unwrap();
            on_futures(sender.close()).unwrap();
            assert_yields("a closed pipe", async || sender.write(b"x").await);
        }
    });
}
