//! The thread behind [`Builder::tokio_context`](super::Builder::tokio_context).

use std::{io, thread};

use wakeline_compat::{TokioContext, TokioDriver};

use super::Handle;
use super::services::Services;

impl Services {
    /// Adds a tokio context if it is `wanted`. Its driver is for [`start`].
    pub(super) fn with_tokio(mut self, wanted: bool) -> io::Result<(Self, Option<TokioDriver>)> {
        let driver;
        (self.tokio, driver) = wanted.then(TokioContext::new).transpose()?.unzip();
        Ok((self, driver))
    }
}

/// The thread enters `runtime`, so that a task that tokio spawned can spawn ours in turn.
pub(super) fn start(driver: TokioDriver, runtime: Handle) -> io::Result<()> {
    let thread = thread::Builder::new().name("wakeline-tokio".to_owned());
    thread.spawn(move || {
        let _runtime = runtime.enter();
        driver.run();
    })?;
    Ok(())
}
