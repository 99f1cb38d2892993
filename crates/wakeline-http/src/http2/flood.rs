//! Limits on frames that flow control does not cover (RFC 9113 §10.5).
//!
//! h2 answers or stores any number of them, and tells its user nothing. So the frame headers are
//! inspected on their way to it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use wakeline_reactor::clock::real_now;

use crate::error::{Error, ErrorKind, Result};
use crate::proto::ParseError;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;
const END_STREAM: u8 = 1;
const FRAME_HEADER: usize = 9;

/// This many frames in a row that advance no stream, within `FLOOD_PERIOD`, are a flood.
const MAX_CONTROL_FRAMES: u32 = 1000;
const FLOOD_PERIOD: Duration = Duration::from_secs(10);

/// The most heads on one stream. All but the last are interim responses.
const MAX_HEADS: u8 = 100;
/// How many streams' heads are counted. The oldest streams are forgotten.
const TRACKED_STREAMS: usize = 1024;

pub(super) struct FloodGuard {
    max_head_size: usize,
    max_block: usize,
    /// The start of the next frame header.
    header: Vec<u8>,
    /// What is left of the current frame's payload.
    payload: usize,
    /// The size of the current header block, with its frame headers.
    block: usize,
    heads: BTreeMap<u32, u8>,
    /// When the current run of control frames began, and its length.
    control_frames: Option<(Instant, u32)>,
    has_started: bool,
    pub(super) has_seen_response: bool,
    pub(super) has_seen_goaway: bool,
}

impl FloodGuard {
    /// A header block of over `max_block` bytes is reported as passing `max_head_size`.
    pub(super) fn new(max_head_size: usize, max_block: usize) -> Self {
        Self {
            max_head_size,
            max_block,
            header: Vec::new(),
            payload: 0,
            block: 0,
            heads: BTreeMap::new(),
            control_frames: None,
            has_started: false,
            has_seen_response: false,
            has_seen_goaway: false,
        }
    }

    /// Takes the connection's input, split anywhere.
    pub(super) fn inspect(&mut self, mut input: &[u8]) -> Result<()> {
        while !input.is_empty() {
            let skipped = self.payload.min(input.len());
            self.payload -= skipped;
            let rest = &input[skipped..];
            let (start, rest) = rest.split_at(rest.len().min(FRAME_HEADER - self.header.len()));
            input = rest;
            self.header.extend_from_slice(start);
            if let Ok(header) = self.header[..].try_into() {
                self.header.clear();
                self.inspect_frame(header)?;
            }
        }
        Ok(())
    }

    fn inspect_frame(&mut self, header: [u8; FRAME_HEADER]) -> Result<()> {
        let [a, b, c, kind, flags, stream @ ..] = header;
        self.payload = u32::from_be_bytes([0, a, b, c]) as usize;
        // §3.4: the server's preface is a SETTINGS frame.
        if !std::mem::replace(&mut self.has_started, true) && kind != SETTINGS {
            let start = header.escape_ascii();
            let message = format!("the server does not speak HTTP/2: it sent \"{start}\"");
            return Err(Error::new(ErrorKind::Protocol, message));
        }
        self.has_seen_response |= kind == HEADERS;
        self.has_seen_goaway |= kind == GOAWAY;
        match kind {
            HEADERS | CONTINUATION => {
                let before = if kind == HEADERS { 0 } else { self.block };
                self.block = before.saturating_add(FRAME_HEADER + self.payload);
                if self.block > self.max_block {
                    return Err(ParseError::HeadTooLarge(self.max_head_size).into());
                }
                if kind == HEADERS && flags & END_STREAM == 0 {
                    self.count_head(u32::from_be_bytes(stream) & (u32::MAX >> 1))?;
                }
            }
            DATA if self.payload > 0 || flags & END_STREAM != 0 => {}
            RST_STREAM | WINDOW_UPDATE => {}
            _ => return self.count_control_frame(kind),
        }
        self.control_frames = None;
        Ok(())
    }

    fn count_head(&mut self, stream: u32) -> Result<()> {
        if self.heads.len() == TRACKED_STREAMS && !self.heads.contains_key(&stream) {
            self.heads.pop_first();
        }
        let heads = self.heads.entry(stream).or_default();
        *heads += 1;
        if *heads > MAX_HEADS {
            let message = format!("the server sent more than {MAX_HEADS} interim responses");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    fn count_control_frame(&mut self, kind: u8) -> Result<()> {
        let (start, count) = (self.control_frames).get_or_insert_with(|| (real_now(), 0));
        *count += 1;
        if *count <= MAX_CONTROL_FRAMES {
            return Ok(());
        }
        if real_now().duration_since(*start) > FLOOD_PERIOD {
            self.control_frames = None;
            return Ok(());
        }
        let name = match kind {
            PING => "PING",
            SETTINGS => "SETTINGS",
            DATA => "empty DATA",
            _ => "control",
        };
        let message =
            format!("the server sent a flood of {name} frames: over {MAX_CONTROL_FRAMES} in a row");
        Err(Error::new(ErrorKind::Limit, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(kind: u8, payload: &[u8]) -> Vec<u8> {
        [&[0, 0, payload.len() as u8, kind, 0, 0, 0, 0, 1], payload].concat()
    }

    #[test]
    fn only_an_unbroken_run_of_control_frames_is_a_flood_wherever_the_input_is_split() {
        let pings = |count| frame(PING, &[PING; 8]).repeat(count);
        let harmless = [
            frame(SETTINGS, b""),
            pings(999),
            frame(DATA, b"x"),
            pings(1000),
        ]
        .concat();
        for size in [1, 2, 8, 9, 10, 17, 4096] {
            let mut guard = FloodGuard::new(100, 100);
            for piece in harmless.chunks(size) {
                guard.inspect(piece).unwrap();
            }
            let error = guard.inspect(&pings(1)).unwrap_err();
            assert!(error.to_string().contains("flood of PING"), "{error}");
        }
    }
}
