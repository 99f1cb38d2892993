//! Says where an executor's tasks are, down to the line.
//!
//! [`dump`] polls each suspended task once more, and records the stack wherever a future stores its
//! waker. That needs nothing of the future, so it works for any library's. For a task that is
//! running it reads the thread's stack. [`Stacks`] does both for warnings.
//!
//! ```
//! use wakeline_executor::Executor;
//! use wakeline_inspect::{Options, dump, label};
//!
//! let (executor, spawner) = Executor::new();
//! let handle = executor.handle().clone();
//! let (reply, answer) = wakeline_sync::oneshot::channel::<()>();
//! spawner.spawn(label("the answer", answer));
//! drop(spawner);
//! let worker = std::thread::spawn(move || executor.run());
//!
//! // Until the worker has polled the task, there is no wait to show.
//! while !dump(&handle, &Options::new()).to_string().contains("\"the answer\"") {}
//! drop(reply);
//! worker.join().unwrap();
//! ```

// The two hidden modules are the wire between wakeline-runtime and wakeline-console, and change with them.
#[cfg(all(unix, feature = "console"))]
#[doc(hidden)]
pub mod console;
mod dump;
mod label;
#[cfg(any(feature = "console", feature = "prometheus"))]
#[doc(hidden)]
pub mod metrics;
mod symbols;
mod threads;
mod trace;

pub use dump::{Options, PendingDump, Stacks, dump};
pub use label::{Labelled, label};
#[doc(no_inline)]
pub use wakeline_diagnostics::{
    Activity, Await, Backlog, Ending, Frame, Resource, Stack, TraceStatus,
};
