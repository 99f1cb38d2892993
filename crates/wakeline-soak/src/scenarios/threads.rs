//! Work that crosses to and from threads that are not workers.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::thread;

use anyhow::Result;
use fastrand::Rng;
use wakeline::runtime::RuntimeFlavor;
use wakeline::sync::oneshot;
use wakeline::task::{block_in_place, spawn_blocking};

use super::{dawdle, moment};
use crate::stage::Stage;

pub(super) async fn outside_wakes(stage: &Stage, rng: &mut Rng) -> Result<()> {
    for _ in 0..rng.usize(1..16) {
        let woken = woken_from_outside(stage.clone(), rng.u8(..4));
        stage.spawn(woken).await?;
    }
    Ok(())
}

/// One wake matters. The others land before, during and after polls, and after the task's end.
async fn woken_from_outside(stage: Stage, spurious: u8) {
    let flag = Arc::new(AtomicBool::new(false));
    let mut errand = Some(flag.clone());
    poll_fn(|cx| {
        if let Some(flag) = errand.take() {
            let waker = cx.waker().clone();
            stage.outside(move || {
                (0..spurious).for_each(|_| waker.wake_by_ref());
                flag.store(true, Ordering::Release);
                (0..spurious).for_each(|_| waker.wake_by_ref());
                waker.wake();
            });
        }
        match flag.load(Ordering::Acquire) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        }
    })
    .await;
}

pub(super) async fn outside_spawns(stage: &Stage, rng: &mut Rng) -> Result<()> {
    let (sender, receiver) = oneshot::channel();
    let (theirs, count) = (stage.clone(), rng.usize(1..32));
    stage.outside(move || {
        let spawn = |number| theirs.spawn(async move { number });
        // The receiver is gone if the runtime has shut down.
        let _ = sender.send((0..count).map(spawn).collect::<Vec<_>>());
    });
    for (number, task) in receiver.await?.into_iter().enumerate() {
        assert_eq!(task.await?, number);
    }
    Ok(())
}

pub(super) async fn in_place(stage: &Stage, rng: &mut Rng) -> Result<()> {
    if stage.runtime.runtime_flavor() == RuntimeFlavor::CurrentThread {
        return blocking_jobs(stage, rng).await;
    }
    let _spare = stage.spares.acquire().await?;
    // This task is in the queue of the worker that blocks, so it runs only if that is handed over.
    let (sender, receiver) = oneshot::channel();
    let (pause, number) = (dawdle(rng), rng.u64(..));
    stage.spawn(async move {
        pause.await;
        sender.send(number)
    });
    let received = match rng.u8(..3) {
        0 => block_in_place(|| receiver.blocking_recv()),
        1 => block_in_place(|| stage.runtime.block_on(receiver)),
        _ => {
            block_in_place(|| thread::sleep(moment(rng) / 8));
            receiver.await
        }
    };
    assert_eq!(received?, number);
    Ok(())
}

pub(super) async fn blocking_jobs(stage: &Stage, rng: &mut Rng) -> Result<()> {
    let mut jobs = Vec::new();
    for number in 0..rng.usize(1..6) {
        let (nap, output) = (moment(rng) / 8, stage.token());
        let job = spawn_blocking(move || {
            thread::sleep(nap);
            (number, output)
        });
        match rng.u8(..4) {
            0 => job.abort(),
            1 => drop(job),
            _ => jobs.push((number, job)),
        }
    }
    for (number, job) in jobs {
        assert_eq!(job.await?.0, number);
    }
    Ok(())
}
