//! The head of a response: the status line (§4) and the header fields (§5).

use std::mem;

use bytes::{Buf, Bytes};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, Version};

use super::Fault;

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
    limit: usize,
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
    pub(crate) fn read(&mut self, input: &mut Bytes) -> Result<Option<Head>, Fault> {
        while let Some(raw) = self.next_raw_head(input)? {
            let head = parse(&raw, mem::take(&mut self.lines))?;
            // RFC 9110 §15.2: any number of interim responses may come first. After a 101 the
            // connection no longer speaks HTTP, so that one is final.
            if !head.status.is_informational() || head.status == StatusCode::SWITCHING_PROTOCOLS {
                return Ok(Some(head));
            }
        }
        Ok(None)
    }

    fn next_raw_head(&mut self, input: &mut Bytes) -> Result<Option<Bytes>, Fault> {
        if self.partial.is_empty() {
            // §2.2 and §4: blank lines and white space before the status line mean nothing.
            let blank = input.iter().take_while(|&&byte| is_space(byte)).count();
            self.charge(blank)?;
            input.advance(blank);
        }
        self.check_start(input)?;
        let end = self.find_end(input);
        let length = end.unwrap_or(input.len());
        self.charge(length)?;
        let piece = input.split_to(length);
        if end.is_some() && self.partial.is_empty() {
            return Ok(Some(piece));
        }
        self.partial.extend_from_slice(&piece);
        Ok(end.map(|_| mem::take(&mut self.partial).into()))
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Fault> {
        self.consumed = self.consumed.saturating_add(bytes);
        if self.consumed > self.limit {
            return Err(Fault::HeadTooLarge(self.limit));
        }
        Ok(())
    }

    /// Refuses another protocol's greeting at once: it may never send a blank line.
    fn check_start(&self, input: &[u8]) -> Result<(), Fault> {
        let start = self.partial.iter().chain(input);
        if start.zip(b"HTTP/").all(|(got, wanted)| got == wanted) {
            return Ok(());
        }
        let start = [&self.partial, input].concat();
        Err(Fault::StatusLine(start.as_slice().into()))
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

fn parse(raw: &Bytes, lines: usize) -> Result<Head, Fault> {
    let line_end = memchr::memchr(b'\n', raw).ok_or(Fault::TruncatedHead)?;
    let line = &raw[..line_end];
    let (version, status) =
        parse_status_line(line).ok_or_else(|| Fault::StatusLine(line.trim_ascii().into()))?;
    let fields = raw.slice(line_end + 1..);
    let count = lines.saturating_sub(2);
    let headers = match parse_fields(&fields, count) {
        Err(Fault::HeaderLine) => parse_fields(&tidy(&fields), count),
        strict => strict,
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

/// Parses up to `count` well-formed fields. The values share `raw`'s allocation.
fn parse_fields(raw: &Bytes, count: usize) -> Result<HeaderMap, Fault> {
    let (mut on_stack, mut on_heap);
    let slots: &mut [_] = if count <= USUAL_FIELDS {
        on_stack = [httparse::EMPTY_HEADER; USUAL_FIELDS];
        &mut on_stack
    } else {
        on_heap = vec![httparse::EMPTY_HEADER; count];
        &mut on_heap
    };
    let Ok(httparse::Status::Complete((_, fields))) = httparse::parse_headers(raw, slots) else {
        return Err(Fault::HeaderLine);
    };
    let mut headers = HeaderMap::with_capacity(fields.len().min(USUAL_FIELDS));
    for field in fields {
        let name = HeaderName::from_bytes(field.name.as_bytes());
        let value = HeaderValue::from_maybe_shared(raw.slice_ref(field.value));
        let (Ok(name), Ok(value)) = (name, value) else {
            return Err(Fault::HeaderLine);
        };
        let appended = headers.try_append(name, value);
        appended.map_err(|_| Fault::TooManyHeaders)?;
    }
    Ok(headers)
}

/// Rewrites the sloppy forms that a user agent may accept as well-formed fields.
fn tidy(raw: &[u8]) -> Bytes {
    // §2.2, RFC 9110 §5.5: a bare CR or a NUL becomes a space. So do the other control
    // characters, which a `HeaderValue` cannot hold.
    let printable = |&byte: &u8| match byte {
        ..=0x08 | 0x0a..=0x1f | 0x7f => b' ',
        _ => byte,
    };
    let mut fields = Vec::with_capacity(raw.len());
    for line in raw.split(|&byte| byte == b'\n') {
        let text = line.trim_ascii();
        if text.is_empty() {
            continue;
        }
        if matches!(line[0], b' ' | b'\t') {
            // §5.2: a folded line continues the field before it. §2.2: with none, it is skipped.
            if fields.pop().is_some() {
                fields.push(b' ');
                fields.extend(text.iter().map(printable));
                fields.push(b'\n');
            }
            continue;
        }
        // §5.1: space before the colon is removed.
        let (name, rest) = text.split_at(memchr::memchr(b':', text).unwrap_or(text.len()));
        fields.extend_from_slice(name.trim_ascii_end());
        fields.extend(rest.iter().map(printable));
        fields.push(b'\n');
    }
    fields.push(b'\n');
    fields.into()
}
