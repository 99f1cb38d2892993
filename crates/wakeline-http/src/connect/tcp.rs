//! TCP connections and their options.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use wakeline_io::net::{TcpSocket, TcpStream};

#[derive(Debug)]
pub(crate) struct TcpOptions {
    pub(crate) nodelay: bool,
    pub(crate) local_address: Option<IpAddr>,
    pub(crate) keepalive: Option<Duration>,
    pub(crate) keepalive_interval: Option<Duration>,
    pub(crate) keepalive_retries: Option<u32>,
}

impl Default for TcpOptions {
    fn default() -> Self {
        Self {
            nodelay: true,
            local_address: None,
            keepalive: None,
            keepalive_interval: None,
            keepalive_retries: None,
        }
    }
}

impl TcpOptions {
    pub(super) async fn connect(&self, addresses: &[SocketAddr]) -> io::Result<TcpStream> {
        let stream = match self.local_address {
            Some(local) => connect_from(local, addresses).await?,
            None => TcpStream::connect(addresses).await?,
        };
        stream.set_nodelay(self.nodelay)?;
        if let Some(keepalive) = self.keepalive() {
            SockRef::from(&stream).set_tcp_keepalive(&keepalive)?;
        }
        Ok(stream)
    }

    fn keepalive(&self) -> Option<TcpKeepalive> {
        // Linux takes whole seconds in this range, and refuses anything else.
        let clamp = |time: Duration| Duration::from_secs(time.as_secs().clamp(1, 32767));
        let mut keepalive = TcpKeepalive::new().with_time(clamp(self.keepalive?));
        #[cfg(any(
            target_os = "linux",
            target_os = "android",
            target_os = "freebsd",
            target_vendor = "apple",
            windows
        ))]
        {
            if let Some(interval) = self.keepalive_interval {
                keepalive = keepalive.with_interval(clamp(interval));
            }
            if let Some(retries) = self.keepalive_retries {
                keepalive = keepalive.with_retries(retries.clamp(1, 127));
            }
        }
        Some(keepalive)
    }
}

/// Tries the addresses of `local`'s family in turn.
async fn connect_from(local: IpAddr, addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let message = format!("the host has no address in the family of the local address {local}");
    let mut error = io::Error::new(io::ErrorKind::AddrNotAvailable, message);
    for &address in addresses
        .iter()
        .filter(|it| it.is_ipv4() == local.is_ipv4())
    {
        let socket = match local {
            IpAddr::V4(_) => TcpSocket::new_v4(),
            IpAddr::V6(_) => TcpSocket::new_v6(),
        }?;
        socket.bind((local, 0).into())?;
        match socket.connect(address).await {
            Ok(stream) => return Ok(stream),
            Err(cause) => error = cause,
        }
    }
    Err(error)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn keep_alive_options_reach_the_socket() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let options = TcpOptions {
            keepalive: Some(Duration::from_millis(1)),
            keepalive_interval: Some(Duration::from_secs(7)),
            keepalive_retries: Some(4),
            ..TcpOptions::default()
        };
        let addresses = [listener.local_addr().unwrap()];
        let stream = futures::executor::block_on(options.connect(&addresses)).unwrap();
        let socket = SockRef::from(&stream);
        assert!(socket.keepalive().unwrap());
        assert_eq!(socket.tcp_keepalive_time().unwrap().as_secs(), 1);
        assert_eq!(socket.tcp_keepalive_interval().unwrap().as_secs(), 7);
        assert_eq!(socket.tcp_keepalive_retries().unwrap(), 4);
    }
}
