//! The chunked transfer coding (§7.1).
//!
//! Extensions are skipped as they pass. Only the trailers are buffered.

use bytes::{Buf, Bytes};

use super::ParseError;

/// Where in a chunked body the next byte falls.
#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    BeforeSize,
    Size(u64),
    AfterSize(u64),
    Extension(u64),
    /// In a chunk's data, with this many bytes to go.
    Data(u64),
    AfterData,
    /// At the start of a trailer line, or of the empty line that ends the body.
    BeforeTrailer,
    Trailer,
    Done,
}

#[derive(Debug)]
pub(crate) struct Chunked {
    state: State,
    /// The bytes since the last data, which `limit` bounds.
    metadata: usize,
    limit: usize,
    pub(super) trailers: Vec<u8>,
}

impl Chunked {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            state: State::BeforeSize,
            metadata: 0,
            limit,
            trailers: Vec::new(),
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.state == State::Done
    }

    /// The input has ended. §8: the body is complete if the chunk of size zero was received.
    pub(super) fn end(&mut self) -> Result<(), ParseError> {
        match self.state {
            State::BeforeTrailer | State::Done => {}
            State::Trailer => self.trailers.clear(),
            _ => return Err(ParseError::TruncatedChunks),
        }
        self.state = State::Done;
        Ok(())
    }

    /// The next run of data in `input`. `None` when the input or the body has ended.
    pub(super) fn next(&mut self, input: &mut Bytes) -> Result<Option<Bytes>, ParseError> {
        while !input.is_empty() && !self.is_done() {
            if let State::Data(left) = self.state {
                let data = split_up_to(input, left);
                self.state = match left - data.len() as u64 {
                    0 => State::AfterData,
                    left => State::Data(left),
                };
                self.metadata = 0;
                return Ok(Some(data));
            }
            self.metadata += 1;
            if self.metadata > self.limit {
                return Err(ParseError::ChunkMetadataTooLarge(self.limit));
            }
            let byte = input.get_u8();
            let next = self.state.after(byte)?;
            if self.state == State::Trailer || next == State::Trailer {
                self.trailers.push(byte);
            }
            self.state = next;
        }
        Ok(None)
    }
}

impl State {
    /// A line ends at its LF. A CR counts as white space, as §2.2 allows.
    fn after(self, byte: u8) -> Result<Self, ParseError> {
        use State::*;
        let digit = char::from(byte).to_digit(16).map(u64::from);
        Ok(match (self, byte, digit) {
            (BeforeSize, _, Some(digit)) => Size(digit),
            (Size(size), _, Some(digit)) => {
                Size(size.checked_mul(16).ok_or(ParseError::ChunkOverflow)? + digit)
            }
            (BeforeSize, b' ' | b'\t', _) => BeforeSize,
            (Size(size) | AfterSize(size), b' ' | b'\t' | b'\r', _) => AfterSize(size),
            (Size(0) | AfterSize(0) | Extension(0), b'\n', _) => BeforeTrailer,
            (Size(size) | AfterSize(size) | Extension(size), b'\n', _) => Data(size),
            (Size(size) | AfterSize(size), b';', _) | (Extension(size), ..) => Extension(size),
            (BeforeSize | Size(_) | AfterSize(_), ..) => {
                return Err(ParseError::ChunkSize([byte].as_slice().into()));
            }
            // No space is skipped here: it could be data that the size left out.
            (AfterData, b'\r', _) => AfterData,
            (AfterData, b'\n', _) => BeforeSize,
            (AfterData, ..) => return Err(ParseError::ChunkEnd),
            (BeforeTrailer, b'\r', _) | (Trailer, b'\n', _) => BeforeTrailer,
            (BeforeTrailer, b'\n', _) => Done,
            (BeforeTrailer | Trailer, ..) => Trailer,
            (Data(_) | Done, ..) => unreachable!("data is not read byte by byte"),
        })
    }
}

/// Takes the first `most` bytes of `input`, or all that it has.
pub(super) fn split_up_to(input: &mut Bytes, most: u64) -> Bytes {
    let most = usize::try_from(most).unwrap_or(usize::MAX);
    input.split_to(most.min(input.len()))
}
