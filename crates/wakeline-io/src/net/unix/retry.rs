//! Waiting for room in a queue whose owner does not announce it.
//!
//! When the receiver's queue is full, Linux refuses a connection or a datagram from an unconnected
//! socket with `WouldBlock`, and macOS refuses any datagram with `ENOBUFS`. Neither sends an event
//! when there is room again, so a wait for readiness could last forever.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use wakeline_core::budget;
use wakeline_reactor::Alarm;

const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Pauses that grow.
#[derive(Debug, Default)]
pub(super) struct Backoff {
    pause: Duration,
    alarm: Option<Alarm>,
}

impl Backoff {
    /// Polls `operation` until the queue has room. It always tries first, so a pause that an
    /// abandoned call began delays nobody.
    pub(super) fn poll_retry<T>(
        &mut self,
        cx: &mut Context<'_>,
        mut operation: impl FnMut(&mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        loop {
            match ready!(operation(cx)) {
                Err(error) if is_full(&error) => ready!(self.poll_pause(cx)),
                result => {
                    *self = Backoff::default();
                    return Poll::Ready(result);
                }
            }
        }
    }

    pub(super) fn poll_pause(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let alarm = self.alarm.get_or_insert_with(|| {
            self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            Alarm::after(self.pause)
        });
        ready!(Pin::new(alarm).poll(cx));
        self.alarm = None;
        Poll::Ready(())
    }
}

pub(super) fn is_full(error: &io::Error) -> bool {
    let linux = cfg!(any(target_os = "linux", target_os = "android"));
    error.kind() == io::ErrorKind::WouldBlock
        || !linux && error.raw_os_error() == Some(libc::ENOBUFS)
}

/// Calls `operation` at growing intervals until the queue has room.
pub(super) async fn until_there_is_room<T>(
    mut operation: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    let mut backoff = Backoff::default();
    let mut attempt = |cx: &mut Context<'_>| budget::poll_with(cx, |_| Poll::Ready(operation()));
    poll_fn(|cx| backoff.poll_retry(cx, &mut attempt)).await
}
