//! A ledger of payments on two replicas. Nothing here knows of the simulation.
//!
//! Either replica takes a payment, and copies it to the other in the background. A client that gets
//! no answer tries the other replica, and gives each payment an id so that it is not made twice.

use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;

use wakeline::io::{AsyncReadExt, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream};
use wakeline::sync::Mutex;
use wakeline::task::spawn_local;
use wakeline::time::{Duration, sleep, timeout};

use crate::Bug;
use crate::log::Log;

const PORT: u16 = 4000;
const PATIENCE: Duration = Duration::from_millis(500);
const PAUSE: Duration = Duration::from_millis(50);
const LONGEST_MESSAGE: u64 = 100;

#[derive(Clone, Copy)]
struct Payment {
    id: u64,
    amount: u64,
}

/// A replica's state. Its log has each request that changed it.
struct Ledger {
    accounts: Accounts,
    log: Log,
}

impl Ledger {
    async fn open(bug: Option<Bug>) -> io::Result<Self> {
        let log = Log::open(bug).await?;
        let mut accounts = Accounts {
            taken: Vec::new(),
            copied: Vec::new(),
            bug,
        };
        for request in log.lines() {
            accounts.answer(request);
        }
        Ok(Self { accounts, log })
    }

    /// An answer may leave only once its change is on the disk.
    async fn answer(&mut self, request: &str) -> io::Result<Option<String>> {
        let before = self.accounts.payments().count();
        let answer = self.accounts.answer(request);
        if self.accounts.payments().count() > before {
            self.log.append(request).await?;
        }
        Ok(answer)
    }
}

struct Accounts {
    /// The payments that clients made here.
    taken: Vec<Payment>,
    /// The other replica's `taken`, as far as it has come.
    copied: Vec<Payment>,
    bug: Option<Bug>,
}

impl Accounts {
    fn payments(&self) -> impl Iterator<Item = &Payment> {
        self.taken.iter().chain(&self.copied)
    }

    fn total(&self) -> u64 {
        if self.bug == Some(Bug::DoublePayment) {
            // This trusts `PAY` to have turned every repeated id away.
            return self.payments().map(|paid| paid.amount).sum();
        }
        // Both replicas may have taken a payment, so count each id once.
        let by_id: BTreeMap<_, _> = self.payments().map(|paid| (paid.id, paid.amount)).collect();
        by_id.values().sum()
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
pub(crate) async fn serve(peer: &'static str, bug: Option<Bug>) -> io::Result<()> {
    let ledger = Rc::new(Mutex::new(Ledger::open(bug).await?));
    let listener = TcpListener::bind(("0.0.0.0", PORT)).await?;
    spawn_local(replicate(ledger.clone(), peer));
    loop {
        let (stream, _) = listener.accept().await?;
        spawn_local(respond(ledger.clone(), stream));
    }
}

async fn respond(ledger: Rc<Mutex<Ledger>>, mut stream: TcpStream) {
    // Only the read has a timeout. A write to the log must not be given up halfway.
    let Ok(Ok(request)) = timeout(PATIENCE, read_message(&stream)).await else {
        return;
    };
    let answer = ledger.lock().await.answer(&request).await;
    if let Some(answer) = answer.expect("a replica can't go on without its log") {
        // A client that has left will ask again.
        let _ = stream.write_all(answer.as_bytes()).await;
    }
}

async fn replicate(ledger: Rc<Mutex<Ledger>>, peer: &str) {
    let mut index = 0;
    loop {
        let next = ledger.lock().await.accounts.taken.get(index).copied();
        match next {
            Some(Payment { id, amount }) => {
                call(&[peer], &format!("COPY {index} {id} {amount}")).await;
                index += 1;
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
