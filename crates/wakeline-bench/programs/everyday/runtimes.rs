//! Building and entering a runtime, as synchronous code does.

use std::hint::black_box;

use tokio::runtime::Handle;

use crate::Run::Main;
use crate::harness::runtime;
use crate::{Workloads, each_call};

pub const ALL: Workloads = &[
    ("build_and_drop", Main(build)),
    ("block_on", Main(block_on)),
    ("handle_block_on", Main(handle_block_on)),
    ("block_on_a_task", Main(block_on_a_task)),
    ("enter", Main(enter)),
];

fn build(threads: usize) -> f64 {
    each_call(10, || assert_eq!(runtime(threads).block_on(async { 7 }), 7))
}

fn block_on(threads: usize) -> f64 {
    let runtime = runtime(threads);
    each_call(1_000, || {
        assert_eq!(runtime.block_on(async { black_box(7) }), 7)
    })
}

fn handle_block_on(threads: usize) -> f64 {
    let runtime = runtime(threads);
    let handle = runtime.handle();
    each_call(1_000, || {
        assert_eq!(handle.block_on(async { black_box(7) }), 7)
    })
}

fn block_on_a_task(threads: usize) -> f64 {
    let runtime = runtime(threads);
    each_call(100, || {
        assert_eq!(runtime.block_on(runtime.spawn(async { 7 })).unwrap(), 7);
    })
}

fn enter(threads: usize) -> f64 {
    let runtime = runtime(threads);
    each_call(1_000, || {
        let _inside = runtime.enter();
        black_box(Handle::current());
    })
}
