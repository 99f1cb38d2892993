//! The memory that unread responses hold.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::executor::block_on;
use futures::future::try_join_all;
use wakeline_testkit::in_own_process;

use super::client;
use super::hyper_server::hyper_server;
use crate::text;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// The bytes that the process has allocated and not freed.
pub(super) fn live_bytes() -> usize {
    LIVE.load(Relaxed)
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each call is passed on to the system's allocator as it is.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(
            LIVE.fetch_add(layout.size(), Relaxed) + layout.size(),
            Relaxed,
        );
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn slow_downloads_share_a_budget_and_stop_nobody() {
    in_own_process(|| {
        let (server, _) = hyper_server(1000);
        for at_once in [200, 1] {
            let client = client();
            let get = |path| client.get(server.url(path));
            block_on(async {
                let mut slow = Vec::new();
                while slow.len() < 200 {
                    let more = (0..at_once).map(|_| get("/endless").send());
                    slow.extend(try_join_all(more).await.unwrap());
                }
                // The server has the time to fill every window.
                for _ in 0..8 {
                    for response in &mut slow {
                        response.chunk().await.unwrap().unwrap();
                    }
                    let echo = client.put(server.url("/echo")).body("x".repeat(256 << 10));
                    assert_eq!(text(echo).await.unwrap().len(), 256 << 10);
                }
            });
            let peak = PEAK.swap(0, Relaxed) >> 20;
            println!("{at_once} at once: a peak of {peak} MiB");
            assert!(peak < 32);
        }
    });
}
