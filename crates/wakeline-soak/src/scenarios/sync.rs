//! A contended mutex and channels, with waits that are given up midway.

use anyhow::{Result, ensure};
use fastrand::Rng;
use wakeline::future::try_join_all;
use wakeline::select;
use wakeline::sync::mpsc;
use wakeline::task::yield_now;

use super::dawdle;
use crate::stage::Stage;

pub(super) async fn mutex(stage: &Stage, rng: &mut Rng) -> Result<()> {
    let tasks = (0..rng.usize(1..8)).map(|_| stage.spawn(contend(stage.clone(), rng.fork())));
    try_join_all(tasks).await?;
    Ok(())
}

async fn contend(stage: Stage, mut rng: Rng) {
    for _ in 0..rng.usize(1..8) {
        // A waiter that gives up may already have been handed the lock, and has to pass it on.
        let mut guard = select! {
            guard = stage.counter.lock() => guard,
            () = dawdle(&mut rng), if rng.bool() => continue,
        };
        let seen = *guard;
        // Only a shutdown drops a holder halfway.
        assert!(seen % 2 == 0 || stage.is_closing(), "two hold the lock");
        *guard += 1;
        dawdle(&mut rng).await;
        assert_eq!(*guard, seen + 1, "two hold the lock");
        *guard += 1;
    }
}

pub(super) async fn channels(stage: &Stage, rng: &mut Rng) -> Result<()> {
    let (producers, each) = (rng.usize(1..6), rng.usize(1..24));
    let (sender, mut receiver) = mpsc::channel(rng.usize(1..5));
    for producer in 0..producers {
        let (theirs, sender) = (stage.clone(), sender.clone());
        stage.spawn(async move {
            for serial in 0..each {
                let message = (producer, serial, theirs.token());
                if sender.send(message).await.is_err() {
                    break;
                }
            }
        });
    }
    drop(sender);
    // Leaving early closes the channel on waiting senders and queued messages.
    let mut wanted = producers * each + 1;
    if rng.u8(..4) == 0 {
        wanted = rng.usize(..wanted);
    }
    let mut next = vec![0; producers];
    while next.iter().sum::<usize>() < wanted {
        let message = select! {
            message = receiver.recv() => message,
            () = yield_now(), if rng.bool() => continue,
        };
        let Some((producer, serial, _)) = message else {
            ensure!(next == vec![each; producers], "got {next:?} of {each} each");
            break;
        };
        assert_eq!(serial, next[producer], "a message was lost or reordered");
        next[producer] += 1;
    }
    Ok(())
}
