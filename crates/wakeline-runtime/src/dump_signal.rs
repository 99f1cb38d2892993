//! Printing a dump when a signal arrives.

use std::io;
use std::thread::JoinHandle;

use wakeline_core::{AbortHandle, ThreadStarter};
use wakeline_executor::{Executor, Handle};
use wakeline_io::signal::unix::{SignalKind, signal};

use crate::environment::report;

/// A thread of its own, because the dump is wanted when the runtime's threads are stuck.
#[derive(Debug)]
pub(crate) struct DumpOnSignal(Option<(AbortHandle, JoinHandle<()>)>);

impl DumpOnSignal {
    pub(crate) fn start(kind: SignalKind, dumped: Handle) -> io::Result<Self> {
        let mut signals = signal(kind)?;
        let (executor, spawner) = Executor::new();
        let listener = spawner.spawn(async move {
            while signals.recv().await.is_some() {
                report(dumped.dump());
            }
        });
        let thread = ThreadStarter::named("wakeline-dump").start(move || executor.run())?;
        Ok(Self(Some((listener.abort_handle(), thread))))
    }
}

impl Drop for DumpOnSignal {
    fn drop(&mut self) {
        if let Some((listener, thread)) = self.0.take() {
            listener.abort();
            if wakeline_core::context::may_block() {
                let _panic_was_reported = thread.join();
            }
        }
    }
}
