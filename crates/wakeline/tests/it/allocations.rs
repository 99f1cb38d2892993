//! Counts that guard the runtime's speed and size, where a timing would be flaky.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use wakeline::spawn;
use wakeline::sync::mpsc;
use wakeline::task::yield_now;
use wakeline::time::{Instant, sleep};

use crate::{HOUR, MILLI, paused};
use counting::Usage;

#[allow(unsafe_code)]
mod counting {
    //! Invariant: each call is passed on to the system's allocator unchanged.

    use std::alloc::{GlobalAlloc, Layout, System};
    use std::cell::Cell;

    /// What this thread has allocated.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(super) struct Usage {
        pub(super) allocations: usize,
        pub(super) live_bytes: isize,
    }

    thread_local! {
        pub(super) static USAGE: Cell<Usage> = const { Cell::new(Usage { allocations: 0, live_bytes: 0 }) };
    }

    fn add(allocations: usize, bytes: isize) {
        let used = USAGE.get();
        USAGE.set(Usage {
            allocations: used.allocations + allocations,
            live_bytes: used.live_bytes + bytes,
        });
    }

    struct Counting;

    #[global_allocator]
    static ALLOCATOR: Counting = Counting;

    // SAFETY: the invariant.
    unsafe impl GlobalAlloc for Counting {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            add(1, layout.size() as isize);
            // SAFETY: the invariant.
            unsafe { System.alloc(layout) }
        }

        unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
            add(0, -(layout.size() as isize));
            // SAFETY: the invariant.
            unsafe { System.dealloc(pointer, layout) }
        }
    }
}

async fn usage_of(work: impl Future) -> Usage {
    let before = counting::USAGE.get();
    let output = work.await;
    let after = counting::USAGE.get();
    drop(output);
    Usage {
        allocations: after.allocations - before.allocations,
        live_bytes: after.live_bytes - before.live_bytes,
    }
}

/// The usage of a second run, when queues and tables have their room.
fn steady_usage(mut work: impl AsyncFnMut()) -> Usage {
    paused().block_on(async {
        work().await;
        usage_of(work()).await
    })
}

#[test]
fn a_spawn_allocates_once() {
    let usage = steady_usage(async || {
        for _ in 0..100 {
            spawn(yield_now()).await.unwrap();
        }
        // An idle worker lets go of the last few.
        sleep(MILLI).await;
    });
    assert_eq!(
        usage,
        Usage {
            allocations: 100,
            live_bytes: 0
        }
    );
}

#[cfg(target_pointer_width = "64")]
#[test]
fn a_task_takes_88_bytes_beside_its_future_and_a_timer_24() {
    paused().block_on(async {
        spawn(async {}).await.unwrap();
        // Larger than the result that later takes its place.
        let state = [0u8; 31];
        let future = async move { assert_eq!(state.len(), 31) };
        let size = size_of_val(&future) as isize;
        let task = usage_of(async { (spawn(future),) }).await;
        assert_eq!((size, task.live_bytes - size), (32, 88));
    });
    assert_eq!(size_of::<wakeline::time::Sleep>(), 24);
}

#[test]
fn a_wake_allocates_nothing() {
    let (sender, mut receiver) = mpsc::channel(1);
    let mut echo = Some(async move { while receiver.recv().await.is_some() {} });
    let usage = steady_usage(async || {
        echo.take().map(spawn);
        for _ in 0..1000 {
            sender.send(()).await.unwrap();
            yield_now().await;
        }
    });
    assert_eq!(usage.allocations, 0);
}

#[test]
fn a_timer_allocates_nothing_whether_reset_fired_or_dropped() {
    let usage = steady_usage(async || {
        let mut timer = pin!(sleep(HOUR));
        for _ in 0..1000 {
            timer.as_mut().reset(Instant::now() + MILLI);
            timer.as_mut().await;
            assert!(
                poll_fn(|cx| Poll::Ready(pin!(sleep(HOUR)).poll(cx)))
                    .await
                    .is_pending()
            );
        }
    });
    assert_eq!(usage.allocations, 0);
}

#[test]
fn the_memory_of_a_burst_is_given_back() {
    paused().block_on(async {
        let burst = usage_of(async {
            (0..50_000).for_each(|_| drop(spawn(sleep(MILLI))));
            sleep(HOUR).await;
            sleep(HOUR).await;
        });
        let kept = burst.await.live_bytes;
        assert!(kept < 50_000, "{kept} bytes were kept");
    });
}
