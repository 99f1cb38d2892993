//! SOCKS5 (RFC 1928), with a user name and a password (RFC 1929).

use std::io;
use std::net::SocketAddr;

use url::{Host, Url};
use wakeline_io::io::{AsyncReadExt, AsyncWriteExt};

use super::{Connector, port};
use crate::auth::Credentials;
use crate::error::{Error, ErrorKind, Result};
use crate::proxy::{Proxy, SocksDns};
use crate::timeouts::{Phase, RequestTimer};
use crate::transport::Transport;

const VERSION: u8 = 5;
const NO_AUTHENTICATION: u8 = 0;
const PASSWORD: u8 = 2;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const DOMAIN: u8 = 3;
const IPV6: u8 = 4;

enum Target<'a> {
    Address(SocketAddr),
    Name(&'a str, u16),
}

/// Connects to `url`'s host through `proxy`, trying each of its addresses in turn.
pub(super) async fn connect(
    connector: &Connector,
    url: &Url,
    proxy: &Proxy,
    timer: &mut RequestTimer,
) -> Result<Transport> {
    let name = proxy.name()?;
    let targets = match url.host() {
        Some(Host::Domain(host)) if proxy.socks == Some(SocksDns::Remote) => {
            vec![Target::Name(host, port(url))]
        }
        _ => Vec::from_iter(
            connector
                .resolve(url, timer)
                .await?
                .into_iter()
                .map(Target::Address),
        ),
    };
    let failed = |cause| {
        let doing = format!("open a SOCKS5 tunnel through {name}");
        Error::caused(ErrorKind::Connect, doing, cause)
    };
    let mut refusal = 0;
    for target in targets {
        let mut transport = connector.dial(proxy.url()?, Some(&name), timer).await?;
        let handshake = async {
            let authenticated = authenticate(&mut transport, proxy.credentials()).await;
            authenticated.map_err(failed)?;
            request(&mut transport, target).await.map_err(failed)
        };
        match timer.limit(Phase::Tunnel(&name), handshake).await? {
            0 => return Ok(transport),
            reply => refusal = reply,
        }
    }
    Err(failed(io::Error::other(explain(refusal))))
}

async fn authenticate(proxy: &mut Transport, credentials: Option<&Credentials>) -> io::Result<()> {
    let greeting: &[u8] = match credentials {
        Some(_) => &[VERSION, 2, NO_AUTHENTICATION, PASSWORD],
        None => &[VERSION, 1, NO_AUTHENTICATION],
    };
    proxy.write_all(greeting).await?;
    let problem = match (read(proxy).await?, credentials) {
        ([VERSION, NO_AUTHENTICATION], _) => return Ok(()),
        ([VERSION, PASSWORD], Some(Credentials { user, password })) => {
            let mut message = vec![1];
            put_counted(&mut message, user, "user name")?;
            put_counted(&mut message, password, "password")?;
            proxy.write_all(&message).await?;
            match read(proxy).await? {
                [_, 0] => return Ok(()),
                _ => "it rejected the user name and password",
            }
        }
        ([VERSION, _], Some(_)) => "it does not accept a user name and password",
        ([VERSION, _], None) => "it requires authentication",
        _ => "it does not speak SOCKS5",
    };
    Err(io::Error::other(problem))
}

/// Asks for a connection to `target`, and returns the reply code. Zero is success.
async fn request(proxy: &mut Transport, target: Target<'_>) -> io::Result<u8> {
    let mut message = vec![VERSION, CONNECT, 0];
    let port = match target {
        Target::Address(SocketAddr::V4(address)) => {
            message.push(IPV4);
            message.extend(address.ip().octets());
            address.port()
        }
        Target::Address(SocketAddr::V6(address)) => {
            message.push(IPV6);
            message.extend(address.ip().octets());
            address.port()
        }
        Target::Name(name, port) => {
            message.push(DOMAIN);
            put_counted(&mut message, name.as_bytes(), "host name")?;
            port
        }
    };
    message.extend(port.to_be_bytes());
    proxy.write_all(&message).await?;

    let address_length = match read(proxy).await? {
        [VERSION, reply @ 1..=255, _, _] => return Ok(reply),
        [VERSION, _, _, IPV4] => 4,
        [VERSION, _, _, IPV6] => 16,
        [VERSION, _, _, DOMAIN] => u8::from_be_bytes(read(proxy).await?).into(),
        _ => return Err(io::Error::other("its reply is malformed")),
    };
    // The address and port that the proxy bound, which are of no use here.
    proxy.read_exact(&mut vec![0; address_length + 2]).await?;
    Ok(0)
}

async fn read<const N: usize>(proxy: &mut Transport) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    match proxy.read_exact(&mut bytes).await {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            Err(io::Error::new(error.kind(), "it closed the connection"))
        }
        outcome => outcome.map(|_| bytes),
    }
}

/// Appends `field` after its length.
fn put_counted(message: &mut Vec<u8>, field: &[u8], what: &str) -> io::Result<()> {
    let too_long = |_| io::Error::other(format!("the {what} is longer than 255 bytes"));
    message.push(field.len().try_into().map_err(too_long)?);
    message.extend(field);
    Ok(())
}

/// RFC 1928 §6.
fn explain(reply: u8) -> String {
    let meaning = match reply {
        2 => "its rules forbid the connection",
        3 => "the network is unreachable",
        4 => "the host is unreachable",
        5 => "the host refused the connection",
        6 => "the connection timed out",
        7 => "it does not support CONNECT",
        8 => "it does not support this type of address",
        _ => "it failed",
    };
    format!("{meaning} (reply {reply})")
}
