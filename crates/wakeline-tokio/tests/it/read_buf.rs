//! `ReadBuf` keeps track of what is filled and what is initialised.

use std::mem::MaybeUninit;

use tokio::io::ReadBuf;
use wakeline_testkit::panic_message;

#[test]
fn only_bytes_that_were_never_initialised_are_zeroed() {
    let mut memory = [MaybeUninit::new(9); 6];
    let mut buf = ReadBuf::uninit(&mut memory);
    buf.put_slice(b"abc");
    buf.set_filled(1);
    assert_eq!(buf.initialize_unfilled_to(4), b"bc\0\0");
    assert_eq!((buf.filled(), buf.initialized().len()), (&b"a"[..], 5));
    assert_eq!((buf.remaining(), buf.capacity()), (5, 6));
}

#[test]
fn a_part_covers_the_unfilled_bytes_and_leaves_the_whole_as_it_was() {
    let mut memory = [0; 4];
    let mut buf = ReadBuf::new(&mut memory);
    buf.put_slice(b"a");
    assert_eq!(buf.take(usize::MAX).capacity(), 3);
    buf.take(2).put_slice(b"bc");
    assert_eq!(buf.filled(), b"a");
    buf.advance(2);
    assert_eq!(buf.filled(), b"abc");
}

#[test]
fn uninitialised_or_missing_bytes_cannot_be_filled() {
    let refusal = |misuse: fn(&mut ReadBuf<'_>)| {
        panic_message(|| misuse(&mut ReadBuf::uninit(&mut [MaybeUninit::uninit(); 2])))
    };
    assert!(refusal(|buf| buf.advance(1)).contains("0 initialized"));
    assert!(refusal(|buf| buf.advance(usize::MAX)).contains("0 initialized"));
    assert!(refusal(|buf| buf.put_slice(b"abc")).contains("room for 2"));
    assert!(refusal(|buf| _ = buf.initialize_unfilled_to(3)).contains("room for 2"));
}
