//! What the I/O wrappers have in common.

/// How much of an uninitialised buffer the next read is offered.
///
/// `futures-io` reads into initialised memory, so what is offered must be zeroed first, even for a
/// read that is pending. hyper's buffers grow to 400 KiB and a codec's without limit. Following the
/// size of recent reads keeps the zeroing in proportion to the bytes that arrive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window(usize);

impl Window {
    const MIN: usize = 1024;
    const MAX: usize = 256 * 1024;

    pub(crate) fn new() -> Self {
        Self(Self::MIN)
    }

    pub(crate) fn within(self, room: usize) -> usize {
        self.0.min(room)
    }

    pub(crate) fn record(&mut self, read: usize) {
        if read >= self.0 {
            self.0 = (self.0 * 4).min(Self::MAX);
        } else if read < self.0 / 8 {
            self.0 = (self.0 / 2).max(Self::MIN);
        }
    }
}

/// The ways to reach the field `inner` of `$wrapper`.
macro_rules! accessors {
    ($wrapper:ident) => {
        impl<T> $wrapper<T> {
            /// The wrapped value.
            pub fn get_ref(&self) -> &T {
                &self.inner
            }

            /// The wrapped value.
            pub fn get_mut(&mut self) -> &mut T {
                &mut self.inner
            }

            /// Unwraps the value. The wrapper buffers nothing, so no byte is lost.
            pub fn into_inner(self) -> T {
                self.inner
            }
        }
    };
}

/// The methods of a write trait, each passed to the field `inner`. The three traits differ only in
/// what they call closing.
macro_rules! forward_writes {
    ($close:ident => $inner_close:ident) => {
        fn poll_write(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            buf: &[u8],
        ) -> Poll<io::Result<usize>> {
            self.project().inner.poll_write(cx, buf)
        }

        fn poll_write_vectored(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            bufs: &[io::IoSlice<'_>],
        ) -> Poll<io::Result<usize>> {
            self.project().inner.poll_write_vectored(cx, bufs)
        }

        fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.project().inner.poll_flush(cx)
        }

        fn $close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
            self.project().inner.$inner_close(cx)
        }
    };
}

pub(crate) use {accessors, forward_writes};
