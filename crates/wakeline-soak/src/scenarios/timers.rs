//! Timers that fire, move and are cancelled.

use std::pin::pin;

use anyhow::Result;
use fastrand::Rng;
use wakeline::future::try_join_all;
use wakeline::time::{Duration, Instant, sleep, sleep_until, timeout};

use super::{dawdle, hibernate, moment};
use crate::stage::Stage;

pub(super) async fn timers(stage: &Stage, rng: &mut Rng) -> Result<()> {
    let tasks = (0..rng.usize(1..16)).map(|_| stage.spawn(wait_somehow(rng.fork())));
    try_join_all(tasks).await?;
    Ok(())
}

async fn wait_somehow(mut rng: Rng) {
    let (start, delay) = (Instant::now(), moment(&mut rng));
    match rng.u8(..4) {
        0 => sleep(delay).await,
        1 => assert!(timeout(delay, hibernate()).await.is_err()),
        2 => wakeline::select! {
            () = sleep(delay) => {}
            () = sleep_until(start + delay) => {}
        },
        _ => {
            let mut moved = pin!(sleep(Duration::from_secs(3_600)));
            wakeline::select! {
                biased;
                () = &mut moved => unreachable!("a timer fired an hour early"),
                () = dawdle(&mut rng) => {}
            }
            moved.as_mut().reset(start + delay);
            moved.await;
        }
    }
    assert!(start.elapsed() >= delay, "a timer fired early");
}
