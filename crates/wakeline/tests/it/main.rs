//! The layers, wired together.

/// Turns `fn name(builder) { .. }` into the tests `name::current_thread` and `name::multi_thread`.
macro_rules! on_both_flavours {
    ($($(#[$attribute:meta])* fn $name:ident($builder:ident) $body:block)*) => {$(
        $(#[$attribute])*
        fn $name($builder: &mut wakeline::runtime::Builder) $body

        $(#[$attribute])*
        mod $name {
            use wakeline::runtime::Builder;
            use wakeline_testkit::watchdog;

            #[test]
            fn current_thread() {
                watchdog(|| super::$name(&mut Builder::new_current_thread()));
            }

            #[test]
            fn multi_thread() {
                watchdog(|| super::$name(Builder::new_multi_thread().worker_threads(2)));
            }
        }
    )*};
}

mod allocations;
#[cfg(feature = "macros")]
mod attributes;
mod blocked;
mod builder;
mod context;
mod dumps;
#[cfg(all(feature = "inspect", target_os = "linux", target_arch = "x86_64"))]
mod incidents;
mod paused;
#[cfg(target_os = "linux")]
mod process;
mod progress;
mod seeds;
mod shutdown;
mod spares;
mod tasks;
mod warnings;

use std::time::Duration;

use static_assertions::{assert_impl_all, assert_not_impl_any};
use wakeline::runtime::{Builder, EnterGuard, Handle, Runtime};

assert_impl_all!(Runtime: Send, Sync);
assert_impl_all!(Handle: Clone, Send, Sync);
assert_impl_all!(wakeline::time::Sleep: Send, Sync, Unpin);
assert_not_impl_any!(EnterGuard<'_>: Send);

const MILLI: Duration = Duration::from_millis(1);
const HOUR: Duration = Duration::from_secs(3600);

fn paused() -> Runtime {
    Builder::new_current_thread()
        .start_paused(true)
        .build()
        .unwrap()
}

/// Lets other tasks and threads run until `condition` holds. The watchdog bounds the wait.
async fn until(mut condition: impl FnMut() -> bool) {
    while !condition() {
        wakeline::time::sleep(MILLI).await;
    }
}
