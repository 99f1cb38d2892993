//! Files, where they differ from the I/O layer's.

use std::io::{IoSlice, SeekFrom};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::time::{Duration, SystemTime};

use futures::executor::block_on;
use tokio::fs::{self, File, FileTimes};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncSeek, AsyncSeekExt, AsyncWriteExt, ReadBuf};
use wakeline_testkit::watchdog;

fn with_file(text: &'static str, test: impl AsyncFnOnce(File, &std::path::Path) + Send + 'static) {
    watchdog(move || {
        block_on(async {
            let named = tempfile::NamedTempFile::new().unwrap();
            fs::write(&named, text).await.unwrap();
            let file = File::options().read(true).write(true).open(&named).await;
            test(file.unwrap(), named.path()).await;
        });
    });
}

#[test]
fn writes_seeks_and_reads_happen_in_order() {
    with_file("", async |mut file, path| {
        let slices = [&b"one "[..], b"two"].map(IoSlice::new);
        assert_eq!(file.write_vectored(&slices).await.unwrap(), 7);
        assert_eq!(file.seek(SeekFrom::End(-3)).await.unwrap(), 4);
        let mut text = String::new();
        file.read_to_string(&mut text).await.unwrap();
        assert_eq!(text, "two");
        file.shutdown().await.unwrap();
        file.write_all(b"!").await.unwrap();
        file.flush().await.unwrap();
        assert_eq!(fs::read(path).await.unwrap(), b"one two!");
    });
}

#[test]
fn a_started_seek_comes_before_the_next_call() {
    with_file("abcdef", async |mut file, path| {
        Pin::new(&mut file).start_seek(SeekFrom::Start(2)).unwrap();
        assert!(Pin::new(&mut file).start_seek(SeekFrom::Start(0)).is_err());
        assert_eq!(file.read_u8().await.unwrap(), b'c');
        Pin::new(&mut file).start_seek(SeekFrom::End(-1)).unwrap();
        file.write_all(b"F").await.unwrap();
        Pin::new(&mut file).start_seek(SeekFrom::Start(1)).unwrap();
        let std = file.try_into_std().unwrap_err().into_std().await;
        assert_eq!(std::io::read_to_string(std).unwrap(), "bcdeF");
        assert_eq!(fs::read(path).await.unwrap(), b"abcdeF");
    });
}

#[test]
fn a_failed_seek_is_reported_once() {
    with_file("abc", async |mut file, _| {
        file.seek(SeekFrom::Current(-1)).await.unwrap_err();
        assert_eq!(file.stream_position().await.unwrap(), 0);
    });
}

#[test]
fn a_failed_write_is_reported_once() {
    with_file("abc", async |_, path| {
        let mut read_only = File::open(path).await.unwrap();
        for _ in 0..2 {
            read_only.write_all(b"x").await.unwrap();
            assert!(
                read_only
                    .flush()
                    .await
                    .unwrap_err()
                    .raw_os_error()
                    .is_some()
            );
            read_only.flush().await.unwrap();
        }
        assert_eq!(read_only.read_u8().await.unwrap(), b'a');
    });
}

#[test]
fn a_read_initialises_no_more_than_it_may_fill() {
    with_file("abcdef", async |mut file, _| {
        file.set_max_buf_size(4);
        let mut memory = [MaybeUninit::uninit(); 64];
        let mut buf = ReadBuf::uninit(&mut memory);
        let read = std::future::poll_fn(|cx| Pin::new(&mut file).poll_read(cx, &mut buf));
        read.await.unwrap();
        assert_eq!((buf.filled(), buf.initialized().len()), (&b"abcd"[..], 4));
    });
}

#[test]
fn times_are_set() {
    with_file("", async |file, _| {
        let [accessed, modified] =
            [1_000_000, 2_000_000].map(|secs| SystemTime::UNIX_EPOCH + Duration::from_secs(secs));
        let times = FileTimes::new()
            .set_accessed(accessed)
            .set_modified(modified);
        file.set_times(times).await.unwrap();
        let about = file.metadata().await.unwrap();
        assert_eq!(about.accessed().unwrap(), accessed);
        assert_eq!(about.modified().unwrap(), modified);
    });
}

#[test]
fn a_started_seek_counts_from_the_end_before_a_later_resize() {
    with_file("12345678", async |mut file, _| {
        Pin::new(&mut file).start_seek(SeekFrom::End(-1)).unwrap();
        file.set_len(100).await.unwrap();
        assert_eq!(file.read_u8().await.unwrap(), b'8');
    });
}
