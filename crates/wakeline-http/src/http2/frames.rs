//! Finding the frames in a connection's bytes (RFC 9113 §4.1).
//!
//! h2 does not say what it has read or written, so the frame headers are watched as they pass.

pub(super) const DATA: u8 = 0;
pub(super) const HEADERS: u8 = 1;
pub(super) const RST_STREAM: u8 = 3;
pub(super) const SETTINGS: u8 = 4;
pub(super) const PING: u8 = 6;
pub(super) const GOAWAY: u8 = 7;
pub(super) const WINDOW_UPDATE: u8 = 8;
pub(super) const CONTINUATION: u8 = 9;

const END_STREAM: u8 = 1;

/// The size of a frame's header.
pub(super) const HEADER: usize = 9;
/// The size of the text with which a client starts (§3.4).
const PREFACE: usize = 24;

/// The header of a frame.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame(pub(super) [u8; HEADER]);

impl Frame {
    /// The size of the payload.
    pub(super) fn length(self) -> usize {
        let [a, b, c, ..] = self.0;
        u32::from_be_bytes([0, a, b, c]) as usize
    }

    pub(super) fn kind(self) -> u8 {
        self.0[3]
    }

    pub(super) fn ends_stream(self) -> bool {
        matches!(self.kind(), DATA | HEADERS) && self.0[4] & END_STREAM != 0
    }

    pub(super) fn stream(self) -> u32 {
        let [.., a, b, c, d] = self.0;
        u32::from_be_bytes([a, b, c, d]) & (u32::MAX >> 1)
    }
}

pub(super) enum Boundary {
    /// The frame's header has passed.
    Start(Frame),
    /// Its payload has passed too.
    End(Frame),
}

/// Follows one direction of a connection.
#[derive(Default)]
pub(super) struct Scanner {
    frame: Frame,
    /// How much of `frame` has passed.
    filled: usize,
    /// What is left of the preface, or of the payload.
    skip: usize,
}

impl Scanner {
    pub(super) fn for_client() -> Self {
        Self {
            skip: PREFACE,
            ..Self::default()
        }
    }

    /// Consumes `bytes`, which may be split anywhere, up to the next boundary.
    pub(super) fn next(&mut self, bytes: &mut &[u8]) -> Option<Boundary> {
        let skipped = self.skip.min(bytes.len());
        self.skip -= skipped;
        *bytes = &bytes[skipped..];
        if self.skip > 0 {
            return None;
        }
        if self.filled == HEADER {
            self.filled = 0;
            return Some(Boundary::End(self.frame));
        }
        let (start, rest) = bytes.split_at(bytes.len().min(HEADER - self.filled));
        *bytes = rest;
        self.frame.0[self.filled..][..start.len()].copy_from_slice(start);
        self.filled += start.len();
        if self.filled < HEADER {
            return None;
        }
        self.skip = self.frame.length();
        Some(Boundary::Start(self.frame))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_ends_with_its_last_byte_wherever_the_bytes_are_split() {
        let frame = |stream, length| {
            let header = [0, 0, length, DATA, END_STREAM, 0, 0, 0, stream];
            [&header[..], &vec![0xff; length.into()]].concat()
        };
        let wire = [vec![0xff; PREFACE], frame(1, 20), frame(3, 0), frame(5, 1)].concat();
        for size in 1..=wire.len() {
            let mut scanner = Scanner::for_client();
            let mut ends = Vec::new();
            let mut passed = 0;
            for mut piece in wire.chunks(size) {
                passed += piece.len();
                while let Some(boundary) = scanner.next(&mut piece) {
                    if let Boundary::End(frame) = boundary {
                        ends.push((frame.stream(), passed - piece.len()));
                    }
                }
            }
            assert_eq!(ends, [(1, 53), (3, 62), (5, 72)], "{size}");
        }
    }
}
