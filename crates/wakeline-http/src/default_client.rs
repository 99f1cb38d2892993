//! The client behind [`get`](crate::get).

use std::process;

use once_cell::race::OnceBox;

use crate::Client;

/// The client of one process, and then that of the child which a fork made of it.
///
/// A child must neither use its parent's connections nor close them, which writes to them. So the
/// parent's client is never dropped. There is no lock, which the fork could have left held.
struct Generation {
    process: u32,
    client: Client,
    child: OnceBox<Generation>,
}

static FIRST: OnceBox<Generation> = OnceBox::new();

/// The process's client. In a simulation it is a new one, so that no host uses the connections of
/// another host, or of an earlier run.
pub(crate) fn get() -> Client {
    if wakeline_reactor::backend::current().is_some() {
        return Client::new();
    }
    let process = process::id();
    let mut slot = &FIRST;
    loop {
        let generation = slot.get_or_init(|| {
            Box::new(Generation {
                process,
                client: Client::new(),
                child: OnceBox::new(),
            })
        });
        // An ancestor that has exited may have had the same id.
        if generation.process == process && generation.child.get().is_none() {
            return generation.client.clone();
        }
        slot = &generation.child;
    }
}
