//! Memory follows the children that are alive. Counts are per thread, so tests don't disturb them.

use std::task::Poll;

use allocation_counter::measure;
use wakeline_combinators::{StreamExt, Unordered, poll_fn};
use wakeline_testkit::WakeCount;

const BURST: usize = 50_000;

/// A future of 128 bytes that finishes at its first poll, or never.
fn child(finishes: bool) -> impl Future<Output = ()> {
    let padding = [0_u8; 127];
    poll_fn(move |_| match finishes && padding[..].is_ascii() {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
}

#[test]
fn a_set_frees_the_memory_of_a_burst_even_if_its_last_children_stay() {
    for survivors in [0, 4] {
        let mut set = Unordered::new();
        let usage = measure(|| {
            set.extend((0..BURST + survivors).map(|n| child(n < BURST)));
            while let Poll::Ready(Some(())) = WakeCount::default().poll(&mut set.next()) {}
        });
        assert_eq!(set.len(), survivors);
        assert!(
            usage.bytes_current < usage.bytes_max as i64 / 50,
            "{usage:?}"
        );
    }
}
