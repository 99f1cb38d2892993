//! Standard output and standard error.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::AsyncWrite;

use crate::blocking::Writer;

macro_rules! output_stream {
    ($type:ident, $function:ident, $name:literal) => {
        #[doc = concat!("A handle to the process's ", $name, ", made by [`", stringify!($function), "`].")]
        ///
        /// A write is accepted at once and carried out on the blocking pool, in one piece and in
        /// order with the other writes of this handle. `flush` waits for them and reports a
        /// failure. Dropping the handle without a flush blocks until they are done, so that output
        /// is not lost at exit.
        ///
        /// # Cancel safety
        ///
        /// `write` and `flush` are cancel safe.
        #[derive(Debug)]
        pub struct $type(Writer<io::$type>);

        #[doc = concat!("Returns a handle to ", $name, ".")]
        pub fn $function() -> $type {
            $type(Writer::new(io::$function()))
        }

        impl AsyncWrite for $type {
            fn poll_write(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                self.0.poll_write(cx, buf)
            }

            fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.0.poll_flush(cx)
            }

            fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_flush(cx)
            }
        }

        impl Drop for $type {
            fn drop(&mut self) {
                if self.0.is_unflushed() {
                    self.0.finish();
                }
            }
        }
    };
}

output_stream!(Stdout, stdout, "standard output");
output_stream!(Stderr, stderr, "standard error");
