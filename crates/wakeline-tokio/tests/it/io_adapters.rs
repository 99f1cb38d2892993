//! Buffers, halves and in-memory streams.

use std::io::{Cursor, ErrorKind, IoSlice, Read, Seek, SeekFrom, Write};

use futures::executor::block_on;
use tokio::io::{self, AsyncReadExt, AsyncSeekExt, AsyncWriteExt, BufReader, BufStream, BufWriter};
use wakeline_testkit::{panic_message, watchdog};

use crate::script::Script;

fn some_seek(rng: &mut fastrand::Rng) -> SeekFrom {
    match rng.u8(..3) {
        0 => SeekFrom::Start(rng.u64(..120)),
        1 => SeekFrom::End(rng.i64(-120..5)),
        _ => SeekFrom::Current(rng.i64(-20..20)),
    }
}

#[test]
fn a_buffered_reader_reads_and_seeks_as_the_bare_one_does() {
    for seed in 0..50 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut model = Cursor::new(Vec::from_iter(0..100));
        let mut reader = BufReader::with_capacity(rng.usize(1..16), model.clone());
        for _ in 0..50 {
            if rng.bool() {
                let to = some_seek(rng);
                assert_eq!(
                    block_on(reader.seek(to)).ok(),
                    Seek::seek(&mut model, to).ok()
                );
            } else {
                let (limit, mut got, mut expected) = (rng.u64(..24), Vec::new(), Vec::new());
                block_on((&mut reader).take(limit).read_to_end(&mut got)).unwrap();
                Read::read_to_end(&mut Read::take(&mut model, limit), &mut expected).unwrap();
                assert_eq!(got, expected, "seed {seed}");
            }
        }
    }
}

#[test]
fn a_buffered_writer_writes_and_seeks_as_the_bare_one_does() {
    for seed in 0..50 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut model = Cursor::new(Vec::new());
        let mut writer = BufWriter::with_capacity(rng.usize(..16), model.clone());
        for step in 0..50 {
            let bytes = vec![step; rng.usize(1..20)];
            match rng.u8(..3) {
                0 => {
                    let to = some_seek(rng);
                    assert_eq!(
                        block_on(writer.seek(to)).ok(),
                        Seek::seek(&mut model, to).ok()
                    );
                }
                1 => {
                    let (a, b) = bytes.split_at(rng.usize(..bytes.len()));
                    let len = block_on(writer.write_vectored(&[a, b].map(IoSlice::new))).unwrap();
                    assert_ne!(len, 0);
                    Write::write_all(&mut model, &bytes[..len]).unwrap();
                }
                _ => {
                    block_on(writer.write_all(&bytes)).unwrap();
                    Write::write_all(&mut model, &bytes).unwrap();
                }
            }
        }
        block_on(writer.shutdown()).unwrap();
        assert_eq!(writer.into_inner(), model, "seed {seed}");
    }
}

#[test]
fn small_writes_go_out_as_one() {
    block_on(async {
        let mut stream = BufStream::new(Script::default());
        stream.write_all(b"wake").await.unwrap();
        stream.write_all(b"line").await.unwrap();
        assert!(stream.get_ref().writes.is_empty());
        stream.flush().await.unwrap();
        assert_eq!(stream.get_ref().writes, [b"wakeline"]);
    });
}

#[test]
fn an_empty_read_does_not_end_the_first_reader_of_a_chain() {
    let mut chain = io::repeat(b'a').take(2).chain(&b"b"[..]);
    assert_eq!(block_on(chain.read(&mut [])).unwrap(), 0);
    let mut text = String::new();
    block_on(chain.read_to_string(&mut text)).unwrap();
    assert_eq!(text, "aab");
}

#[test]
fn halves_work_apart_and_rejoin_only_with_each_other() {
    watchdog(|| {
        let (near, mut far) = io::duplex(3);
        let (mut reader, mut writer) = io::split(near);
        let mut echo = [0; 8];
        let echo_back = async {
            let mut all = [0; 8];
            far.read_exact(&mut all).await?;
            far.write_all(&all).await
        };
        let (write, read) = (writer.write_all(b"wakeline"), reader.read_exact(&mut echo));
        block_on(async { tokio::try_join!(write, read, echo_back) }).unwrap();
        assert_eq!(&echo, b"wakeline");

        let mut near = reader.unsplit(writer);
        drop(far);
        assert_eq!(block_on(near.read(&mut echo)).unwrap(), 0);
        assert_eq!(
            block_on(near.write(b"a")).unwrap_err().kind(),
            ErrorKind::BrokenPipe
        );

        let [(reader, _), (_, writer)] = [(); 2].map(|()| io::split(io::empty()));
        assert!(panic_message(|| reader.unsplit(writer)).contains("different streams"));
    });
}

#[test]
fn a_simplex_reads_back_what_was_written_and_a_join_pairs_two_streams() {
    block_on(async {
        let (reader, writer) = io::split(io::SimplexStream::new_unsplit(8));
        let mut stream = io::join(reader, writer);
        stream.write_u32(7).await.unwrap();
        stream.shutdown().await.unwrap();
        assert_eq!(stream.read_u32().await.unwrap(), 7);
        assert_eq!(stream.read(&mut [0]).await.unwrap(), 0);
    });
}
