//! The decompression libraries, behind one call.

use std::fmt;

#[cfg(feature = "brotli")]
use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState, StandardAlloc};
use bytes::{Buf, Bytes};
use flate2::{Decompress, FlushDecompress, Status};
#[cfg(feature = "zstd")]
use zstd::stream::raw::{self, DParameter, InBuffer, Operation, OutBuffer};

use super::Coding;

/// RFC 9659 §3 limits the window to 8 MiB in HTTP. A frame may ask for terabytes.
#[cfg(feature = "zstd")]
const ZSTD_WINDOW_LOG: u32 = 23;

pub(super) enum Stream {
    Flate(Decompress),
    #[cfg(feature = "brotli")]
    Brotli(Box<BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>>),
    #[cfg(feature = "zstd")]
    Zstd(raw::Decoder<'static>),
}

impl Stream {
    /// For data that begins with `start`, which is at least as long as the coding's lookahead.
    pub(super) fn new(coding: Coding, start: &[u8]) -> Result<Self, String> {
        Ok(match coding {
            Coding::Gzip => Self::Flate(Decompress::new_gzip(15)),
            // RFC 9110 §8.4.1.2: some servers leave out the zlib wrapper.
            Coding::Deflate => Self::Flate(Decompress::new(is_zlib_header([start[0], start[1]]))),
            #[cfg(feature = "brotli")]
            Coding::Brotli => {
                // Strict means RFC 7932's window of at most 16 MiB. An extension allows 1 GiB.
                let heap = StandardAlloc::default;
                Self::Brotli(Box::new(BrotliState::new_strict(heap(), heap(), heap())))
            }
            #[cfg(feature = "zstd")]
            Coding::Zstd => {
                let mut decoder = raw::Decoder::new().map_err(text)?;
                decoder
                    .set_parameter(DParameter::WindowLogMax(ZSTD_WINDOW_LOG))
                    .map_err(text)?;
                Self::Zstd(decoder)
            }
        })
    }

    /// Consumes some of `input`, and fills at most the capacity of the empty `output`. Returns
    /// whether the data has ended.
    pub(super) fn decompress(
        &mut self,
        input: &mut Bytes,
        output: &mut Vec<u8>,
    ) -> Result<bool, String> {
        let (consumed, has_ended) = match self {
            Self::Flate(stream) => {
                let before = stream.total_in();
                let status = stream.decompress_vec(input, output, FlushDecompress::None);
                let has_ended = status.map_err(text)? == Status::StreamEnd;
                ((stream.total_in() - before) as usize, has_ended)
            }
            #[cfg(feature = "brotli")]
            Self::Brotli(state) => {
                output.resize(output.capacity(), 0);
                let mut consumed = 0;
                let mut produced = 0;
                let available = &mut input.len();
                let room = &mut output.len();
                let result = BrotliDecompressStream(
                    available,
                    &mut consumed,
                    input,
                    room,
                    &mut produced,
                    output,
                    &mut 0,
                    state,
                );
                output.truncate(produced);
                if matches!(result, BrotliResult::ResultFailure) {
                    return Err(format!("{:?}", state.error_code));
                }
                (consumed, matches!(result, BrotliResult::ResultSuccess))
            }
            #[cfg(feature = "zstd")]
            Self::Zstd(decoder) => {
                let mut source = InBuffer::around(input);
                let wanted = decoder.run(&mut source, &mut OutBuffer::around(output));
                (source.pos(), wanted.map_err(text)? == 0)
            }
        };
        input.advance(consumed);
        Ok(has_ended)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// RFC 1950 §2.2: method 8, a window of at most 32 KiB, and a check on both bytes.
fn is_zlib_header(bytes: [u8; 2]) -> bool {
    bytes[0] & 0x8f == 8 && u16::from_be_bytes(bytes).is_multiple_of(31)
}

fn text(error: impl fmt::Display) -> String {
    error.to_string()
}
