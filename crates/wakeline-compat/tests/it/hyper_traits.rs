//! hyper's traits, called by hand. The reads exercise all of the crate's unsafe code.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use hyper::rt::{Read, ReadBuf, Timer, Write};
use wakeline::io::{AsyncRead, Cursor};
use wakeline::time::{self, Duration, Instant};
use wakeline_compat::{FromTokio, HyperIo, HyperTimer, IntoTokio};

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
fn a_reader_fills_an_uninitialised_buffer_and_sees_only_zeros() {
    let mut storage = vec![MaybeUninit::new(0xAA); 100_000];
    let mut expected = Vec::new();
    let mut rng = fastrand::Rng::with_seed(7);
    let mut io = HyperIo::new(Reader(|buf: &mut [u8]| {
        assert!(buf.iter().all(|&byte| byte == 0));
        let count = rng.usize(..8000).min(buf.len());
        rng.fill(&mut buf[..count]);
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

/// Reads a packet of 1,500 bytes, and checks that it was offered `room` zeros.
fn packets(room: usize) -> impl AsyncRead + Unpin {
    Reader(move |buf: &mut [u8]| {
        assert!(buf == vec![0; room], "offered {} of {room}", buf.len());
        buf[..1500].fill(7);
        1500
    })
}

#[test]
fn every_adapter_offers_all_of_its_callers_room() {
    let cx = &mut Context::from_waker(Waker::noop());
    for room in [1500, 64 << 10, 1 << 20, 1 << 20] {
        let mut storage = vec![MaybeUninit::new(0xAA); room];
        let mut buf = ReadBuf::uninit(&mut storage);
        read(&mut HyperIo::new(packets(room)), &mut buf).unwrap();
        assert!(buf.filled() == [7; 1500]);

        let mut buf = tokio::io::ReadBuf::uninit(&mut storage);
        let io = pin!(IntoTokio::new(packets(room)));
        assert!(tokio::io::AsyncRead::poll_read(io, cx, &mut buf).is_ready());
        assert!(buf.filled() == [7; 1500]);

        let readers: [Pin<&mut dyn AsyncRead>; 2] = [
            pin!(HyperIo::new(HyperIo::new(packets(room)))),
            pin!(FromTokio::new(IntoTokio::new(packets(room)))),
        ];
        for reader in readers {
            let mut storage = vec![0; room];
            let (first, second) = storage.split_at_mut(100);
            let slices = &mut [IoSliceMut::new(first), IoSliceMut::new(second)];
            let count = reader.poll_read_vectored(cx, slices);
            assert!(matches!(count, Poll::Ready(Ok(1500))));
            assert!(storage[..1500] == [7; 1500]);
        }
    }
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
