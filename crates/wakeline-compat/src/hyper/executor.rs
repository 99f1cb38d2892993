//! Where hyper's background tasks run.

use wakeline_executor::Handle;

/// Spawns hyper's tasks, such as the streams of an HTTP/2 connection, on a wakeline executor.
#[derive(Clone, Debug)]
pub struct HyperExecutor(Handle);

impl HyperExecutor {
    /// Spawns on the executor or runtime of `handle`, whichever thread hyper calls from.
    pub fn new(handle: &impl AsRef<Handle>) -> Self {
        Self(handle.as_ref().clone())
    }

    /// Spawns on the executor that this thread is running or has entered.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[track_caller]
    pub fn current() -> Self {
        Self(Handle::current())
    }
}

impl<F> hyper::rt::Executor<F> for HyperExecutor
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    fn execute(&self, future: F) {
        drop(self.0.spawn(future));
    }
}
