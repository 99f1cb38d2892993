//! Runs the three stages over a response that is already in memory, for tests and fuzzing.

use bytes::Bytes;
use http::Method;

use super::{Accepted, Decoder, Framing, Head, HeadReader, ParseError, Persistence};

/// A response that was read to its end.
#[derive(Debug, PartialEq)]
pub(crate) struct Whole {
    pub(crate) head: Head,
    pub(crate) body: Vec<u8>,
    pub(crate) keep_alive: bool,
    /// What followed the response. `None` if it took the end of the input to end it.
    pub(crate) rest: Option<Vec<u8>>,
}

/// Reads the response to `method` from `pieces`, after which the connection closes.
pub(crate) fn read<'a>(
    method: &Method,
    limit: usize,
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Whole, ParseError> {
    let mut pieces = pieces.into_iter().map(Bytes::copy_from_slice);
    let mut reader = HeadReader::new(limit);
    let (mut head, mut input) = loop {
        let mut input = pieces.next().ok_or(ParseError::TruncatedHead)?;
        if let Some(head) = reader.read(&mut input)? {
            break (head, input);
        }
    };
    let mut framing = Framing::new(method, &mut head, &reader)?;
    let mut decoder = Decoder::for_response(&mut head, &framing.body, Accepted::ALL)?;
    let mut body = Vec::new();
    let rest = loop {
        let (data, outcome) = framing.deframer.take(&mut input);
        decoder.feed(data);
        while let Some(data) = decoder.step()? {
            body.extend_from_slice(&data);
        }
        outcome?;
        if framing.deframer.is_done() {
            break Some(input.into_iter().chain(pieces.flatten()).collect());
        }
        assert!(input.is_empty(), "input was left inside the body");
        match pieces.next() {
            Some(piece) => input = piece,
            None => break framing.deframer.end(true).map(|()| None)?,
        }
    };
    decoder.end()?;
    Ok(Whole {
        head,
        body,
        keep_alive: framing.persistence < Persistence::Discard,
        rest,
    })
}
