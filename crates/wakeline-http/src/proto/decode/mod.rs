//! Content codings (RFC 9110 §8.4.1), undone a bounded step at a time.

mod coding;
mod stream;

use bytes::Bytes;
use http::StatusCode;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};

pub(crate) use coding::Accepted;
pub(super) use coding::{Coding, is_identity};

use self::stream::Stream;
use super::fields::{has_field, members};
use super::{BodyInfo, Head, ParseError};

/// The most that one step produces, however well its input is compressed.
const STEP: usize = 64 * 1024;
/// Each layer costs a window and multiplies the expansion. Real servers use one, or two by mistake.
const MAX_CODINGS: usize = 4;
/// How much more than twice its output an inner layer may take in.
const INNER_SLACK: u64 = 1 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Undoes a body's codings. With none, it hands its input through.
#[derive(Debug, Default)]
pub(crate) struct Decoder {
    /// In the order of undoing: each layer feeds the next.
    layers: Vec<Layer>,
    output: Bytes,
}

impl Decoder {
    /// If the content will be decompressed, the headers that describe it compressed are removed.
    pub(crate) fn for_response(
        head: &mut Head,
        body: &BodyInfo,
        accepted: Accepted,
    ) -> Result<Self, ParseError> {
        if !body.exists {
            return Ok(Self::default());
        }
        let mut codings = take_content_codings(head, accepted);
        codings.extend(&body.transfer_codings);
        Self::new(&codings)
    }

    /// For `codings` in the order in which they were applied.
    pub(super) fn new(codings: &[Coding]) -> Result<Self, ParseError> {
        if codings.len() > MAX_CODINGS {
            return Err(ParseError::TooManyCodings(MAX_CODINGS));
        }
        Ok(Self {
            layers: codings.iter().rev().copied().map(Layer::new).collect(),
            output: Bytes::new(),
        })
    }

    pub(crate) fn is_identity(&self) -> bool {
        self.layers.is_empty()
    }

    /// Adds input. Call it only when [`step`](Self::step) has asked for some.
    pub(crate) fn feed(&mut self, input: Bytes) {
        self.feed_layer(0, input);
    }

    /// Whether the next step will decompress.
    pub(crate) fn has_work(&self) -> bool {
        self.layers.iter().any(Layer::has_work)
    }

    /// Does a bounded piece of work, whose output may be empty. `None` asks for input.
    pub(crate) fn step(&mut self) -> Result<Option<Bytes>, ParseError> {
        // The last layer that can work goes first, so that no layer is fed before it is empty.
        if let Some(index) = self.layers.iter().rposition(Layer::has_work) {
            let layer = &mut self.layers[index];
            let waiting = layer.input.len();
            let output = layer.step()?;
            layer.consumed += (waiting - layer.input.len()) as u64;
            layer.produced += output.len() as u64;
            // An inner layer's input is inflated data, which neither the network nor the limit on
            // the body bounds. As padding or empty blocks, it could keep us busy for hours.
            if index > 0 && layer.consumed > 2 * layer.produced + INNER_SLACK {
                return Err(ParseError::ExcessiveExpansion);
            }
            self.feed_layer(index + 1, output);
        } else if self.output.is_empty() {
            return Ok(None);
        }
        Ok(Some(std::mem::take(&mut self.output)))
    }

    /// Says whether the compressed data was whole, now that there is no more.
    pub(crate) fn end(&self) -> Result<(), ParseError> {
        match self.layers.iter().find(|layer| !layer.may_end()) {
            Some(layer) => Err(ParseError::TruncatedCoding(layer.coding.name())),
            None => Ok(()),
        }
    }

    fn feed_layer(&mut self, index: usize, input: Bytes) {
        match self.layers.get_mut(index) {
            Some(layer) if layer.input.is_empty() => layer.input = input,
            // One byte is left over, which was too few to tell what starts there.
            Some(layer) => layer.input = [&layer.input[..], &input].concat().into(),
            None => self.output = input,
        }
    }
}

/// The codings in `Content-Encoding`, if all can be undone. Otherwise that is left to the caller.
fn take_content_codings(head: &mut Head, accepted: Accepted) -> Vec<Coding> {
    // RFC 9110 §14.1.2: a range is a slice of the compressed bytes.
    if head.status == StatusCode::PARTIAL_CONTENT || !has_field(&head.headers, &CONTENT_ENCODING) {
        return Vec::new();
    }
    let codings: Vec<_> = members(&head.headers, CONTENT_ENCODING)
        .filter(|name| !is_identity(name))
        .map(|name| Coding::named(name).filter(|&coding| accepted.includes(coding)))
        .collect::<Option<_>>()
        .unwrap_or_default();
    if !codings.is_empty() {
        head.headers.remove(CONTENT_ENCODING);
        head.headers.remove(CONTENT_LENGTH);
    }
    codings
}

#[derive(Debug)]
struct Layer {
    coding: Coding,
    input: Bytes,
    state: State,
    consumed: u64,
    produced: u64,
}

#[derive(Debug)]
enum State {
    Start,
    /// If the last step `filled` its output, more may come without any input.
    Running {
        stream: Stream,
        filled: bool,
    },
    /// Another gzip member (RFC 1952 §2.2) or zstd frame (RFC 8878 §3.1) may follow.
    AfterMember,
    /// Padding after the data is ignored, as gzip(1) ignores it.
    Padding,
}

impl Layer {
    fn new(coding: Coding) -> Self {
        Self {
            coding,
            input: Bytes::new(),
            state: State::Start,
            consumed: 0,
            produced: 0,
        }
    }

    fn has_work(&self) -> bool {
        match self.state {
            State::Start | State::AfterMember => self.input.len() >= self.coding.lookahead(),
            State::Running { filled, .. } => filled || !self.input.is_empty(),
            State::Padding => !self.input.is_empty(),
        }
    }

    fn may_end(&self) -> bool {
        match self.state {
            // Servers label empty bodies as compressed too.
            State::Start => self.input.is_empty(),
            State::Running { .. } => false,
            State::AfterMember => self.input != GZIP_MAGIC[..1],
            State::Padding => true,
        }
    }

    fn step(&mut self) -> Result<Bytes, ParseError> {
        let corrupt = |cause| ParseError::Corrupt(self.coding.name(), cause);
        match &mut self.state {
            State::Running { stream, filled } => {
                // Sized by the input, so that a trickle of small pieces doesn't pin 64 KiB each.
                let wanted = if *filled {
                    STEP
                } else {
                    self.input.len().saturating_mul(16)
                };
                let mut output = Vec::with_capacity(wanted.clamp(1024, STEP));
                let has_ended = stream
                    .decompress(&mut self.input, &mut output)
                    .map_err(corrupt)?;
                *filled = output.len() == output.capacity();
                if has_ended {
                    self.state = State::AfterMember;
                }
                if output.len() < output.capacity() / 16 {
                    output.shrink_to_fit();
                }
                return Ok(output.into());
            }
            State::AfterMember if !self.coding.starts_member(&self.input) => self.skip_padding(),
            State::Padding => self.skip_padding(),
            State::Start | State::AfterMember => {
                let stream = Stream::new(self.coding, &self.input).map_err(corrupt)?;
                let filled = false;
                self.state = State::Running { stream, filled };
            }
        }
        Ok(Bytes::new())
    }

    fn skip_padding(&mut self) {
        self.state = State::Padding;
        self.input.clear();
    }
}
