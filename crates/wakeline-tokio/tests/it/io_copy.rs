//! The copy functions.

use std::io::ErrorKind;
use std::pin::pin;

use futures::executor::block_on;
use tokio::io::{self, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter};
use wakeline_testkit::{WakeCount, watchdog};

use crate::script::Script;
use crate::script::Step::{Fail, Give, Take};

#[test]
fn every_byte_arrives_however_both_ends_stall() {
    for seed in 0..50 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let bytes = Vec::from_iter((0..rng.usize(..20_000)).map(|_| rng.u8(..)));
        for buffered in [false, true] {
            let mut reader = BufReader::new(Script::choppy_reader(rng, &bytes));
            let mut writer = Script::choppy_writer(rng);
            let copied = match buffered {
                true => block_on(io::copy_buf(&mut reader, &mut writer)),
                false => block_on(io::copy(&mut reader, &mut writer)),
            };
            assert_eq!(copied.unwrap(), bytes.len() as u64);
            assert!(writer.writes.concat() == bytes, "seed {seed}");
        }
    }
}

#[test]
fn the_writer_is_flushed_before_a_wait_for_the_reader() {
    for buffered in [false, true] {
        let (mut source, reader) = io::duplex(8);
        block_on(source.write_all(b"ping")).unwrap();
        let (mut reader, mut writer) = (BufReader::new(reader), BufWriter::new(Vec::new()));
        let poll = match buffered {
            true => WakeCount::default().poll(&mut pin!(io::copy_buf(&mut reader, &mut writer))),
            false => WakeCount::default().poll(&mut pin!(io::copy(&mut reader, &mut writer))),
        };
        assert!(poll.is_pending());
        assert_eq!(writer.get_ref(), b"ping");
    }
}

#[test]
fn a_failure_of_either_end_is_returned() {
    let kind_of = |reader, writer| {
        let (mut reader, mut writer) = (Script::new([reader]), Script::new([writer]));
        block_on(io::copy(&mut reader, &mut writer))
            .unwrap_err()
            .kind()
    };
    assert_eq!(
        kind_of(Fail(ErrorKind::TimedOut), Take(1)),
        ErrorKind::TimedOut
    );
    assert_eq!(
        kind_of(Give(vec![1]), Fail(ErrorKind::BrokenPipe)),
        ErrorKind::BrokenPipe
    );
    assert_eq!(kind_of(Give(vec![1]), Take(0)), ErrorKind::WriteZero);
}

#[test]
fn one_direction_goes_on_after_the_other_has_ended() {
    watchdog(|| {
        let ((mut client, mut a), (mut b, mut server)) = (io::duplex(2), io::duplex(2));
        let (mut request, mut response) = (String::new(), String::new());
        let ask = async {
            client.write_all(b"question").await?;
            client.shutdown().await?;
            client.read_to_string(&mut response).await
        };
        let answer = async {
            server.read_to_string(&mut request).await?;
            server.write_all(b"answer").await?;
            server.shutdown().await
        };
        let proxy = io::copy_bidirectional_with_sizes(&mut a, &mut b, 1, 3);
        let (counts, ..) = block_on(async { tokio::try_join!(proxy, ask, answer) }).unwrap();
        assert_eq!(
            (counts, &*request, &*response),
            ((8, 6), "question", "answer")
        );
    });
}
