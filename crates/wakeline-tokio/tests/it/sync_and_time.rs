//! `sync` and `time` are re-exports, whose layers test their behaviour. These test the seam.

use futures::executor::block_on;
use tokio::sync::{Notify, futures::Notified, mpsc};
use tokio::time::{self, Duration, error::Error};

#[test]
fn a_send_times_out_and_gives_its_message_back() {
    let (sender, _receiver) = mpsc::channel(1);
    sender.try_send(1).unwrap();
    let refused = block_on(sender.send_timeout(2, Duration::from_millis(1)));
    assert_eq!(refused, Err(mpsc::error::SendTimeoutError::Timeout(2)));
}

#[test]
fn a_library_can_name_the_futures_that_it_stores() {
    let notify = Notify::new();
    let waiting: time::Timeout<Notified<'_>> = time::timeout(Duration::ZERO, notify.notified());
    let error = std::io::Error::from(block_on(waiting).unwrap_err());
    assert_eq!(error.kind(), std::io::ErrorKind::TimedOut);
}

#[test]
fn a_timer_error_is_of_one_kind() {
    let kinds = |error: Error| {
        [
            error.is_shutdown(),
            error.is_at_capacity(),
            error.is_invalid(),
        ]
    };
    assert_eq!(kinds(Error::shutdown()), [true, false, false]);
    assert_eq!(kinds(Error::at_capacity()), [false, true, false]);
    assert_eq!(kinds(Error::invalid()), [false, false, true]);
}
