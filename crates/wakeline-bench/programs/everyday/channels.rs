//! Each kind of channel.

use tokio::sync::{mpsc, oneshot, watch};

use crate::Run::Task;
use crate::harness::{in_tasks, measure};
use crate::{Workloads, each};

pub const ALL: Workloads = &[
    ("mpsc_1_slot", Task(|| Box::pin(measure(|| bounded(1, 1))))),
    (
        "mpsc_1024_slots",
        Task(|| Box::pin(measure(|| bounded(1_024, 1)))),
    ),
    (
        "mpsc_100_senders",
        Task(|| Box::pin(measure(|| bounded(128, 100)))),
    ),
    ("mpsc_unbounded", Task(|| Box::pin(measure(unbounded)))),
    ("mpsc_recv_many", Task(|| Box::pin(measure(in_batches)))),
    (
        "mpsc_from_a_thread",
        Task(|| Box::pin(measure(from_a_thread))),
    ),
    ("mpsc_create", Task(|| Box::pin(each(1_000, create)))),
    ("oneshot", Task(|| Box::pin(each(1_000, one_shot)))),
    ("actor", Task(|| Box::pin(measure(actor)))),
    ("watch_100_receivers", Task(|| Box::pin(measure(watched)))),
    ("select_of_3", Task(|| Box::pin(measure(select)))),
];

const MESSAGES: usize = 20_000;

async fn send_all(sender: mpsc::Sender<usize>, count: usize) {
    for _ in 0..count {
        sender.send(1).await.unwrap();
    }
}

async fn receive_all(mut receiver: mpsc::Receiver<usize>) -> usize {
    let mut sum = 0;
    while let Some(one) = receiver.recv().await {
        sum += one;
    }
    assert_eq!(sum, MESSAGES);
    sum
}

async fn bounded(capacity: usize, senders: usize) -> usize {
    let (sender, receiver) = mpsc::channel(capacity);
    for sender in vec![sender; senders] {
        tokio::spawn(send_all(sender, MESSAGES / senders));
    }
    receive_all(receiver).await
}

async fn unbounded() -> usize {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    tokio::spawn(async move { (0..MESSAGES).for_each(|n| sender.send(n).unwrap()) });
    for n in 0..MESSAGES {
        assert_eq!(receiver.recv().await, Some(n));
    }
    MESSAGES
}

async fn in_batches() -> usize {
    let (sender, mut receiver) = mpsc::channel(1_024);
    tokio::spawn(send_all(sender, MESSAGES));
    let mut all = Vec::with_capacity(MESSAGES);
    while receiver.recv_many(&mut all, 64).await > 0 {}
    assert_eq!(all.len(), MESSAGES);
    MESSAGES
}

async fn from_a_thread() -> usize {
    let (sender, receiver) = mpsc::channel(128);
    std::thread::spawn(move || (0..MESSAGES).for_each(|_| sender.blocking_send(1).unwrap()));
    receive_all(receiver).await
}

async fn create() {
    let (sender, mut receiver) = mpsc::channel(16);
    sender.send(7).await.unwrap();
    assert_eq!(receiver.recv().await, Some(7));
}

async fn one_shot() {
    let (sender, receiver) = oneshot::channel();
    sender.send(7).unwrap();
    assert_eq!(receiver.await, Ok(7));
}

/// 16 tasks ask one, which answers through a oneshot.
async fn actor() -> usize {
    let (sender, mut inbox) = mpsc::channel::<(usize, oneshot::Sender<usize>)>(32);
    tokio::spawn(async move {
        while let Some((n, reply)) = inbox.recv().await {
            reply.send(n + 1).unwrap();
        }
    });
    let client = || {
        let sender = sender.clone();
        async move {
            for n in 0..500 {
                let (reply, answer) = oneshot::channel();
                sender.send((n, reply)).await.unwrap();
                assert_eq!(answer.await, Ok(n + 1));
            }
            500
        }
    };
    in_tasks(16, client).await
}

/// Every receiver sees every value.
async fn watched() -> usize {
    let (sender, receiver) = watch::channel(0);
    let (acknowledge, mut acknowledged) = mpsc::unbounded_channel();
    for mut receiver in vec![receiver; 100] {
        let acknowledge = acknowledge.clone();
        tokio::spawn(async move {
            while receiver.changed().await.is_ok() {
                acknowledge.send(*receiver.borrow_and_update()).unwrap();
            }
        });
    }
    for value in 1..=100 {
        sender.send(value).unwrap();
        for _ in 0..100 {
            assert_eq!(acknowledged.recv().await, Some(value));
        }
    }
    100 * 100
}

/// A service's loop: two busy channels, and a shutdown that never comes.
async fn select() -> usize {
    let [mut first, mut second] = [(); 2].map(|()| {
        let (sender, receiver) = mpsc::channel(16);
        tokio::spawn(send_all(sender, MESSAGES / 2));
        receiver
    });
    let (_running, mut shutdown) = watch::channel(());
    let mut sum = 0;
    while sum < MESSAGES {
        sum += tokio::select! {
            Some(one) = first.recv() => one,
            Some(one) = second.recv() => one,
            _ = shutdown.changed() => unreachable!(),
        };
    }
    sum
}
