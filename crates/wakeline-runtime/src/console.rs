//! The endpoint that `WAKELINE_CONSOLE` asks for.

use std::env;
use std::ffi::OsString;
use std::sync::OnceLock;

#[cfg(unix)]
pub(crate) use wakeline_inspect::console::Registration;
#[cfg(unix)]
use wakeline_inspect::console::{listen, register};

use wakeline_util::PerProcess;

use crate::Handle;
use crate::environment::report;
use crate::recording::Recording;

pub(crate) fn path() -> Option<OsString> {
    env::var_os("WAKELINE_CONSOLE").filter(|path| !path.is_empty())
}

/// Shows a runtime to the console. The first call that finds the variable starts the endpoint, or
/// says why it can't: a program does not fail for want of its console.
pub(crate) fn show(runtime: &Handle) -> Option<Registration> {
    static IS_LISTENING: PerProcess<OnceLock<bool>> = PerProcess::new(OnceLock::new);
    let path = path()?;
    let is_listening = IS_LISTENING.get_or_init(|| {
        let tell = |error: &_| report(format_args!("WAKELINE_CONSOLE={path:?}: {error}"));
        listen(path.as_ref()).inspect_err(tell).is_ok()
    });
    let is_recorded = matches!(Recording::from_environment(), Ok(Some(_)));
    is_listening.then(|| register(runtime.metrics(), is_recorded))
}

#[cfg(not(unix))]
pub(crate) type Registration = ();

#[cfg(not(unix))]
fn listen(_: &std::path::Path) -> std::io::Result<()> {
    Err(std::io::Error::other("the console needs Unix sockets"))
}

#[cfg(not(unix))]
fn register(_: crate::RuntimeMetrics, _: bool) -> Registration {}
