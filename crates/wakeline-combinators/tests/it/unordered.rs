//! `Unordered`.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll;

use futures::channel::oneshot;
use wakeline_combinators::{FutureExt, StreamExt, Unordered, ready};
use wakeline_testkit::{DropCount, WakeCount};

use crate::support::{run, yields};

/// The model: outputs come in the order of the sends, each exactly once, and none is slept through.
#[test]
fn random_pushes_sends_and_cancelled_reads_agree_with_a_queue() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut set, parent) = (Unordered::new(), WakeCount::default());
        let (mut senders, mut sent) = (Vec::new(), VecDeque::new());
        let mut asleep_at = None;
        for step in 0..1_000 {
            match random.u8(..3) {
                0 if sent.is_empty() => {
                    for _ in 0..random.u8(..6) {
                        let (sender, receiver) = oneshot::channel();
                        senders.push(sender);
                        set.push(receiver);
                    }
                    assert!(set.next().now_or_never().flatten().is_none());
                    asleep_at = None;
                }
                1 if !senders.is_empty() => {
                    let sender = senders.swap_remove(random.usize(..senders.len()));
                    sender.send(step).unwrap();
                    sent.push_back(step);
                    assert_ne!(asleep_at, Some(parent.wakes()), "seed {seed}");
                }
                _ => {
                    let expected = match sent.pop_front() {
                        None if !senders.is_empty() => Poll::Pending,
                        next => Poll::Ready(next.map(Ok)),
                    };
                    assert_eq!(parent.poll(&mut set.next()), expected, "seed {seed}");
                    asleep_at = expected.is_pending().then(|| parent.wakes());
                }
            }
            assert_eq!(set.len(), senders.len() + sent.len(), "seed {seed}");
        }
    }
}

#[test]
fn children_stay_in_place_while_the_set_grows() {
    run(async || {
        let child = async || {
            let local = [7_u8; 16];
            let address = local.as_ptr().addr();
            yields(300).await;
            local.as_ptr().addr() == address
        };
        let mut set = Unordered::new();
        for _ in 0..300 {
            set.push(child());
            assert_eq!(set.next().now_or_never(), None);
        }
        assert_eq!(set.collect::<Vec<_>>().await, [true; 300]);
    });
}

#[test]
fn a_stream_of_ready_children_does_not_starve_a_woken_one() {
    let mut set = Unordered::from_iter([yields(1).map(|()| "old").left_future()]);
    let outputs = [(); 3].map(|()| {
        set.push(ready("new").right_future());
        set.next().now_or_never().flatten().unwrap()
    });
    assert_eq!(outputs, ["new", "old", "new"]);
}

#[test]
fn a_child_that_panics_is_removed_and_the_others_go_on() {
    let child = async |fail: bool| assert!(!fail, "on purpose");
    let mut set = Unordered::from_iter([child(true), child(false)]);
    assert!(catch_unwind(AssertUnwindSafe(|| set.next().now_or_never())).is_err());
    assert_eq!(set.len(), 1);
    assert_eq!(set.collect::<Vec<_>>().now_or_never(), Some(vec![()]));
}

#[test]
fn a_destructor_that_panics_leaves_no_other_child_undropped() {
    struct Bomb(bool);
    impl Drop for Bomb {
        fn drop(&mut self) {
            assert!(!self.0, "on purpose");
        }
    }
    let drops = DropCount::default();
    let mut set = Unordered::from_iter((0..20).map(|n| ready((Bomb(n == 5), drops.guard()))));
    assert!(catch_unwind(AssertUnwindSafe(|| set.clear())).is_err());
    assert_eq!((drops.drops(), set.len()), (20, 0));
}
