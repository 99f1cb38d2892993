//! What a cancelled or abandoned call on a `File` may do to the calls after it.

use std::io::{IoSlice, IoSliceMut, SeekFrom};

use futures::poll;
use wakeline_io::fs::File;
use wakeline_io::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use wakeline_testkit::peers::on_futures;
use wakeline_testkit::{WakeCount, eventually, watchdog};

/// Polls `call` once, lets the pool do what that started, and drops it.
fn abandon_when_done(call: impl Future) {
    let task = WakeCount::default();
    let mut call = std::pin::pin!(call);
    if task.poll(&mut call).is_pending() {
        eventually("the pool's work", || task.wakes() > 0);
    }
}

async fn file_with(text: &str) -> (tempfile::NamedTempFile, File) {
    let named = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&named, text).unwrap();
    let file = File::options().read(true).write(true).open(&named).await;
    (named, file.unwrap())
}

#[test]
fn a_cancelled_seek_does_not_remember_the_old_end() {
    watchdog(|| {
        on_futures(async {
            let (named, mut file) = file_with("8 bytes.").await;
            abandon_when_done(file.seek(SeekFrom::End(0)));
            file.set_len(0).await.unwrap();
            file.seek(SeekFrom::End(0)).await.unwrap();
            file.write_all(b"new").await.unwrap();
            file.flush().await.unwrap();
            assert_eq!(std::fs::read(&named).unwrap(), b"new");

            abandon_when_done(file.seek(SeekFrom::End(0)));
            std::fs::write(&named, "from another handle").unwrap();
            assert_eq!(file.seek(SeekFrom::End(0)).await.unwrap(), 19);
        });
    });
}

#[test]
fn a_cancelled_read_does_not_outlive_a_truncation() {
    watchdog(|| {
        on_futures(async {
            let (_named, mut file) = file_with("old contents").await;
            crate::file_model::evict(&file);
            abandon_when_done(file.read(&mut [0; 8]));
            file.set_len(0).await.unwrap();
            assert_eq!(file.read(&mut [0; 8]).await.unwrap(), 0);
        });
    });
}

#[test]
fn vectored_calls_use_every_slice() {
    watchdog(|| {
        on_futures(async {
            let (_named, mut file) = file_with("").await;
            let slices = [&b""[..], b"one ", b"two"].map(IoSlice::new);
            assert_eq!(file.write_vectored(&slices).await.unwrap(), 7);
            file.seek(SeekFrom::Start(0)).await.unwrap();
            let (mut one, mut two) = ([0; 4], [0; 3]);
            let mut slices = [&mut [][..], &mut one, &mut two].map(IoSliceMut::new);
            assert_eq!(file.read_vectored(&mut slices).await.unwrap(), 7);
            assert_eq!((&one, &two), (b"one ", b"two"));
        });
    });
}

#[test]
fn a_cancelled_truncation_comes_before_the_next_read() {
    watchdog(|| {
        on_futures(async {
            for _ in 0..20 {
                let (_named, mut file) = file_with("old contents").await;
                let _ = poll!(std::pin::pin!(file.set_len(3)));
                assert_eq!(file.read(&mut [0; 8]).await.unwrap(), 3);
            }
        });
    });
}

#[cfg(unix)]
mod streams {
    use std::io::{Read, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    use super::*;
    use crate::support::{cancel, noise};

    fn file_of(descriptor: impl Into<OwnedFd>) -> File {
        File::from_std(descriptor.into().into())
    }

    /// A read waits on the reactor, or on the pool if the socket has a timeout.
    fn on_a_socket(test: impl AsyncFn(File, UnixStream) + Send + 'static) {
        watchdog(move || {
            for timeout in [None, Some(std::time::Duration::from_secs(600))] {
                let (ours, peer) = UnixStream::pair().unwrap();
                ours.set_read_timeout(timeout).unwrap();
                on_futures(test(file_of(ours), peer));
            }
        });
    }

    #[test]
    fn an_abandoned_read_delays_no_other_call() {
        on_a_socket(async |mut file, mut peer| {
            cancel(file.read(&mut [0; 8])).await;
            file.write_all(b"ping").await.unwrap();
            file.flush().await.unwrap();
            file.metadata().await.unwrap();
            file.try_clone().await.unwrap();
            file.seek(SeekFrom::End(0)).await.unwrap_err();
            peer.read_exact(&mut [0; 4]).unwrap();

            peer.write_all(b"pong").unwrap();
            let mut reply = [0; 4];
            file.read_exact(&mut reply).await.unwrap();
            assert_eq!(&reply, b"pong");
        });
    }

    #[test]
    fn a_stalled_write_delays_no_read_and_arrives_whole() {
        on_a_socket(async |mut file, mut peer| {
            let (sent, mut received) = (noise(2 << 20), Vec::new());
            file.write_all(&sent).await.unwrap();
            cancel(file.flush()).await;
            peer.write_all(b"x").unwrap();
            assert_eq!(file.read(&mut [0; 8]).await.unwrap(), 1);
            file.metadata().await.unwrap();
            drop(file);
            peer.read_to_end(&mut received).unwrap();
            assert!(received == sent);
        });
    }

    #[test]
    fn each_half_of_a_split_file_is_woken() {
        on_a_socket(async |file, mut peer| {
            let (mut reader, mut writer) = file.split();
            writer.write_all(&noise(2 << 20)).await.unwrap();
            let (flushing, reading) = (WakeCount::default(), WakeCount::default());
            assert!(flushing.poll(&mut writer.flush()).is_pending());
            assert!(reading.poll(&mut reader.read(&mut [0])).is_pending());
            peer.read_exact(&mut vec![0; 2 << 20]).unwrap();
            peer.write_all(b"x").unwrap();
            eventually("both wakes", || flushing.wakes() > 0 && reading.wakes() > 0);
        });
    }

    #[test]
    fn closing_ends_a_socket_or_a_pipe() {
        on_a_socket(async |mut file, mut peer| {
            file.write_all(b"last").await.unwrap();
            file.close().await.unwrap();
            assert_eq!(std::io::read_to_string(&mut peer).unwrap(), "last");
            peer.write_all(b"x").unwrap();
            assert_eq!(file.read(&mut [0; 8]).await.unwrap(), 1);

            let (reader, writer) = std::io::pipe().unwrap();
            let mut file = file_of(writer);
            file.write_all(b"last").await.unwrap();
            file.close().await.unwrap();
            assert_eq!(std::io::read_to_string(reader).unwrap(), "last");
            file.write_all(b"too late").await.unwrap();
            file.flush().await.unwrap_err();
        });
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn an_abandoned_read_of_a_pipe_takes_no_bytes_and_lets_go_of_it() {
        watchdog(|| {
            let (reader, mut writer) = std::io::pipe().unwrap();
            let mut file = file_of(reader);
            on_futures(cancel(file.read(&mut [0; 8])));
            let std = on_futures(file.into_std());
            writer.write_all(b"kept").unwrap();
            drop(writer);
            assert_eq!(std::io::read_to_string(std).unwrap(), "kept");
        });
    }
}
