//! An axum service with a deadlock, written for tokio. Two opposite transfers at once hang it.
//!
//! ```sh
//! WAKELINE_CONSOLE=/tmp/bank.sock cargo run --no-default-features --example bank -- 127.0.0.1:3000
//! curl -X POST 127.0.0.1:3000/transfer/0/1 & curl -X POST 127.0.0.1:3000/transfer/1/0
//! wakeline-console /tmp/bank.sock
//! ```

use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::post;
use tokio::net::TcpListener;
use tokio::sync::{Mutex, mpsc};
use tokio::time::sleep;

struct Bank {
    accounts: [Mutex<i64>; 2],
    ledger: mpsc::Sender<(usize, usize)>,
}

async fn transfer(
    State(bank): State<Arc<Bank>>,
    Path((from, to)): Path<(usize, usize)>,
) -> StatusCode {
    let (Some(payer), Some(payee)) = (bank.accounts.get(from), bank.accounts.get(to)) else {
        return StatusCode::NOT_FOUND;
    };
    let mut payer = payer.lock().await;
    check_for_fraud().await;
    let mut payee = payee.lock().await;
    (*payer, *payee) = (*payer - 1, *payee + 1);
    let _ = bank.ledger.send((from, to)).await;
    StatusCode::NO_CONTENT
}

async fn check_for_fraud() {
    sleep(Duration::from_secs(2)).await;
}

async fn keep_ledger(mut transfers: mpsc::Receiver<(usize, usize)>) {
    while let Some((from, to)) = transfers.recv().await {
        println!("{from} paid {to}");
    }
}

#[tokio::main]
async fn main() -> io::Result<()> {
    let address = env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    let (ledger, transfers) = mpsc::channel(16);
    tokio::spawn(keep_ledger(transfers));
    let accounts = [Mutex::new(100), Mutex::new(100)];
    let app = Router::new()
        .route("/transfer/{from}/{to}", post(transfer))
        .with_state(Arc::new(Bank { accounts, ledger }));
    let listener = TcpListener::bind(address).await?;
    println!("listening on {}", listener.local_addr()?);
    axum::serve(listener, app).await
}
