//! A TCP relay in front of a server, through which a test can break a connection of either version.

use std::io;
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::server::Server;

/// The sockets toward the client, each with the threads that share it.
#[derive(Clone, Default)]
pub(crate) struct Relay(Arc<Mutex<Vec<Link>>>);

struct Link {
    client: Arc<TcpStream>,
    server: Arc<TcpStream>,
    copies: [JoinHandle<()>; 2],
}

impl Relay {
    pub(crate) fn to(address: SocketAddr) -> (Server, Self) {
        let relay = Self::default();
        let links = relay.0.clone();
        let front = Server::raw(move |peer| {
            let mut links = links.lock().unwrap();
            let client = Arc::new(peer.stream.into_inner());
            let server = Arc::new(TcpStream::connect(address)?);
            let copies = [(&client, &server), (&server, &client)].map(|(from, to)| {
                let from = from.clone();
                let to = to.clone();
                thread::spawn(move || drop(io::copy(&mut &*from, &mut &*to)))
            });
            links.push(Link {
                client,
                server,
                copies,
            });
            Ok(())
        });
        (front, relay)
    }

    /// Closes the connections so far, toward the client.
    pub(crate) fn close(&self) {
        for link in self.0.lock().unwrap().drain(..) {
            link.client.shutdown(Shutdown::Write).unwrap();
        }
    }

    /// Resets the connections so far. The client's kernel knows of it when this returns.
    #[cfg_attr(not(feature = "cookies"), expect(dead_code))]
    pub(crate) fn reset(&self) {
        for link in self.0.lock().unwrap().drain(..) {
            let client = link.client.peer_addr().unwrap().port();
            let front = link.client.local_addr().unwrap().port();
            let socket = socket2::SockRef::from(&*link.client);
            socket.set_linger(Some(Duration::ZERO)).unwrap();
            socket.shutdown(Shutdown::Read).unwrap();
            link.server.shutdown(Shutdown::Both).unwrap();
            link.copies.into_iter().for_each(|it| it.join().unwrap());
            drop(link.client);
            // A busy kernel delivers even a loopback packet later.
            let connection = format!(":{client:04X} 0100007F:{front:04X} ");
            wakeline_testkit::eventually("the reset arrives", || {
                !std::fs::read_to_string("/proc/net/tcp").is_ok_and(|all| all.contains(&connection))
            });
        }
    }
}
