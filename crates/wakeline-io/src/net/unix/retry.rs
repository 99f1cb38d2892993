//! Waiting for room in the queue of a socket that ours is not connected to.

use std::future::poll_fn;
use std::io;
use std::task::Poll;
use std::time::Duration;

use wakeline_core::budget;
use wakeline_reactor::{Alarm, clock};

const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Calls `operation` at growing intervals until it returns something other than `WouldBlock`.
///
/// Linux refuses a connection or a datagram when the receiver's queue is full, and sends no event
/// to an unconnected socket when there is room again. A wait for readiness could last forever.
pub(super) async fn until_there_is_room<T>(
    mut operation: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    let mut pause = FIRST_PAUSE;
    loop {
        match poll_fn(|cx| budget::poll_with(cx, |_| Poll::Ready(operation()))).await {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            result => return result,
        }
        Alarm::new(clock::now() + pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
