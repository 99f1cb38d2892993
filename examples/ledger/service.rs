//! A ledger of payments on two replicas. Nothing here knows of the simulation.
//!
//! Either replica takes a payment, and copies it to the other in the background. A client that gets
//! no answer tries the other replica, and gives each payment an id so that it is not made twice.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use wakeline::io::{AsyncReadExt, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream};
use wakeline::task::spawn_local;
use wakeline::time::{Duration, sleep, timeout};

const PORT: u16 = 4000;
const PATIENCE: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(50);
const LONGEST_MESSAGE: u64 = 100;

#[derive(Clone, Copy)]
struct Payment {
    id: u64,
    amount: u64,
}

/// What a replica keeps on its disk.
#[derive(Default)]
pub(crate) struct Ledger {
    /// The payments that clients made here, and how many of them the other replica has confirmed.
    taken: Vec<Payment>,
    confirmed: usize,
    /// The other replica's `taken`, as far as it has come.
    copied: Vec<Payment>,
    fixed: bool,
}

impl Ledger {
    pub(crate) fn new(fixed: bool) -> Self {
        Self {
            fixed,
            ..Self::default()
        }
    }

    fn payments(&self) -> impl Iterator<Item = &Payment> {
        self.taken.iter().chain(&self.copied)
    }

    fn total(&self) -> u64 {
        if self.fixed {
            // Both replicas may have taken a payment, so count each id once.
            let by_id: BTreeMap<_, _> =
                self.payments().map(|paid| (paid.id, paid.amount)).collect();
            by_id.values().sum()
        } else {
            // The bug: this trusts `PAY` to have turned every repeated id away.
            self.payments().map(|paid| paid.amount).sum()
        }
    }

    fn answer(&mut self, request: &str) -> Option<String> {
        let mut words = request.strip_suffix('\n')?.split(' ');
        let verb = words.next()?;
        let numbers: Vec<u64> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
        match (verb, &numbers[..]) {
            ("PAY", &[id, amount]) => {
                if self.payments().all(|paid| paid.id != id) {
                    self.taken.push(Payment { id, amount });
                }
            }
            ("COPY", &[index, id, amount]) => {
                // A lower index is a repeat, whose confirmation was lost.
                if index == self.copied.len() as u64 {
                    self.copied.push(Payment { id, amount });
                }
            }
            ("TOTAL", []) => return Some(format!("{}\n", self.total())),
            _ => return None,
        }
        Some("OK\n".to_owned())
    }
}

/// Runs a replica.
pub(crate) async fn serve(ledger: Rc<RefCell<Ledger>>, peer: &'static str) -> io::Result<()> {
    let listener = TcpListener::bind(("0.0.0.0", PORT)).await?;
    spawn_local(replicate(ledger.clone(), peer));
    loop {
        let ((mut stream, _), ledger) = (listener.accept().await?, ledger.clone());
        spawn_local(timeout(PATIENCE, async move {
            let request = read_message(&stream).await?;
            let answer = ledger.borrow_mut().answer(&request);
            stream
                .write_all(answer.ok_or(io::ErrorKind::InvalidData)?.as_bytes())
                .await
        }));
    }
}

async fn replicate(ledger: Rc<RefCell<Ledger>>, peer: &str) {
    loop {
        let index = ledger.borrow().confirmed;
        let next = ledger.borrow().taken.get(index).copied();
        match next {
            Some(Payment { id, amount }) => {
                call(&[peer], &format!("COPY {index} {id} {amount}")).await;
                ledger.borrow_mut().confirmed += 1;
            }
            None => sleep(PAUSE).await,
        }
    }
}

/// Sends `request` to each replica in turn, until one answers.
pub(crate) async fn call(replicas: &[&str], request: &str) -> String {
    let mut turn = 0;
    loop {
        let replica = replicas[turn % replicas.len()];
        if let Ok(Ok(answer)) = timeout(PATIENCE, exchange(replica, request)).await
            && let Some(whole) = answer.strip_suffix('\n')
        {
            return whole.to_owned();
        }
        sleep(PAUSE).await;
        turn += 1;
    }
}

async fn exchange(replica: &str, request: &str) -> io::Result<String> {
    let mut stream = TcpStream::connect((replica, PORT)).await?;
    stream.write_all(format!("{request}\n").as_bytes()).await?;
    stream.close().await?;
    read_message(&stream).await
}

async fn read_message(stream: &TcpStream) -> io::Result<String> {
    let mut message = String::new();
    stream
        .take(LONGEST_MESSAGE)
        .read_to_string(&mut message)
        .await?;
    Ok(message)
}
