//! The head of a response: the status line (§4) and the header fields (§5).

use std::mem;

use bytes::{Buf, Bytes};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Version};

use super::ParseError;

/// Heads with up to this many fields are parsed on the stack.
const USUAL_FIELDS: usize = 32;

/// A parsed response head.
#[derive(Debug, PartialEq)]
pub(crate) struct Head {
    pub(crate) version: Version,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
}

/// Collects input until it holds the head of the final response.
#[derive(Debug)]
pub(crate) struct HeadReader {
    pub(super) limit: usize,
    /// Whether to skip a last chunk, which the previous response may have left.
    pub(crate) skips_last_chunk: bool,
    /// Whether a header line was malformed, and was left out.
    pub(super) has_skipped_lines: bool,
    /// Counts interim responses and blank lines too, so that neither can go on for ever.
    consumed: usize,
    /// The start of a head that did not arrive in one piece.
    partial: Vec<u8>,
    /// The line ends in `partial`.
    lines: usize,
}

impl HeadReader {
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            limit,
            skips_last_chunk: false,
            has_skipped_lines: false,
            consumed: 0,
            partial: Vec::new(),
            lines: 0,
        }
    }

    /// Whether any byte of a response has arrived.
    pub(crate) fn has_started(&self) -> bool {
        self.consumed > 0
    }

    /// Consumes `input` up to the end of the final head, or all of it if more is needed.
    pub(crate) fn read(&mut self, input: &mut Bytes) -> Result<Option<Head>, ParseError> {
        while let Some(raw) = self.next_raw_head(input)? {
            let head = parse(
                &raw,
                mem::take(&mut self.lines),
                &mut self.has_skipped_lines,
            )?;
            // RFC 9110 §15.2: any number of interim responses may come first. After a 101 the
            // connection no longer speaks HTTP, so that one is final.
            if !head.status.is_informational() || head.status == StatusCode::SWITCHING_PROTOCOLS {
                return Ok(Some(head));
            }
        }
        Ok(None)
    }

    fn next_raw_head(&mut self, input: &mut Bytes) -> Result<Option<Bytes>, ParseError> {
        if self.partial.is_empty() {
            // §2.2 and §4: blank lines and white space before the status line mean nothing.
            let is_blank = |&&byte: &&u8| is_space(byte) || (self.skips_last_chunk && byte == b'0');
            let blank = input.iter().take_while(is_blank).count();
            self.count(blank)?;
            input.advance(blank);
        }
        self.check_start(input)?;
        let end = self.find_end(input);
        let length = end.unwrap_or(input.len());
        self.count(length)?;
        let piece = input.split_to(length);
        if end.is_some() && self.partial.is_empty() {
            return Ok(Some(piece));
        }
        self.partial.extend_from_slice(&piece);
        Ok(end.map(|_| mem::take(&mut self.partial).into()))
    }

    fn count(&mut self, bytes: usize) -> Result<(), ParseError> {
        self.consumed = self.consumed.saturating_add(bytes);
        if self.consumed > self.limit {
            return Err(ParseError::HeadTooLarge(self.limit));
        }
        Ok(())
    }

    /// Refuses another protocol's greeting at once: it may never send a blank line.
    fn check_start(&self, input: &[u8]) -> Result<(), ParseError> {
        let start = self.partial.iter().chain(input);
        if start.zip(b"HTTP/").all(|(got, wanted)| got == wanted) {
            return Ok(());
        }
        let start = [&self.partial, input].concat();
        Err(ParseError::StatusLine(start.as_slice().into()))
    }

    /// The offset in `input` just past the first empty line. A line may end in a bare LF (§2.2).
    fn find_end(&mut self, input: &[u8]) -> Option<usize> {
        for at in memchr::memchr_iter(b'\n', input) {
            self.lines += 1;
            let mut before = self.partial.iter().chain(&input[..at]).rev();
            if let (Some(b'\n'), _) | (Some(b'\r'), Some(b'\n')) = (before.next(), before.next()) {
                return Some(at + 1);
            }
        }
        None
    }
}

/// What §4 lets a recipient take for a space, and the line feed.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn parse(raw: &Bytes, lines: usize, has_skipped: &mut bool) -> Result<Head, ParseError> {
    let line_end = memchr::memchr(b'\n', raw).ok_or(ParseError::TruncatedHead)?;
    let line = &raw[..line_end];
    let (version, status) =
        parse_status_line(line).ok_or_else(|| ParseError::StatusLine(line.trim_ascii().into()))?;
    let fields = &raw[line_end + 1..];
    let count = lines.saturating_sub(2);
    let headers = match parse_fields(raw, fields, count) {
        Some(strict) => strict,
        None => parse_sloppy_fields(fields, has_skipped),
    }?;
    Ok(Head {
        version,
        status,
        headers,
    })
}

/// Splits on white space, as §4 allows, and ignores the reason phrase, as it recommends.
fn parse_status_line(line: &[u8]) -> Option<(Version, StatusCode)> {
    let words = line.split(|&byte| is_space(byte));
    let mut words = words.filter(|word| !word.is_empty());
    let version = match words.next()?.strip_prefix(b"HTTP/1.")? {
        b"0" => Version::HTTP_10,
        // RFC 9110 §2.5: a higher minor version is read as the highest that we know.
        [b'1'..=b'9'] => Version::HTTP_11,
        _ => return None,
    };
    Some((version, StatusCode::from_bytes(words.next()?).ok()?))
}

/// Parses up to `count` fields in the `lines` of `raw`, if all are well-formed. The values share
/// its allocation.
fn parse_fields(raw: &Bytes, lines: &[u8], count: usize) -> Option<Result<HeaderMap, ParseError>> {
    let (mut on_stack, mut on_heap);
    let slots: &mut [_] = if count <= USUAL_FIELDS {
        on_stack = [httparse::EMPTY_HEADER; USUAL_FIELDS];
        &mut on_stack
    } else {
        on_heap = vec![httparse::EMPTY_HEADER; count];
        &mut on_heap
    };
    let Ok(httparse::Status::Complete((_, fields))) = httparse::parse_headers(lines, slots) else {
        return None;
    };
    let mut headers = HeaderMap::with_capacity(fields.len().min(USUAL_FIELDS));
    for field in fields {
        let name = HeaderName::from_bytes(field.name.as_bytes()).ok()?;
        let value = HeaderValue::from_maybe_shared(raw.slice_ref(field.value)).ok()?;
        if headers.try_append(name, value).is_err() {
            return Some(Err(ParseError::TooManyHeaders));
        }
    }
    Some(Ok(headers))
}

/// Also reads the malformed lines that a user agent may accept.
///
/// A line whose name is not a token is left out, which sets `has_skipped`. As in curl, a line with
/// no colon or with a NUL in its name is an error. So is one that another reader might take for
/// the body's framing.
pub(super) fn parse_sloppy_fields(
    raw: &[u8],
    has_skipped: &mut bool,
) -> Result<HeaderMap, ParseError> {
    // §2.2, RFC 9110 §5.5: a bare CR or a NUL becomes a space. So do the other control
    // characters, which a `HeaderValue` cannot hold.
    let printable = |&byte: &u8| match byte {
        ..=0x08 | 0x0a..=0x1f | 0x7f => b' ',
        _ => byte,
    };
    let mut headers = HeaderMap::new();
    for line in unfold(raw) {
        let malformed = || ParseError::HeaderLine(line.as_slice().into());
        let colon = memchr::memchr(b':', &line).ok_or_else(malformed)?;
        // §5.1: space before the colon is removed.
        let name = line[..colon].trim_ascii_end();
        let value = &line[colon + 1..];
        let Ok(name) = HeaderName::from_bytes(name) else {
            if name.contains(&0) || resembles_framing(name) {
                return Err(malformed());
            }
            *has_skipped = true;
            continue;
        };
        let value = Vec::from_iter(value.iter().map(printable));
        let value = HeaderValue::from_bytes(value.trim_ascii()).map_err(|_| malformed())?;
        headers
            .try_append(name, value)
            .map_err(|_| ParseError::TooManyHeaders)?;
    }
    Ok(headers)
}

/// §5.2: a folded line continues the one before it. §2.2: with none before it, it is skipped.
fn unfold(raw: &[u8]) -> Vec<Vec<u8>> {
    let mut lines = Vec::<Vec<u8>>::new();
    for line in raw.split(|&byte| byte == b'\n') {
        let text = line.trim_ascii();
        match (line.first(), lines.last_mut()) {
            _ if text.is_empty() => {}
            (Some(b' ' | b'\t'), Some(before)) => before.extend(b" ".iter().chain(text)),
            (Some(b' ' | b'\t'), None) => {}
            _ => lines.push(text.to_vec()),
        }
    }
    lines
}

fn resembles_framing(name: &[u8]) -> bool {
    let letters = name.iter().filter(|byte| byte.is_ascii_alphabetic());
    let letters = String::from_iter(letters.map(|byte| char::from(byte.to_ascii_lowercase())));
    letters.contains("contentlength") || letters.contains("transferencoding")
}
