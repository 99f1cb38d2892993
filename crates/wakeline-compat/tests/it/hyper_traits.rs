//! hyper's traits, called by hand. The reads exercise all of the crate's unsafe code.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use hyper::rt::{Read, ReadBuf, Timer, Write};
use wakeline::io::{AsyncRead, Cursor};
use wakeline::time::{self, Duration, Instant};
use wakeline_compat::{HyperIo, HyperTimer};

use crate::support::run;

struct Reader<F>(F);

impl<F: FnMut(&mut [u8]) -> usize + Unpin> AsyncRead for Reader<F> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Ready(Ok(self.0(buf)))
    }
}

fn read(io: &mut (impl Read + Unpin), buf: &mut ReadBuf<'_>) -> io::Result<()> {
    match Pin::new(io).poll_read(&mut Context::from_waker(Waker::noop()), buf.unfilled()) {
        Poll::Ready(result) => result,
        Poll::Pending => panic!("these readers are always ready"),
    }
}

#[test]
fn a_reader_fills_hypers_own_buffer_and_sees_only_zeros() {
    let mut storage = vec![MaybeUninit::new(0xAA); 100_000];
    let (start, mut expected) = (storage.as_ptr().addr(), Vec::new());
    let mut rng = fastrand::Rng::with_seed(7);
    let mut io = HyperIo::new(Reader(|buf: &mut [u8]| {
        assert_eq!(buf.as_ptr().addr(), start + expected.len());
        assert!(buf.iter().all(|&byte| byte == 0));
        rng.fill(buf);
        let count = rng.usize(..8000).min(buf.len());
        expected.extend_from_slice(&buf[..count]);
        count
    }));
    let mut buf = ReadBuf::uninit(&mut storage);
    while buf.filled().len() < 100_000 {
        read(&mut io, &mut buf).unwrap();
    }
    read(&mut io, &mut buf).unwrap();
    assert!(buf.filled() == expected);
}

#[test]
fn a_reader_that_claims_too_much_exposes_nothing() {
    let mut storage = [MaybeUninit::uninit(); 8192];
    let mut buf = ReadBuf::uninit(&mut storage);
    let mut io = HyperIo::new(Reader(|buf: &mut [u8]| buf.len() + 1));
    let error = read(&mut io, &mut buf).unwrap_err();
    assert!(error.to_string().contains("claimed"));
    assert!(buf.filled().is_empty());
}

#[test]
fn the_part_that_is_zeroed_follows_the_size_of_the_reads() {
    let (mut storage, mut offers) = (vec![MaybeUninit::uninit(); 1 << 20], Vec::new());
    let mut io = HyperIo::new(Reader(|buf: &mut [u8]| {
        offers.push(buf.len() / 1024);
        if offers.len() <= 5 { buf.len() } else { 10 }
    }));
    for _ in 0..15 {
        read(&mut io, &mut ReadBuf::uninit(&mut storage)).unwrap();
    }
    let expected = [1, 4, 16, 64, 256, 256, 128, 64, 32, 16, 8, 4, 2, 1, 1];
    assert_eq!(offers, expected);
}

#[test]
fn a_vectored_write_stays_one_write() {
    let mut io = HyperIo::new(Cursor::new(Vec::new()));
    assert!(io.is_write_vectored());
    let slices = [IoSlice::new(b"head"), IoSlice::new(b"body")];
    let cx = &mut Context::from_waker(Waker::noop());
    let written = Pin::new(&mut io).poll_write_vectored(cx, &slices);
    assert!(matches!(written, Poll::Ready(Ok(8))));
    assert_eq!(io.into_inner().into_inner(), b"headbody");
}

#[test]
fn a_sleep_can_be_moved_either_way_and_follows_a_paused_clock() {
    run(async || {
        time::pause();
        let timer = HyperTimer::new();
        for seconds in [3, 30] {
            let (start, wait) = (Instant::now(), Duration::from_secs(seconds));
            let mut sleep = timer.sleep(Duration::from_secs(10));
            assert!(futures::poll!(&mut sleep).is_pending());
            timer.reset(&mut sleep, timer.now() + wait);
            sleep.await;
            assert_eq!(start.elapsed(), wait);
        }
        assert!(futures::poll!(timer.sleep(Duration::MAX)).is_pending());
    });
}
