//! The encoding: little-endian integers, a length before a sequence, and a tag before a variant.
//!
//! A length is never trusted. Memory grows only with the bytes that have arrived.

use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

pub trait Wire: Sized {
    fn put(&self, out: &mut impl Write) -> io::Result<()>;
    fn take(input: &mut impl Read) -> io::Result<Self>;
}

pub(super) fn invalid(what: &'static str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, what)
}

/// The fields, in this order.
macro_rules! wire_struct {
    ($type:ty: $($field:ident)*) => {
        impl Wire for $type {
            fn put(&self, out: &mut impl Write) -> io::Result<()> {
                $(self.$field.put(out)?;)*
                Ok(())
            }

            fn take(input: &mut impl Read) -> io::Result<Self> {
                Ok(Self { $($field: Wire::take(input)?),* })
            }
        }
    };
}

/// A variant's tag, and then its fields.
macro_rules! wire_enum {
    ($type:ty: $($tag:literal $variant:ident $(($($field:ident),*))?),*) => {
        impl Wire for $type {
            fn put(&self, out: &mut impl Write) -> io::Result<()> {
                match self {
                    $(Self::$variant $(($($field),*))? => {
                        u8::put(&$tag, out)?;
                        $($($field.put(out)?;)*)?
                    })*
                }
                Ok(())
            }

            fn take(input: &mut impl Read) -> io::Result<Self> {
                match u8::take(input)? {
                    $($tag => {
                        $($(let $field = Wire::take(input)?;)*)?
                        Ok(Self::$variant $(($($field),*))?)
                    })*
                    _ => Err(invalid("unknown tag")),
                }
            }
        }
    };
}

pub(super) use {wire_enum, wire_struct};

macro_rules! wire_integers {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            fn put(&self, out: &mut impl Write) -> io::Result<()> {
                out.write_all(&self.to_le_bytes())
            }

            fn take(input: &mut impl Read) -> io::Result<Self> {
                let mut bytes = [0; size_of::<Self>()];
                input.read_exact(&mut bytes)?;
                Ok(Self::from_le_bytes(bytes))
            }
        }
    )*};
}

wire_integers!(u8, u32, u64);

impl Wire for bool {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        u8::from(*self).put(out)
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        match u8::take(input)? {
            byte @ (0 | 1) => Ok(byte == 1),
            _ => Err(invalid("neither true nor false")),
        }
    }
}

impl Wire for Duration {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        self.as_secs().put(out)?;
        self.subsec_nanos().put(out)
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        match (u64::take(input)?, u32::take(input)?) {
            (seconds, nanos @ ..1_000_000_000) => Ok(Self::new(seconds, nanos)),
            _ => Err(invalid("too many nanoseconds")),
        }
    }
}

fn put_bytes(bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
    (bytes.len() as u64).put(out)?;
    out.write_all(bytes)
}

impl Wire for Box<[u8]> {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        put_bytes(self, out)
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        let (len, mut bytes) = (u64::take(input)?, Vec::new());
        match input.by_ref().take(len).read_to_end(&mut bytes)? as u64 == len {
            true => Ok(bytes.into()),
            false => Err(ErrorKind::UnexpectedEof.into()),
        }
    }
}

impl Wire for String {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        put_bytes(self.as_bytes(), out)
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        let bytes = <Box<[u8]>>::take(input)?;
        Self::from_utf8(bytes.into()).map_err(|_| invalid("not UTF-8"))
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        self.is_some().put(out)?;
        self.iter().try_for_each(|value| value.put(out))
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        bool::take(input)?.then(|| T::take(input)).transpose()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        (self.len() as u64).put(out)?;
        self.iter().try_for_each(|value| value.put(out))
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        // Collecting into a `Result` reserves nothing ahead.
        (0..u64::take(input)?).map(|_| T::take(input)).collect()
    }
}

impl<const N: usize> Wire for [u64; N] {
    fn put(&self, out: &mut impl Write) -> io::Result<()> {
        self.iter().try_for_each(|value| value.put(out))
    }

    fn take(input: &mut impl Read) -> io::Result<Self> {
        let mut values = [0; N];
        for value in &mut values {
            *value = u64::take(input)?;
        }
        Ok(values)
    }
}
