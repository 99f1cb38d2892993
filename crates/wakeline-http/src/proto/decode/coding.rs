//! The codings, and which of them a client accepts.

use http::HeaderValue;

use super::GZIP_MAGIC;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Coding {
    Gzip,
    Deflate,
    #[cfg(feature = "brotli")]
    Brotli,
    #[cfg(feature = "zstd")]
    Zstd,
}

impl Coding {
    const ALL: &[Self] = &[
        Self::Gzip,
        Self::Deflate,
        #[cfg(feature = "brotli")]
        Self::Brotli,
        #[cfg(feature = "zstd")]
        Self::Zstd,
    ];

    pub(crate) fn named(name: &[u8]) -> Option<Self> {
        if name.eq_ignore_ascii_case(b"x-gzip") {
            return Some(Self::Gzip);
        }
        let mut all = Self::ALL.iter().copied();
        all.find(|coding| name.eq_ignore_ascii_case(coding.name().as_bytes()))
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Deflate => "deflate",
            #[cfg(feature = "brotli")]
            Self::Brotli => "br",
            #[cfg(feature = "zstd")]
            Self::Zstd => "zstd",
        }
    }

    /// How many bytes it takes to tell what starts there.
    pub(super) fn lookahead(self) -> usize {
        if matches!(self, Self::Gzip | Self::Deflate) {
            2
        } else {
            1
        }
    }

    /// Whether `input`, which follows complete data, is more data and not padding.
    pub(super) fn starts_member(self, input: &[u8]) -> bool {
        match self {
            Self::Gzip | Self::Deflate => input.starts_with(&GZIP_MAGIC),
            #[cfg(feature = "brotli")]
            Self::Brotli => false,
            #[cfg(feature = "zstd")]
            Self::Zstd => true,
        }
    }
}

/// RFC 2616's name for no coding, which old servers still send.
pub(crate) fn is_identity(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"identity")
}

/// The content codings that a client asks for and undoes, if they are compiled in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accepted(u8);

impl Accepted {
    pub(crate) const ALL: Self = Self(u8::MAX);

    pub(crate) fn set(&mut self, name: &str, enable: bool) {
        if let Some(coding) = Coding::named(name.as_bytes()) {
            self.0 = self.0 & !(1 << coding as u8) | u8::from(enable) << coding as u8;
        }
    }

    pub(super) fn includes(self, coding: Coding) -> bool {
        self.0 & 1 << coding as u8 != 0
    }

    /// The value of `Accept-Encoding`.
    pub(crate) fn header(self) -> Option<HeaderValue> {
        let accepted = Coding::ALL.iter().filter(|&&coding| self.includes(coding));
        let names = Vec::from_iter(accepted.map(|coding| coding.name())).join(", ");
        HeaderValue::try_from(names)
            .ok()
            .filter(|names| !names.is_empty())
    }
}
