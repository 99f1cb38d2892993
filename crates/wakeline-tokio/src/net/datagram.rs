//! What UDP and Unix datagram sockets have in common.

/// The methods of `$socket`. `$with_sender` gives a received datagram's length and sender.
macro_rules! datagram {
    ($socket:ident, $address:ty, $with_sender:ident) => {
        impl $socket {
            readiness_methods!(layer::$socket);

            forward! { layer::$socket;
                fn poll_recv_ready(cx: &mut Context<'_>) -> Poll<io::Result<()>>;
                fn poll_send_ready(cx: &mut Context<'_>) -> Poll<io::Result<()>>;
                async fn send(buf: &[u8]) -> io::Result<usize>;
                fn poll_send(cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>>;
                fn try_send(buf: &[u8]) -> io::Result<usize>;
                async fn recv(buf: &mut [u8]) -> io::Result<usize>;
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

            /// Receives one datagram, and says who sent it. Cancel safe.
            pub async fn recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, $address)> {
                Self::with_sender(
                    self.0
                        .socket()
                        .recv_from(&mut ReadBuf::new(buf), Take)
                        .await?,
                )
            }

            /// Like [`recv_from`](Self::recv_from), but fails with `WouldBlock` and does not wait.
            pub fn try_recv_from(&self, buf: &mut [u8]) -> io::Result<(usize, $address)> {
                Self::with_sender(
                    self.0
                        .socket()
                        .try_recv_from(&mut ReadBuf::new(buf), Take)?,
                )
            }

            /// Polls [`recv`](Self::recv).
            pub fn poll_recv(
                &self,
                cx: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<()>> {
                self.poll_receive(cx, buf, Take).map_ok(drop)
            }

            /// Polls [`recv_from`](Self::recv_from).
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
            /// Like [`recv`](Self::recv), and advances `buf`.
            pub async fn recv_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                Ok(self.receive_buf(buf).await?.len)
            }

            /// Like [`recv_from`](Self::recv_from), and advances `buf`.
            pub async fn recv_buf_from<B: bytes::BufMut>(
                &self,
                buf: &mut B,
            ) -> io::Result<(usize, $address)> {
                Self::with_sender(self.receive_buf(buf).await?)
            }

            /// Like [`try_recv`](Self::try_recv), and advances `buf`.
            pub fn try_recv_buf<B: bytes::BufMut>(&self, buf: &mut B) -> io::Result<usize> {
                Ok(self.try_receive_buf(buf)?.len)
            }

            /// Like [`try_recv_from`](Self::try_recv_from), and advances `buf`.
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
