//! Printing a dump when a signal arrives.

use std::io;
use std::thread::JoinHandle;

use wakeline_core::ThreadStarter;
use wakeline_executor::{Handle, block_on};
use wakeline_io::signal::unix::{SignalKind, signal};
use wakeline_sync::oneshot;

use super::environment::report;

/// A thread of its own, because the dump is wanted when the runtime's threads are stuck.
#[derive(Debug)]
pub(super) struct DumpOnSignal(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl DumpOnSignal {
    pub(super) fn start(kind: SignalKind, executor: Handle) -> io::Result<Self> {
        let mut signals = signal(kind)?;
        let (stop, mut stopped) = oneshot::channel();
        let listen = async move {
            loop {
                wakeline_combinators::select! {
                    Some(()) = signals.recv() => report(executor.dump()),
                    _ = &mut stopped => break,
                }
            }
        };
        let thread = ThreadStarter::named("wakeline-dump").start(|| block_on(listen))?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for DumpOnSignal {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            if wakeline_core::context::may_block() {
                let _panic_was_reported = thread.join();
            }
        }
    }
}
