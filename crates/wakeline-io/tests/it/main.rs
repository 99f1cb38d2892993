//! The I/O layer, through its public API.

/// Turns each `async fn` into a test on wakeline's runtime and on three that are not ours.
macro_rules! on_every_executor {
    ($(async fn $name:ident() $body:block)*) => {
        wakeline_testkit::on_foreign_executors! { $(async fn $name() $body)* }

        mod on_wakeline {$(
            #[test]
            fn $name() {
                wakeline_testkit::watchdog(|| wakeline::block_on(super::$name()));
            }
        )*}
    };
}

mod bounds;
mod connect;
#[cfg(target_os = "linux")]
mod descriptors;
mod duplex;
#[cfg(all(target_os = "linux", feature = "fs"))]
mod file_errors;
#[cfg(feature = "fs")]
mod file_model;
#[cfg(feature = "fs")]
mod file_order;
#[cfg(all(target_os = "linux", feature = "fs", feature = "process"))]
mod fork;
#[cfg(feature = "fs")]
mod fs;
#[cfg(all(target_os = "linux", feature = "fs"))]
mod fs_cached;
#[cfg(feature = "fs")]
mod fs_shutdown;
mod helpers;
#[cfg(all(target_os = "linux", feature = "process"))]
mod limits;
#[cfg(windows)]
mod named_pipe;
#[cfg(unix)]
mod pipe;
#[cfg(all(unix, feature = "process"))]
mod process;
#[cfg(all(windows, feature = "process"))]
mod process_windows;
#[cfg(target_os = "linux")]
mod readiness;
mod runtime;
#[cfg(unix)]
mod short_reads;
#[cfg(target_os = "linux")]
mod shutdown;
#[cfg(all(unix, feature = "signal"))]
mod signal;
#[cfg(unix)]
mod stdio;
mod support;
mod tcp;
mod udp;
#[cfg(unix)]
mod unix;
