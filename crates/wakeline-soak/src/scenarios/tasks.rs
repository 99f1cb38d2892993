//! Spawns, aborts and panics.

use std::panic::resume_unwind;

use anyhow::{Result, ensure};
use fastrand::Rng;
use wakeline::future::pending;
use wakeline::task::{JoinSet, yield_now};

use super::{dawdle, hibernate};
use crate::stage::Stage;

pub(super) async fn spawns(stage: &Stage, rng: &mut Rng) -> Result<()> {
    let mut kept = Vec::new();
    for number in 0..rng.usize(1..64) {
        let (pause, output) = (dawdle(rng), stage.token());
        let task = stage.spawn(async move {
            pause.await;
            (number, output)
        });
        // Dropping the handle races with the task for who drops the output.
        if rng.bool() {
            kept.push((number, task));
        }
    }
    rng.shuffle(&mut kept);
    for (number, task) in kept {
        assert_eq!(task.await?.0, number);
    }
    Ok(())
}

pub(super) async fn aborts(stage: &Stage, rng: &mut Rng) -> Result<()> {
    let mut dropped_whole = JoinSet::new();
    for _ in 0..rng.usize(1..12) {
        let (fate, held, output) = (rng.u8(..4), stage.token(), stage.token());
        let (receipt, pause) = (held.receipt(), dawdle(rng));
        let task = stage.spawn(async move {
            let _held = held;
            match fate {
                0 => pause.await,
                1 => pending().await,
                2 => hibernate().await,
                _ => loop {
                    yield_now().await;
                },
            }
            output
        });
        let member = stage.token();
        dropped_whole.spawn(async move {
            let _member = member;
            pending::<()>().await;
        });
        dawdle(rng).await;
        if rng.bool() {
            task.abort();
        } else {
            let handle = task.abort_handle();
            stage.outside(move || handle.abort());
        }
        match task.await {
            Ok(_) => assert_eq!(fate, 0, "a task that never ends gave an output"),
            Err(error) => assert!(error.is_cancelled(), "{error}"),
        }
        assert!(receipt.is_dropped(), "a future outlived its join");
    }
    Ok(())
}

pub(super) async fn panics(stage: &Stage, rng: &mut Rng) -> Result<()> {
    for _ in 0..rng.usize(1..6) {
        let (pause, number, payload) = (dawdle(rng), rng.u64(..), stage.token());
        let task = stage.spawn(async move {
            pause.await;
            resume_unwind(Box::new((number, payload)));
        });
        if rng.bool() {
            let error = task.await.expect_err("a task that panics has no output");
            ensure!(error.is_panic(), "a panic was reported as: {error}");
            let payload = error.into_panic().downcast::<(u64, crate::ledger::Token)>();
            assert_eq!(payload.ok().map(|payload| payload.0), Some(number));
        }
    }
    Ok(())
}
