//! Limits on frames that flow control does not cover (RFC 9113 §10.5).
//!
//! h2 answers or stores any number of them, and tells its user nothing.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use wakeline_reactor::clock::real_now;

use super::frames::*;
use crate::error::{Error, ErrorKind, Result};
use crate::proto::ParseError;

/// This many frames in a row that advance no stream, within `FLOOD_PERIOD`, are a flood.
const MAX_CONTROL_FRAMES: u32 = 1000;
const FLOOD_PERIOD: Duration = Duration::from_secs(10);

/// How many streams' heads are counted. The oldest streams are forgotten.
const TRACKED_STREAMS: usize = 1024;

pub(super) struct FloodGuard {
    max_head_size: usize,
    max_block: usize,
    /// The size of each stream's header blocks, with their frame headers.
    blocks: BTreeMap<u32, usize>,
    /// When the current run of control frames began, and its length.
    control_frames: Option<(Instant, u32)>,
    has_started: bool,
}

impl FloodGuard {
    /// Over `max_block` bytes of header blocks on a stream are reported as passing `max_head_size`.
    pub(super) fn new(max_head_size: usize, max_block: usize) -> Self {
        Self {
            max_head_size,
            max_block,
            blocks: BTreeMap::new(),
            control_frames: None,
            has_started: false,
        }
    }

    /// Takes the header of each frame that arrives.
    pub(super) fn inspect(&mut self, frame: Frame) -> Result<()> {
        let kind = frame.kind();
        // §3.4: the server's preface is a SETTINGS frame.
        if !std::mem::replace(&mut self.has_started, true) && kind != SETTINGS {
            let start = frame.0.escape_ascii();
            let message = format!("the server does not speak HTTP/2: it sent \"{start}\"");
            return Err(Error::new(ErrorKind::Protocol, message));
        }
        match kind {
            HEADERS | CONTINUATION => self.count_block(frame)?,
            DATA if frame.length() > 0 || frame.ends_stream() => {}
            RST_STREAM | WINDOW_UPDATE => {}
            _ => return self.count_control_frame(kind),
        }
        self.control_frames = None;
        Ok(())
    }

    fn count_block(&mut self, frame: Frame) -> Result<()> {
        if self.blocks.len() == TRACKED_STREAMS && !self.blocks.contains_key(&frame.stream()) {
            self.blocks.pop_first();
        }
        let size = self.blocks.entry(frame.stream()).or_default();
        *size = size.saturating_add(HEADER + frame.length());
        if *size > self.max_block {
            return Err(ParseError::HeadTooLarge(self.max_head_size).into());
        }
        Ok(())
    }

    fn count_control_frame(&mut self, kind: u8) -> Result<()> {
        let (start, count) = self.control_frames.get_or_insert_with(|| (real_now(), 0));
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

    #[test]
    fn only_an_unbroken_run_of_control_frames_is_a_flood() {
        let mut guard = FloodGuard::new(100, 100);
        let mut inspect = |kind| guard.inspect(Frame([0, 0, 8, kind, 0, 0, 0, 0, 1]));
        for (kind, count) in [(SETTINGS, 1), (PING, 999), (DATA, 1), (PING, 1000)] {
            (0..count).for_each(|_| inspect(kind).unwrap());
        }
        let error = inspect(PING).unwrap_err();
        assert!(error.to_string().contains("flood of PING"), "{error}");
    }
}
