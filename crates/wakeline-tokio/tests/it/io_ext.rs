//! The extension traits.

use std::io::{BufRead, ErrorKind};
use std::pin::{Pin, pin};
use std::task::{Context, Poll};

use futures::executor::block_on;
use tokio::io::{
    self, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, ReadBuf,
};
use wakeline_testkit::{WakeCount, panic_message};

use crate::script::Script;
use crate::script::Step::{Fail, Give, Stall, Take};

#[test]
fn reads_give_what_std_gives_however_the_bytes_arrive() {
    for seed in 0..50 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let letters = ['a', 'é', '字', '\n', '\r', ','];
        let text = String::from_iter((0..rng.usize(..300)).map(|_| letters[rng.usize(..6)]));
        let (bytes, capacity) = (text.as_bytes(), rng.usize(1..9));
        let mut reader = || Script::choppy_reader(rng, bytes);
        block_on(async {
            let mut all = b"kept".to_vec();
            assert_eq!(reader().read_to_end(&mut all).await.unwrap(), text.len());
            assert_eq!(all, [b"kept", bytes].concat());

            let mut all = String::from("kept");
            reader().read_to_string(&mut all).await.unwrap();
            assert_eq!(all, format!("kept{text}"));

            let mut exact = vec![0; bytes.len()];
            reader().read_exact(&mut exact).await.unwrap();
            assert_eq!(exact, bytes);

            let mut lines = BufReader::with_capacity(capacity, reader()).lines();
            for line in BufRead::lines(bytes) {
                assert_eq!(lines.next_line().await.unwrap(), line.ok());
            }
            assert_eq!(lines.next_line().await.unwrap(), None);

            let mut parts = BufReader::with_capacity(capacity, reader()).split(b',');
            for part in BufRead::split(bytes, b',') {
                assert_eq!(parts.next_segment().await.unwrap(), part.ok());
            }
            assert_eq!(parts.next_segment().await.unwrap(), None);
        });
    }
}

#[test]
fn bytes_that_are_not_utf8_leave_the_string_as_it_was() {
    block_on(async {
        let mut text = String::from("kept");
        let error = (&b"a\xff"[..]).read_to_string(&mut text).await.unwrap_err();
        assert_eq!((error.kind(), &*text), (ErrorKind::InvalidData, "kept"));
        let error = AsyncBufReadExt::read_line(&mut &b"\xff\n"[..], &mut text).await;
        assert_eq!(
            (error.unwrap_err().kind(), &*text),
            (ErrorKind::InvalidData, "kept")
        );
    });
}

#[test]
fn an_error_says_where_the_bad_bytes_are_and_a_bad_line_can_be_recovered() {
    block_on(async {
        let error = (&b"c\xff"[..])
            .read_to_string(&mut "ab".to_owned())
            .await
            .unwrap_err();
        assert_eq!(
            error
                .downcast::<std::str::Utf8Error>()
                .unwrap()
                .valid_up_to(),
            3
        );
        let error = AsyncBufReadExt::lines(&b"a\xff\n"[..])
            .next_line()
            .await
            .unwrap_err();
        let error = error.downcast::<std::string::FromUtf8Error>().unwrap();
        assert_eq!(error.as_bytes(), b"a\xff");
    });
}

#[test]
fn a_vector_with_exactly_enough_room_does_not_grow() {
    for len in [1, 31, 32, 33, 100] {
        let mut bytes = Vec::with_capacity(len);
        let mut reader = Script::choppy_reader(&mut fastrand::Rng::with_seed(1), &vec![1; len]);
        block_on(reader.read_to_end(&mut bytes)).unwrap();
        assert_eq!((bytes.len(), bytes.capacity()), (len, len));
    }
}

#[test]
fn what_came_before_an_error_is_kept() {
    let mut reader = Script::new([Give(b"ab".into()), Fail(ErrorKind::ConnectionReset)]);
    let mut bytes = Vec::new();
    let error = block_on(reader.read_to_end(&mut bytes)).unwrap_err();
    assert_eq!(
        (error.kind(), &*bytes),
        (ErrorKind::ConnectionReset, &b"ab"[..])
    );
}

#[test]
fn a_cancelled_wait_for_a_line_loses_nothing() {
    let script = Script::new([Give(b"wake".into()), Stall, Give(b"line\r\n".into())]);
    let mut lines = BufReader::new(script).lines();
    assert!(
        WakeCount::default()
            .poll(&mut pin!(lines.next_line()))
            .is_pending()
    );
    assert_eq!(block_on(lines.next_line()).unwrap().unwrap(), "wakeline");
}

#[test]
fn fill_buf_reads_once_at_the_end_of_the_stream() {
    let mut reader = BufReader::new(Script::new([Stall, Give(vec![]), Give(b"more".into())]));
    assert_eq!(block_on(reader.fill_buf()).unwrap(), b"");
    assert_eq!(block_on(reader.fill_buf()).unwrap(), b"more");
}

#[test]
fn numbers_go_in_the_byte_order_of_their_method() {
    block_on(async {
        let mut writer = Script::new([Take(1), Stall]);
        writer.write_u16(0x0102).await.unwrap();
        writer.write_i32_le(-2).await.unwrap();
        writer.write_f32(1.0).await.unwrap();
        let bytes = writer.writes.concat();
        assert_eq!(bytes, [1, 2, 0xfe, 0xff, 0xff, 0xff, 0x3f, 0x80, 0, 0]);

        let mut reader = Script::choppy_reader(&mut fastrand::Rng::with_seed(1), &bytes);
        assert_eq!(reader.read_u16_le().await.unwrap(), 0x0201);
        assert_eq!(reader.read_i32_le().await.unwrap(), -2);
        assert_eq!(reader.read_f32().await.unwrap(), 1.0);
        assert_eq!(
            reader.read_u8().await.unwrap_err().kind(),
            ErrorKind::UnexpectedEof
        );
    });
}

#[test]
fn a_buf_is_advanced_by_what_was_moved() {
    block_on(async {
        let mut spare = Vec::with_capacity(8);
        assert_eq!((&b"abc"[..]).read_buf(&mut spare).await.unwrap(), 3);
        assert_eq!(spare, b"abc");

        let (mut writer, mut rest) = (Script::new([Take(2), Take(0)]), &b"abc"[..]);
        let error = writer.write_all_buf(&mut rest).await.unwrap_err();
        assert_eq!((error.kind(), rest), (ErrorKind::WriteZero, &b"c"[..]));
    });
}

#[test]
fn a_reader_cannot_pass_off_another_buffer_as_the_one_it_was_given() {
    struct Swapper;
    impl AsyncRead for Swapper {
        fn poll_read(
            self: Pin<&mut Self>,
            _: &mut Context<'_>,
            buf: &mut ReadBuf<'_>,
        ) -> Poll<io::Result<()>> {
            // Empty, so that nothing is leaked.
            *buf = ReadBuf::new(&mut []);
            Poll::Ready(Ok(()))
        }
    }
    let refusals = [
        panic_message(|| block_on(Swapper.read_to_end(&mut Vec::with_capacity(8)))),
        panic_message(|| block_on(Swapper.read_buf(&mut Vec::with_capacity(8)))),
        panic_message(|| block_on(Swapper.take(4).read(&mut [0; 8]))),
    ];
    assert!(
        refusals
            .iter()
            .all(|message| message.contains("replaced the ReadBuf"))
    );
}
