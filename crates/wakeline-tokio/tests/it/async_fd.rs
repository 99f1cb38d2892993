#![allow(deprecated)]

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::pin::pin;

use futures::poll;
use tokio::io::unix::AsyncFd;
use tokio::io::{Interest, Ready};

use crate::net::run;

fn pair() -> (AsyncFd<UnixStream>, UnixStream) {
    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.set_nonblocking(true).unwrap();
    (AsyncFd::new(ours).unwrap(), theirs)
}

#[test]
fn readiness_lasts_until_an_operation_would_block() {
    run(async || {
        let (mut ours, mut theirs) = pair();
        theirs.write_all(b"ab").unwrap();
        let mut received = Vec::new();
        loop {
            let (mut guard, mut byte) = (ours.readable_mut().await.unwrap(), [0]);
            match guard.try_io(|ours| ours.get_mut().read(&mut byte)) {
                Ok(read) => received.extend_from_slice(&byte[..read.unwrap()]),
                Err(_) => break,
            }
        }
        assert_eq!(received, b"ab");
    });
}

#[test]
fn clearing_one_state_keeps_the_other() {
    run(async || {
        let (ours, mut theirs) = pair();
        ours.writable().await.unwrap().retain_ready();
        theirs.write_all(b"a").unwrap();
        ours.readable().await.unwrap().retain_ready();
        let mut guard = ours
            .ready(Interest::READABLE | Interest::WRITABLE)
            .await
            .unwrap();
        guard.clear_ready_matching(Ready::READABLE);
        assert_eq!(guard.ready(), Ready::WRITABLE);
        assert!(poll!(pin!(ours.readable())).is_pending());
        assert!(poll!(pin!(ours.writable())).is_ready());
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_cannot_be_polled_comes_back_with_the_error() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _inside = runtime.enter();
    let refused = AsyncFd::try_new(tempfile::tempfile().unwrap()).unwrap_err();
    let (mut file, error) = refused.into_parts();
    assert_eq!(error.raw_os_error(), Some(libc::EPERM));
    file.write_all(b"still open").unwrap();
}
