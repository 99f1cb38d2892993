//! What an adapter only passes on to the stream inside it.

/// The methods of a trait. `$pin` leads from the pinned adapter to the pinned stream.
macro_rules! forward {
    (AsyncRead, |$this:ident| $pin:expr) => {
        forward!(@ $this $pin;
            poll_read(buf: &mut [u8]) -> usize;
            poll_read_vectored(bufs: &mut [std::io::IoSliceMut<'_>]) -> usize;
        );
    };
    (AsyncWrite, |$this:ident| $pin:expr) => {
        forward!(@ $this $pin;
            poll_write(buf: &[u8]) -> usize;
            poll_write_vectored(bufs: &[std::io::IoSlice<'_>]) -> usize;
            poll_flush() -> ();
            poll_close() -> ();
        );
    };
    (@ $this:ident $pin:expr; $($method:ident($($name:ident: $type:ty)?) -> $output:ty;)*) => {$(
        fn $method(
            self: std::pin::Pin<&mut Self>,
            cx: &mut std::task::Context<'_>,
            $($name: $type)?
        ) -> std::task::Poll<std::io::Result<$output>> {
            let $this = self;
            $pin.$method(cx, $($name)?)
        }
    )*};
}
