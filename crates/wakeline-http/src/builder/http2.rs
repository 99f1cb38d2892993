//! The settings of HTTP/2.

use std::time::Duration;

use super::ClientBuilder;
use crate::connect::Protocols;
use crate::http2::MAX_WINDOW;

impl ClientBuilder {
    /// Uses only HTTP/2, also for `http` URLs. Default: HTTP/2 where TLS negotiates it.
    ///
    /// ```no_run
    /// # async fn example() -> wakeline_http::Result<()> {
    /// use wakeline_http::{Client, Version};
    ///
    /// let client = Client::builder().http2_prior_knowledge().build()?;
    /// let response = client.get("http://localhost:8080/").send().await?;
    /// assert_eq!(response.version(), Version::HTTP_2);
    /// # Ok(())
    /// # }
    /// ```
    pub fn http2_prior_knowledge(mut self) -> Self {
        self.connector.protocols = Protocols::Http2;
        self
    }

    /// Sets how much of one response may arrive before it is read. Default: 2 MiB, which
    /// shrinks to as little as 32 KiB while over 4 MiB of a connection's responses are unread.
    pub fn http2_initial_stream_window_size(mut self, bytes: impl Into<Option<u32>>) -> Self {
        self.connector.http2.stream_window = self.checked_window(bytes.into());
        self
    }

    /// Sets how much of all the responses on a connection may arrive before it is read. Unread
    /// responses that fill this window stop the others. Default: 6 MiB more than is unread.
    pub fn http2_initial_connection_window_size(mut self, bytes: impl Into<Option<u32>>) -> Self {
        self.connector.http2.connection_window = self.checked_window(bytes.into());
        self
    }

    fn checked_window(&mut self, bytes: Option<u32>) -> Option<u32> {
        let is_valid = bytes.is_none_or(|bytes| (1..=MAX_WINDOW).contains(&bytes));
        self.require(
            is_valid,
            "an HTTP/2 window must be from 1 to 2^31 - 1 bytes",
        );
        bytes
    }

    /// Sets the largest frame that the server may send. Default: 16 KiB.
    pub fn http2_max_frame_size(mut self, bytes: impl Into<Option<u32>>) -> Self {
        let bytes = bytes.into();
        let is_valid = bytes.is_none_or(|bytes| (1 << 14..1 << 24).contains(&bytes));
        self.require(
            is_valid,
            "`http2_max_frame_size` must be from 2^14 to 2^24 - 1 bytes",
        );
        self.connector.http2.max_frame_size = bytes;
        self
    }

    /// Pings a connection that has been silent for this long. Default: never.
    pub fn http2_keep_alive_interval(mut self, interval: impl Into<Option<Duration>>) -> Self {
        self.connector.http2.keep_alive_interval = interval.into();
        self
    }

    /// Fails a connection, and its requests, if it stays silent for this long after a ping.
    /// Default: 20 s.
    pub fn http2_keep_alive_timeout(mut self, timeout: Duration) -> Self {
        self.connector.http2.keep_alive_timeout = timeout;
        self
    }

    /// Whether to ping a connection that has no requests. Default: no.
    pub fn http2_keep_alive_while_idle(mut self, enable: bool) -> Self {
        self.connector.http2.keep_alive_while_idle = enable;
        self
    }
}
