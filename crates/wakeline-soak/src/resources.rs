//! What the process holds: heap, threads and descriptors.

use std::alloc::System;
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use anyhow::{Result, ensure};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::watchdog::PATIENCE;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Room for what outlives a runtime without growing, such as the main thread's own caches. It is
/// not renewed each round, so a leak adds up and overflows it.
const HEAP_SLACK: usize = 32 * 1024;

pub(crate) struct Resources {
    heap: usize,
    threads: Option<usize>,
    descriptors: Option<usize>,
}

impl Resources {
    pub(crate) fn now() -> Self {
        let entries = |path| fs::read_dir(path).ok().map(Iterator::count);
        let heap = HEAP.stats();
        Self {
            heap: heap.bytes_allocated.saturating_sub(heap.bytes_deallocated),
            threads: entries("/proc/self/task"),
            descriptors: entries("/proc/self/fd"),
        }
    }

    /// Waits until the process holds no more than this. Threads take a moment to end.
    pub(crate) fn await_return(&self) -> Result<()> {
        let start = Instant::now();
        loop {
            let now = Self::now();
            if now.heap <= self.heap + HEAP_SLACK
                && now.threads <= self.threads
                && now.descriptors <= self.descriptors
            {
                return Ok(());
            }
            ensure!(
                start.elapsed() < PATIENCE / 2,
                "a leak: the process began with {self}, and now has {now}"
            );
            thread::sleep(Duration::from_micros(200));
        }
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes of heap", self.heap)?;
        if let (Some(threads), Some(descriptors)) = (self.threads, self.descriptors) {
            write!(f, ", {threads} threads and {descriptors} descriptors")?;
        }
        Ok(())
    }
}
