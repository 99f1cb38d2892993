//! [`Registration`].

use std::io;
use std::sync::Arc;

use super::kernel::Token;
use super::os::{Descriptor, Entry};
use super::{Events, Poller};

/// A descriptor's entry in one poller. It has to be dropped before the descriptor is closed.
pub(crate) struct Registration<T> {
    poller: Arc<Poller<T>>,
    token: Token,
    entry: Option<Entry>,
}

impl<T> Registration<T> {
    /// Has `poller` report the events of `descriptor` with `value`.
    ///
    /// The first report has what the descriptor is ready for already, so an edge that another poller
    /// swallowed is not lost.
    pub(crate) fn new(
        poller: &Arc<Poller<T>>,
        value: T,
        descriptor: Descriptor,
        interest: Events,
    ) -> io::Result<Self> {
        let mut this = Self::in_table(poller, value);
        let entry = Entry::new(&poller.registry, this.token, descriptor, interest)?;
        this.entry = Some(entry);
        Ok(this)
    }

    /// The same for a named pipe, which leaves the poller only when it is dropped itself.
    #[cfg(all(windows, feature = "io"))]
    pub(crate) fn of_pipe(
        poller: &Arc<Poller<T>>,
        value: T,
        pipe: &mut mio::windows::NamedPipe,
    ) -> io::Result<Self> {
        let this = Self::in_table(poller, value);
        let both = mio::Interest::READABLE | mio::Interest::WRITABLE;
        poller.registry.register(pipe, this.token, both)?;
        Ok(this)
    }

    fn in_table(poller: &Arc<Poller<T>>, value: T) -> Self {
        Self {
            poller: poller.clone(),
            token: poller.table.insert(value),
            entry: None,
        }
    }

    /// Sees to it that `interest` will be reported. `others` gives what else is still waited for.
    #[inline]
    pub(crate) fn rearm(
        &mut self,
        interest: Events,
        others: impl Fn() -> Events,
    ) -> io::Result<()> {
        let registry = &self.poller.registry;
        let rearm = |entry: &mut Entry| entry.rearm(registry, self.token, interest, others);
        self.entry.as_mut().map_or(Ok(()), rearm)
    }
}

impl<T> Drop for Registration<T> {
    fn drop(&mut self) {
        if let Some(entry) = self.entry.take() {
            // This fails only if the descriptor is closed already, which has removed it.
            let _ = entry.remove(&self.poller.registry);
        }
        self.poller.table.remove(self.token);
    }
}
