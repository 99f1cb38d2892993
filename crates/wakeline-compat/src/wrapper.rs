//! What the I/O wrappers have in common.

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
