use futures::StreamExt;
use wakeline_sync::broadcast::error::{RecvError, TryRecvError};
use wakeline_sync::broadcast::{Sender, channel};

use crate::{now, waiting};

#[test]
fn a_send_wakes_every_receiver() {
    let (sender, mut a) = channel(1);
    let mut b = a.resubscribe();
    let waiters = [waiting(a.recv()), waiting(b.recv())];
    assert_eq!(sender.send("hi").unwrap(), 2);
    assert_eq!(waiters.map(|waiter| waiter.finish()), [Ok("hi"), Ok("hi")]);
    let end = waiting(a.recv());
    drop(sender);
    assert_eq!(end.finish(), Err(RecvError::Closed));
    assert_eq!(b.try_recv(), Err(TryRecvError::Closed));
}

#[test]
fn the_stream_reports_a_lag_and_ends_with_the_senders() {
    let (sender, receiver) = channel(3);
    assert!((0..6).all(|n| sender.send(n).is_ok()));
    drop(sender);
    let items = now(receiver.collect::<Vec<_>>());
    assert_eq!(
        items,
        [Err(RecvError::Lagged(2)), Ok(2), Ok(3), Ok(4), Ok(5)]
    );
}

#[test]
fn a_channel_with_no_receiver_refuses_until_one_subscribes() {
    let sender = Sender::new(1);
    assert_eq!(sender.send(1).unwrap_err().0, 1);
    let receiver = sender.subscribe();
    let closed = waiting(sender.closed());
    assert_eq!(sender.downgrade().upgrade().unwrap().send(2).unwrap(), 1);
    drop(receiver);
    closed.finish();
    assert!(sender.is_empty());
}
