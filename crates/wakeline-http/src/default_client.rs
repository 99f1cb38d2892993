//! The client behind [`get`](crate::get).

use wakeline_util::PerProcess;

use crate::Client;

/// A forked child must neither use its parent's connections nor close them, which writes to them.
static CLIENT: PerProcess<Client> = PerProcess::new(Client::new);

/// The process's client. In a simulation it is a new one, so that no host uses the connections of
/// another host, or of an earlier run.
pub(crate) fn get() -> Client {
    if wakeline_reactor::backend::current().is_some() {
        return Client::new();
    }
    CLIENT.clone()
}
