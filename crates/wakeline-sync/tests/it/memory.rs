//! What is allocated, and what is given back. Counts are per thread, so tests don't disturb them.

use allocation_counter::measure;
use wakeline_sync::{CancellationToken, Notify, Semaphore, broadcast, mpsc, oneshot, watch};
use wakeline_testkit::WakeCount;

use crate::waiting;

const BURST: u64 = 20_000;

#[track_caller]
fn assert_little_is_kept(burst: impl FnOnce()) {
    let usage = measure(burst);
    assert!(usage.bytes_max >= BURST * 8, "{usage:?}");
    assert!(usage.bytes_current <= 32 * 1024, "{usage:?}");
}

#[test]
fn channels_give_memory_back_after_a_burst() {
    let (sender, mut receiver) = mpsc::channel(usize::MAX >> 3);
    assert_little_is_kept(|| {
        (0..BURST).for_each(|n| sender.try_send(n).unwrap());
        while receiver.try_recv().is_ok() {}
    });
    let (sender, mut receiver) = mpsc::unbounded_channel();
    assert_little_is_kept(|| {
        (0..BURST).for_each(|n| sender.send(n).unwrap());
        while receiver.try_recv().is_ok() {}
    });
    let (sender, mut receiver) = broadcast::channel(usize::MAX / 2);
    assert_little_is_kept(|| {
        assert!((0..BURST).all(|n| sender.send(n).is_ok()));
        while receiver.try_recv().is_ok() {}
    });
}

#[test]
fn wait_lists_and_token_trees_give_memory_back_after_a_burst() {
    let (semaphore, root) = (Semaphore::new(0), CancellationToken::new());
    assert_little_is_kept(|| {
        drop(Vec::from_iter(
            (0..BURST).map(|_| waiting(semaphore.acquire())),
        ));
    });
    assert_little_is_kept(|| drop(Vec::from_iter((0..BURST).map(|_| root.child_token()))));
}

#[test]
fn a_token_replaced_by_its_child_again_and_again_does_not_grow() {
    let mut token = CancellationToken::new();
    let usage = measure(|| (0..BURST).for_each(|_| token = token.child_token()));
    assert!(usage.bytes_max < 1024, "{usage:?}");
}

#[test]
fn steady_traffic_allocates_nothing() {
    let (sender, mut receiver) = mpsc::channel(1);
    let task = WakeCount::default();
    let mut round = || {
        assert!(task.poll(&mut std::pin::pin!(receiver.recv())).is_pending());
        sender.try_send(1).unwrap();
        let mut blocked = std::pin::pin!(sender.send(2));
        assert!(task.poll(&mut blocked).is_pending());
        assert_eq!(receiver.try_recv(), Ok(1));
        assert!(task.poll(&mut blocked).is_ready());
        assert_eq!(receiver.try_recv(), Ok(2));
    };
    round();
    assert_eq!(measure(|| (0..100).for_each(|_| round())).count_total, 0);
}

#[test]
fn a_oneshot_is_one_small_allocation() {
    let mut channel = None;
    let usage = measure(|| channel = Some(oneshot::channel::<u64>()));
    assert!(
        usage.count_total == 1 && usage.bytes_total <= 40,
        "{usage:?}"
    );
}

/// Makes a burst of values, drops all but the last four in the order given, and checks that those
/// do not pin the memory of the rest.
#[track_caller]
fn assert_survivors_pin_little<T>(mut make: impl FnMut() -> T) {
    let orders: [fn(&mut [T]); 3] = [
        |_| (),
        <[T]>::reverse,
        |all| fastrand::Rng::with_seed(1).shuffle(all),
    ];
    for reorder in orders {
        let mut survivors = Vec::new();
        assert_little_is_kept(|| {
            let mut burst = Vec::from_iter((0..BURST).map(|_| make()));
            survivors.extend((0..4).map(|_| make()));
            reorder(&mut burst);
        });
    }
}

#[test]
fn late_tokens_do_not_pin_the_memory_of_earlier_ones() {
    let root = CancellationToken::new();
    assert_survivors_pin_little(|| root.child_token());
}

#[test]
fn late_waiters_do_not_pin_the_memory_of_earlier_ones() {
    let (notify, token, semaphore) = (Notify::new(), CancellationToken::new(), Semaphore::new(0));
    assert_survivors_pin_little(|| waiting(notify.notified()));
    assert_survivors_pin_little(|| waiting(token.cancelled()));
    assert_survivors_pin_little(|| waiting(semaphore.acquire()));
    let sender = watch::Sender::new(0);
    assert_survivors_pin_little(|| waiting(async { sender.subscribe().changed().await }));
    let sender = broadcast::Sender::<u8>::new(1);
    assert_survivors_pin_little(|| waiting(async { sender.subscribe().recv().await }));
}

#[test]
fn stalled_broadcast_receivers_keep_no_more_than_the_capacity() {
    const CAPACITY: u64 = 512;
    let sender = broadcast::Sender::new(CAPACITY as usize);
    let mut stalled = Vec::with_capacity(100);
    let usage = measure(|| {
        for round in 0..100 {
            let mut receiver = sender.subscribe();
            assert!((0..CAPACITY).all(|_| sender.send([round; 32]).is_ok()));
            assert_eq!(receiver.try_recv(), Ok([round; 32]));
            stalled.push(receiver);
        }
    });
    let held = CAPACITY * size_of::<[u64; 32]>() as u64;
    assert!(usage.bytes_max < 3 * held, "{usage:?}");
    for receiver in &mut stalled[..98] {
        assert!(matches!(
            receiver.try_recv(),
            Err(broadcast::error::TryRecvError::Lagged(_))
        ));
        assert_eq!(receiver.try_recv(), Ok([99; 32]));
    }
}
