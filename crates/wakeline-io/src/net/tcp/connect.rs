//! Choosing among the addresses of one host: in a staggered race (RFC 8305), or in order.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use wakeline_core::{budget, wait};
use wakeline_reactor::Alarm;

use crate::error::during;
use crate::net::address::{no_addresses, sealed::Target};
use crate::net::{TcpSocket, TcpStream};

/// The head start of each attempt: the Connection Attempt Delay that RFC 8305 recommends.
const HEAD_START: Duration = Duration::from_millis(250);

pub(super) async fn staggered(target: Target) -> io::Result<TcpStream> {
    let addresses = alternate_families(target.resolve().await?);
    race(&target, addresses).await
}

pub(super) async fn in_order(target: Target) -> io::Result<TcpStream> {
    let mut failure = None;
    for address in target.resolve().await? {
        match race(&target, [address].into()).await {
            Ok(stream) => return Ok(stream),
            Err(error) => failure = Some(error),
        }
    }
    Err(failure.unwrap_or_else(no_addresses))
}

async fn race(target: &Target, untried: VecDeque<SocketAddr>) -> io::Result<TcpStream> {
    let mut race = Race {
        untried,
        running: Vec::new(),
        failures: Vec::new(),
        head_start: None,
    };
    // An attempt can fail at once, so a loop that retries needs the budget to make it yield.
    let winner = poll_fn(|cx| budget::poll_with(cx, |cx| race.poll(cx))).await;
    winner.ok_or_else(|| explain(target, race.failures))
}

struct Race {
    untried: VecDeque<SocketAddr>,
    running: Vec<(SocketAddr, TcpStream)>,
    failures: Vec<(SocketAddr, io::Error)>,
    /// Holds back the next attempt.
    head_start: Option<Alarm>,
}

impl Race {
    /// Resolves to the winner, or to `None` when every address has failed.
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<TcpStream>> {
        loop {
            let labels = wait::mark();
            if let Some(winner) = self.poll_running(cx) {
                labels.rewind();
                return Poll::Ready(Some(winner));
            }
            if self.untried.is_empty() && self.running.is_empty() {
                return Poll::Ready(None);
            }
            if let Some(head_start) = &mut self.head_start
                && Pin::new(head_start).poll(cx).is_pending()
            {
                return Poll::Pending;
            }
            let Some(address) = self.untried.pop_front() else {
                return Poll::Pending;
            };
            labels.rewind();
            self.start(address);
        }
    }

    fn start(&mut self, address: SocketAddr) {
        match TcpSocket::for_address(address).and_then(|socket| socket.start_connect(address)) {
            Ok(stream) => {
                self.running.push((address, stream));
                let has_rival = !self.untried.is_empty();
                self.head_start = has_rival.then(|| Alarm::after(HEAD_START));
            }
            Err(error) => self.fail(address, error),
        }
    }

    fn poll_running(&mut self, cx: &mut Context<'_>) -> Option<TcpStream> {
        let mut index = 0;
        while let Some((_, stream)) = self.running.get(index) {
            match stream.0.poll_connected(cx) {
                Poll::Pending => index += 1,
                Poll::Ready(Ok(())) => return Some(self.running.remove(index).1),
                Poll::Ready(Err(error)) => {
                    let (address, _) = self.running.remove(index);
                    self.fail(address, error);
                }
            }
        }
        None
    }

    fn fail(&mut self, address: SocketAddr, error: io::Error) {
        self.failures.push((address, error));
        self.head_start = None;
    }
}

/// Keeps the order within each family, and starts with the family of the first address.
fn alternate_families(addresses: Vec<SocketAddr>) -> VecDeque<SocketAddr> {
    if addresses.len() <= 2 {
        return addresses.into();
    }
    let mut ordered = VecDeque::with_capacity(addresses.len());
    let preferred = addresses[0].is_ipv6();
    let family = |ipv6| addresses.iter().filter(move |a| a.is_ipv6() == ipv6);
    let mut others = family(!preferred);
    for address in family(preferred) {
        ordered.push_back(*address);
        ordered.extend(others.next());
    }
    ordered.extend(others);
    ordered
}

/// One error for a lost race. Its kind and source are those of the most telling failure.
fn explain(target: &Target, mut failures: Vec<(SocketAddr, io::Error)>) -> io::Error {
    // A host without IPv6 fails those addresses whatever the state of the server.
    failures.sort_by_key(|(_, error)| reached_the_network(error));
    let Some((address, cause)) = failures.pop() else {
        return no_addresses();
    };
    let mut action = match target {
        Target::Name(..) => format!("connect to {target} at "),
        _ => "connect to ".to_owned(),
    };
    for (address, error) in failures {
        action += &format!("{address}: {error}; ");
    }
    during(format_args!("{action}{address}"), cause)
}

fn reached_the_network(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset | ErrorKind::TimedOut
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(list: &str) -> Vec<SocketAddr> {
        list.split(' ').map(|text| text.parse().unwrap()).collect()
    }

    #[test]
    fn families_take_turns_starting_with_the_preferred_one() {
        let resolved = addresses("[::1]:1 [::1]:2 127.0.0.1:3 127.0.0.1:4 127.0.0.1:5");
        let expected = addresses("[::1]:1 127.0.0.1:3 [::1]:2 127.0.0.1:4 127.0.0.1:5");
        assert_eq!(alternate_families(resolved), expected);
    }

    #[test]
    fn a_refusal_says_more_than_a_missing_route() {
        let kinds = [ErrorKind::ConnectionRefused, ErrorKind::NetworkUnreachable];
        let failures = addresses("127.0.0.1:1 [::1]:1")
            .into_iter()
            .zip(kinds.map(Into::into));
        let error = explain(&Target::Name("db".into(), 1), failures.collect());
        assert_eq!(error.kind(), ErrorKind::ConnectionRefused);
        assert_eq!(
            error.to_string(),
            "connect to db:1 at [::1]:1: network unreachable; 127.0.0.1:1: connection refused"
        );
    }
}
