//! The gzip and deflate codings (RFC 9110 §8.4.1), undone a bounded step at a time.

use bytes::{Buf, Bytes};
use flate2::{Decompress, FlushDecompress, Status};

use super::Fault;

/// The most that one step produces, however well its input is compressed.
const STEP: usize = 64 * 1024;
/// Each layer costs a window and multiplies the expansion. Real servers use one, or two by mistake.
const MAX_CODINGS: usize = 4;
/// How much more than twice its output an inner layer may take in.
const INNER_SLACK: u64 = 1 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Coding {
    Gzip,
    Deflate,
}

impl Coding {
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        if name.eq_ignore_ascii_case(b"gzip") || name.eq_ignore_ascii_case(b"x-gzip") {
            return Some(Self::Gzip);
        }
        let is_deflate = name.eq_ignore_ascii_case(b"deflate");
        is_deflate.then_some(Self::Deflate)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Deflate => "deflate",
        }
    }
}

/// The content codings that a client asks for and undoes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accepted {
    pub(crate) gzip: bool,
    pub(crate) deflate: bool,
}

impl Accepted {
    pub(crate) const ALL: Self = Self {
        gzip: true,
        deflate: true,
    };

    pub(super) fn includes(self, coding: Coding) -> bool {
        match coding {
            Coding::Gzip => self.gzip,
            Coding::Deflate => self.deflate,
        }
    }

    /// The value of `Accept-Encoding`.
    pub(crate) fn header(self) -> Option<&'static str> {
        match (self.gzip, self.deflate) {
            (true, true) => Some("gzip, deflate"),
            (true, false) => Some("gzip"),
            (false, true) => Some("deflate"),
            (false, false) => None,
        }
    }
}

/// Undoes a body's codings. With none, it hands its input through.
#[derive(Debug, Default)]
pub(crate) struct Inflater {
    /// In the order of undoing: each layer feeds the next.
    layers: Vec<Layer>,
    output: Bytes,
}

impl Inflater {
    /// For `codings` in the order in which they were applied.
    pub(super) fn new(codings: &[Coding]) -> Result<Self, Fault> {
        if codings.len() > MAX_CODINGS {
            return Err(Fault::TooManyCodings(MAX_CODINGS));
        }
        Ok(Self {
            layers: codings.iter().rev().copied().map(Layer::new).collect(),
            output: Bytes::new(),
        })
    }

    /// Adds input. Call it only when [`step`](Self::step) has asked for some.
    pub(crate) fn feed(&mut self, input: Bytes) {
        self.feed_layer(0, input);
    }

    /// Whether the next step will inflate.
    pub(crate) fn has_work(&self) -> bool {
        self.layers.iter().any(Layer::has_work)
    }

    /// Does a bounded piece of work, whose output may be empty. `None` asks for input.
    pub(crate) fn step(&mut self) -> Result<Option<Bytes>, Fault> {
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
                return Err(Fault::Barren);
            }
            self.feed_layer(index + 1, output);
        } else if self.output.is_empty() {
            return Ok(None);
        }
        Ok(Some(std::mem::take(&mut self.output)))
    }

    /// Says whether the compressed data was whole, now that there is no more.
    pub(crate) fn end(&self) -> Result<(), Fault> {
        match self.layers.iter().find(|layer| !layer.may_end()) {
            Some(layer) => Err(Fault::TruncatedCoding(layer.coding.name())),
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
    Inflating {
        stream: Decompress,
        filled: bool,
    },
    /// RFC 1952 §2.2: another gzip member may follow.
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
            State::Start | State::AfterMember => self.input.len() >= 2,
            State::Inflating { filled, .. } => filled || !self.input.is_empty(),
            State::Padding => !self.input.is_empty(),
        }
    }

    fn may_end(&self) -> bool {
        match self.state {
            // Servers label empty bodies as compressed too.
            State::Start => self.input.is_empty(),
            State::Inflating { .. } => false,
            State::AfterMember => self.input != GZIP_MAGIC[..1],
            State::Padding => true,
        }
    }

    fn step(&mut self) -> Result<Bytes, Fault> {
        match &mut self.state {
            State::Inflating { stream, filled } => {
                let (output, status) = inflate(stream, &mut self.input)
                    .map_err(|cause| Fault::Corrupt(self.coding.name(), cause.to_string()))?;
                *filled = output.len() == output.capacity();
                if status == Status::StreamEnd {
                    self.state = State::AfterMember;
                }
                return Ok(output.into());
            }
            State::Start => self.begin(),
            State::AfterMember if self.input.starts_with(&GZIP_MAGIC) => self.begin(),
            State::AfterMember | State::Padding => {
                self.state = State::Padding;
                self.input.clear();
            }
        }
        Ok(Bytes::new())
    }

    fn begin(&mut self) {
        let stream = match self.coding {
            Coding::Gzip => Decompress::new_gzip(15),
            // RFC 9110 §8.4.1.2: some servers leave out the zlib wrapper.
            Coding::Deflate => Decompress::new(is_zlib_header([self.input[0], self.input[1]])),
        };
        let filled = false;
        self.state = State::Inflating { stream, filled };
    }
}

/// RFC 1950 §2.2: method 8, a window of at most 32 KiB, and a check on both bytes.
fn is_zlib_header(bytes: [u8; 2]) -> bool {
    bytes[0] & 0x8f == 8 && u16::from_be_bytes(bytes).is_multiple_of(31)
}

fn inflate(
    stream: &mut Decompress,
    input: &mut Bytes,
) -> Result<(Vec<u8>, Status), flate2::DecompressError> {
    // Sized by the input, so that a trickle of small pieces doesn't pin 64 KiB each.
    let mut output = Vec::with_capacity(input.len().saturating_mul(16).clamp(1024, STEP));
    let before = stream.total_in();
    let status = stream.decompress_vec(input, &mut output, FlushDecompress::None)?;
    input.advance((stream.total_in() - before) as usize);
    Ok((output, status))
}
