//! Printing a dump when a signal arrives.

use std::io;
use std::str::FromStr;
use std::thread::JoinHandle;

use wakeline_core::AbortHandle;
use wakeline_executor::{Executor, Handle};
use wakeline_io::signal::unix::{Signal, SignalKind, signal};
use wakeline_util::threads;

use crate::environment::{self, report};
use crate::recording::Recording;

const VARIABLE: &str = "WAKELINE_DUMP_SIGNAL";

const NAMES: &[(&str, SignalKind)] = &[
    ("USR1", SignalKind::user_defined1()),
    ("USR2", SignalKind::user_defined2()),
    ("QUIT", SignalKind::quit()),
    ("HUP", SignalKind::hangup()),
    ("INT", SignalKind::interrupt()),
    ("TERM", SignalKind::terminate()),
    ("ALRM", SignalKind::alarm()),
    ("WINCH", SignalKind::window_change()),
];

/// `USR1`, `SIGUSR1` or `10`, in any case.
struct Named(SignalKind);

impl FromStr for Named {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_ascii_uppercase();
        let name = text.strip_prefix("SIG").unwrap_or(&text);
        let named = NAMES.iter().find(|it| it.0 == name).map(|it| it.1);
        let kind = named.or_else(|| text.parse().ok().map(SignalKind::from_raw));
        kind.map(Self).ok_or_else(|| {
            let names: Vec<_> = NAMES.iter().map(|it| it.0).collect();
            format!("expected a signal's number, or one of {}", names.join(", "))
        })
    }
}

/// A thread of its own, because the dump is wanted when the runtime's threads are stuck.
#[derive(Debug)]
pub(crate) struct DumpOnSignal(Option<(Vec<AbortHandle>, JoinHandle<()>)>);

impl DumpOnSignal {
    pub(crate) fn is_wanted(chosen: Option<SignalKind>) -> io::Result<bool> {
        Ok(chosen.is_some() || environment::parse::<Named>(VARIABLE)?.is_some())
    }

    /// Listens for `chosen` and for the signal of the environment, if there is either.
    pub(crate) fn start(chosen: Option<SignalKind>, dumped: &Handle) -> io::Result<Option<Self>> {
        let mut signals = Vec::from_iter(chosen.map(signal).transpose()?);
        if let Some(Named(kind)) = environment::parse(VARIABLE)?
            && Some(kind) != chosen
        {
            let explain = |it: io::Error| io::Error::new(it.kind(), format!("{VARIABLE}: {it}"));
            signals.push(signal(kind).map_err(explain)?);
        }
        if signals.is_empty() {
            return Ok(None);
        }
        let (executor, spawner) = Executor::new();
        let spawn = |signal| spawner.spawn(listen(signal, dumped.clone())).abort_handle();
        let listeners = signals.into_iter().map(spawn).collect();
        let thread = threads::helper("wakeline-dump").start(move || executor.run())?;
        Ok(Some(Self(Some((listeners, thread)))))
    }
}

async fn listen(mut signal: Signal, dumped: Handle) {
    while signal.recv().await.is_some() {
        // First, so that it has none of the dump's own polls.
        if let Ok(Some(recording)) = Recording::from_environment() {
            recording.save();
        }
        #[cfg(feature = "inspect")]
        report(wakeline_inspect::dump(&dumped, &Default::default()));
        #[cfg(not(feature = "inspect"))]
        report(dumped.dump());
    }
}

impl Drop for DumpOnSignal {
    fn drop(&mut self) {
        if let Some((listeners, thread)) = self.0.take() {
            listeners.iter().for_each(AbortHandle::abort);
            if wakeline_core::context::may_block() {
                let _panic_was_reported = thread.join();
            }
        }
    }
}
