//! A `File` gives the results and errors that blocking calls would.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::fs::{Advice, fadvise};
use wakeline_io::fs::{self, File};
use wakeline_io::io::{self, AsyncReadExt, AsyncWriteExt};
use wakeline_testkit::peers::on_futures;
use wakeline_testkit::{eventually, in_own_process, watchdog};

use crate::support::{noise, tcp_with_std_peer};

fn file_over(descriptor: impl Into<OwnedFd>) -> File {
    File::from_std(descriptor.into().into())
}

fn full_disk() -> std::fs::File {
    let opened = std::fs::File::options().write(true).open("/dev/full");
    opened.unwrap()
}

/// What `test` prints on standard error. It has to run in a process of its own.
fn stderr_of(test: impl FnOnce(&std::fs::File)) -> String {
    let log = tempfile::NamedTempFile::new().unwrap();
    let original = rustix::io::dup(std::io::stderr()).unwrap();
    rustix::stdio::dup2_stderr(&log).unwrap();
    test(log.as_file());
    rustix::stdio::dup2_stderr(original).unwrap();
    std::fs::read_to_string(log).unwrap()
}

#[test]
fn the_write_after_a_failed_one_reports_it() {
    watchdog(|| {
        for _ in 0..100 {
            let mut file = file_over(full_disk());
            on_futures(async {
                file.write_all(b"lost").await.unwrap();
                let error = file.write_all(b"next").await.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::StorageFull);
            });
        }
    });
}

#[test]
fn the_write_after_a_failed_one_reports_it_on_a_standard_stream() {
    in_own_process(|| {
        let original = rustix::io::dup(std::io::stderr()).unwrap();
        rustix::stdio::dup2_stderr(full_disk()).unwrap();
        let mut stderr = io::stderr();
        let failed = [(); 100].map(|()| on_futures(stderr.write_all(b"lost")).is_err());
        rustix::stdio::dup2_stderr(original).unwrap();
        assert_eq!(failed[..], [false, true].repeat(50));
    });
}

#[test]
fn a_failure_that_no_call_reported_is_printed() {
    in_own_process(|| {
        let named = tempfile::NamedTempFile::new().unwrap();
        let failing = || {
            let mut read_only = on_futures(File::open(&named)).unwrap();
            on_futures(read_only.write_all(b"lost")).unwrap();
            read_only
        };
        let path = named.path().to_str().unwrap();
        let printed = stderr_of(|_| drop(failing()));
        assert!(printed.contains(path) && printed.contains("os error 9"));
        assert!(stderr_of(|_| drop(on_futures(failing().into_std()))).contains(path));
        assert_eq!(stderr_of(|_| _ = on_futures(failing().flush())), "");

        let after_the_drop = stderr_of(|log| {
            let (reader, writer) = std::io::pipe().unwrap();
            on_futures(file_over(writer).write_all(&noise(1 << 20))).unwrap();
            drop(reader);
            eventually("the message", || log.metadata().unwrap().len() > 0);
        });
        assert!(after_the_drop.contains("Broken pipe"));
    });
}

#[test]
fn a_reset_is_not_taken_for_the_end() {
    watchdog(|| {
        let (stream, peer) = on_futures(tcp_with_std_peer());
        stream.set_zero_linger().unwrap();
        drop(stream);
        let mut polled = [rustix::event::PollFd::new(
            &peer,
            rustix::event::PollFlags::IN,
        )];
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, None)).unwrap();
        let error = on_futures(file_over(peer).read_to_end(&mut Vec::new())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    });
}

#[test]
fn a_read_is_not_cut_short_where_the_cache_ends() {
    watchdog(|| {
        let written = noise(1 << 20);
        let mut std = tempfile::tempfile_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        std.write_all(&written).unwrap();
        std.sync_data().unwrap();
        fadvise(&std, 0, None, Advice::DontNeed).unwrap();
        // Brings in the first page alone.
        fadvise(&std, 0, None, Advice::Random).unwrap();
        std.read_exact_at(&mut [0], 0).unwrap();
        std::io::Seek::rewind(&mut std).unwrap();

        let mut file = File::from_std(std);
        let mut buf = vec![0; 600_000];
        for expected in written.chunks(buf.len()) {
            let len = on_futures(file.read(&mut buf)).unwrap();
            assert_eq!(len, expected.len());
            assert!(buf[..len] == *expected);
        }
    });
}

#[test]
fn a_raised_limit_holds_for_reads() {
    watchdog(|| {
        let std = tempfile::tempfile().unwrap();
        std.set_len(3 << 20).unwrap();
        let mut file = File::from_std(std);
        file.set_max_buf_size(4 << 20);
        let read = on_futures(file.read(&mut vec![0; 4 << 20]));
        assert_eq!(read.unwrap(), 3 << 20);
    });
}

#[test]
fn a_non_blocking_file_says_that_it_would_block() {
    watchdog(|| {
        let (reader, writer) = std::io::pipe().unwrap();
        rustix::io::ioctl_fionbio(&reader, true).unwrap();
        rustix::io::ioctl_fionbio(&writer, true).unwrap();
        let mut reader = file_over(reader);
        let mut writer = file_over(writer);
        on_futures(async {
            let empty = reader.read(&mut [0]).await.unwrap_err();
            assert_eq!(empty.kind(), ErrorKind::WouldBlock);
            writer.write_all(&noise(2 << 20)).await.unwrap();
            let full = writer.flush().await.unwrap_err();
            assert_eq!(full.kind(), ErrorKind::WouldBlock);
        });
    });
}

#[test]
fn a_socket_keeps_its_read_timeout() {
    watchdog(|| {
        let (socket, _peer) = UnixStream::pair().unwrap();
        let timeout = Some(Duration::from_millis(1));
        socket.set_read_timeout(timeout).unwrap();
        let error = on_futures(file_over(socket).read(&mut [0])).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
    });
}

#[test]
fn a_file_is_read_to_its_end_whatever_size_it_states() {
    watchdog(|| {
        let path = "/proc/version";
        let mut expected = Vec::new();
        let mut std = std::fs::File::open(path).unwrap();
        let len = std.read_to_end(&mut expected).unwrap() as u64;
        assert_ne!(std.metadata().unwrap().len(), len);
        on_futures(async {
            assert_eq!(fs::read(path).await.unwrap(), expected);
            let mut copied = Vec::new();
            let file = File::open(path).await.unwrap();
            io::copy(file, &mut copied).await.unwrap();
            assert_eq!(copied, expected);
        });
    });
}
