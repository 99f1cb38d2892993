//! The tests of wakeline-trace, on real executors.

mod json;
mod narration;
mod saving;
#[cfg(feature = "tracing")]
mod spans;
mod svg;

use std::sync::Arc;

use wakeline_core::wait::{self, Wait};
use wakeline_core::{Observer, TaskBuilder, TaskId, yield_now};
use wakeline_executor::{Config, Executor, Handle};
use wakeline_testkit::watchdog;
use wakeline_trace::{Format, Narrator, Timeline};

static_assertions::assert_impl_all!(Narrator: Send, Sync);
static_assertions::assert_impl_all!(Timeline: Send, Sync);

/// Would break out of a JSON string, an XML element or a line of a terminal.
const AWKWARD_NAME: &str = "</text>&\"'\\\n\u{1b}é\u{ffff}";

/// Runs the tasks that `spawn` starts, to their end.
fn observe<R: Send + 'static>(
    observer: impl Observer,
    spawn: impl FnOnce(&Handle) -> R + Send + 'static,
) -> R {
    watchdog(|| {
        let executor = Executor::with_config(Config::new().observer(observer)).unwrap();
        let spawned = spawn(executor.handle());
        executor.run();
        spawned
    })
}

fn record<R: Send + 'static>(
    capacity: usize,
    format: Format,
    spawn: impl FnOnce(&Handle) -> R + Send + 'static,
) -> (String, R) {
    let timeline = Arc::new(Timeline::with_capacity(capacity));
    let spawned = observe(timeline.clone(), spawn);
    let mut out = Vec::new();
    timeline.write(format, &mut out).unwrap();
    (String::from_utf8(out).unwrap(), spawned)
}

/// A task that waits on a socket, wakes itself and ends, and a parent that awaits it.
fn child_and_parent(handle: &Handle) -> (TaskId, TaskId) {
    let child = handle.spawn_with(TaskBuilder::new().name(AWKWARD_NAME), async {
        wait::note(Wait::SOCKET_READ);
        yield_now().await;
    });
    (child.id(), handle.spawn(child).id())
}

fn yield_times(count: usize) -> impl Fn(&Handle) + Send + 'static {
    move |handle| {
        handle.spawn(async move {
            for _ in 0..count {
                yield_now().await;
            }
        });
    }
}
