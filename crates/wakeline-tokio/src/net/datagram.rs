//! What UDP and Unix datagram sockets have in common.

/// The methods of `$socket`. `$with_sender` gives a received datagram's length and sender.
macro_rules! datagram {
    ($socket:ident, $address:ty, $with_sender:ident) => {
        impl $socket {
            readiness_methods!();

            forward! {
                /// One poll of [`readable`](Self::readable). Only the latest waker is woken.
                fn poll_recv_ready(cx: &mut Context<'_>) -> Poll<io::Result<()>>;
                /// One poll of [`writable`](Self::writable). Only the latest waker is woken.
                fn poll_send_ready(cx: &mut Context<'_>) -> Poll<io::Result<()>>;
                /// Sends one datagram to the connected peer, and returns its length.
                ///
                /// Cancel safe: if the future is dropped, nothing was sent.
                async fn send(buf: &[u8]) -> io::Result<usize>;
                /// One poll of [`send`](Self::send). Only the latest waker is woken.
                fn poll_send(cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>>;
                /// Sends one datagram to the connected peer, or fails with `WouldBlock`.
                fn try_send(buf: &[u8]) -> io::Result<usize>;
                /// Receives one datagram from the connected peer, and returns its length. What does
                /// not fit in `buf` is lost.
                ///
                /// Cancel safe: if the future is dropped, no datagram was taken.
                async fn recv(buf: &mut [u8]) -> io::Result<usize>;
                /// Receives one datagram if one is queued, or fails with `WouldBlock`.
                fn try_recv(buf: &mut [u8]) -> io::Result<usize>;
            }

            /// The address that this socket is bound to.
            pub fn local_addr(&self) -> io::Result<$address> {
                self.0.local_addr().map(Into::into)
            }

            /// The address that this socket is connected to.
            pub fn peer_addr(&self) -> io::Result<$address> {
                self.0.peer_addr().map(Into::into)
            }

            /// Receives one datagram, and returns its length and its sender. What does not fit in
            /// `buf` is lost.
            ///
            /// Cancel safe: if the future is dropped, no datagram was taken.
            pub async fn recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, $address)> {
                Self::with_sender(
                    self.0
                        .socket()
                        .recv_from(&mut ReadBuf::new(buf), Take)
                        .await?,
                )
            }

            /// Receives one datagram and its sender's address, or fails with `WouldBlock`.
            pub fn try_recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, $address)> {
                Self::with_sender(
                    self.0
                        .socket()
                        .try_recv_from(&mut ReadBuf::new(buf), Take)?,
                )
            }

            /// One poll of [`recv`](Self::recv). Only the latest waker is woken.
            pub fn poll_recv(
                &self,
                cx: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<()>> {
                self.poll_receive(cx, buf, Take).map_ok(drop)
            }

            /// One poll of [`recv_from`](Self::recv_from). Only the latest waker is woken.
            pub fn poll_recv_from(
                &self,
                cx: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<$address>> {
                self.poll_receive(cx, buf, Take)
                    .map(|received| Ok(Self::with_sender(received?)?.1))
            }

            fn poll_receive(
                &self,
                cx: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
                mode: Receive,
            ) -> Poll<io::Result<Received>> {
                self.0.socket().poll_recv_from(cx, buf, mode)
            }

            fn with_sender(received: Received) -> io::Result<(usize, $address)> {
                received
                    .$with_sender()
                    .map(|(len, sender)| (len, sender.into()))
            }
        }

        #[cfg(feature = "io-util")]
        impl $socket {
            /// Receives one datagram into `buf`, which it advances. What does not fit in the
            /// buffer's next chunk is lost. Cancel safe.
            pub async fn recv_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                Ok(self.receive_buf(buf).await?.len)
            }

            /// Like [`recv_buf`](Self::recv_buf), and also returns the sender. Cancel safe.
            pub async fn recv_buf_from<B: bytes::BufMut>(
                &self,
                buf: &mut B,
            ) -> io::Result<(usize, $address)> {
                Self::with_sender(self.receive_buf(buf).await?)
            }

            /// Receives one datagram into `buf`, which it advances, or fails with `WouldBlock`.
            pub fn try_recv_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                Ok(self.try_receive_buf(buf)?.len)
            }

            /// Like [`try_recv_buf`](Self::try_recv_buf), and also returns the sender.
            pub fn try_recv_buf_from<B: bytes::BufMut>(
                &self,
                buf: &mut B,
            ) -> io::Result<(usize, $address)> {
                Self::with_sender(self.try_receive_buf(buf)?)
            }

            async fn receive_buf(&self, buf: &mut impl bytes::BufMut) -> io::Result<Received> {
                loop {
                    self.0.readable().await?;
                    match self.try_receive_buf(buf) {
                        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                        result => return result,
                    }
                }
            }

            fn try_receive_buf(&self, buf: &mut impl bytes::BufMut) -> io::Result<Received> {
                crate::net::try_fill(buf, |buf| self.0.socket().try_recv_from(buf, Take))
            }
        }
    };
}
