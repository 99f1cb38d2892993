//! Streams in memory.

use std::io::ErrorKind;

use futures::FutureExt;
use wakeline_io::io::{AsyncReadExt, AsyncWriteExt, duplex};
use wakeline_testkit::{WakeCount, on_foreign_executors};

on_foreign_executors! {
    async fn bytes_arrive_whole_through_a_small_buffer_and_then_end() {
        let (mut a, mut b) = duplex(7);
        let sent = Vec::from_iter(0..=255);
        let write = async {
            a.write_all(&sent).await.unwrap();
            a.close().await.unwrap();
        };
        let read = async {
            let (mut received, mut part) = (Vec::<u8>::new(), [0; 5]);
            while let len @ 1.. = b.read(&mut part).await.unwrap() {
                received.extend(&part[..len]);
            }
            received
        };
        assert_eq!(futures::join!(write, read).1, sent);
        // The other direction is still open.
        assert_eq!(b.write(b"x").await.unwrap(), 1);
    }
}

#[test]
fn dropping_an_end_wakes_a_blocked_writer_with_an_error() {
    let (mut a, b) = duplex(1);
    let (task, mut write) = (WakeCount::default(), a.write_all(b"ab"));
    assert!(task.poll(&mut write).is_pending());
    drop(b);
    assert_eq!(task.wakes(), 1);
    let error = write.now_or_never().unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BrokenPipe);
}
