//! Tasks that block or compute on a worker, and so make spare threads come and go.

use std::thread;
use std::time::Instant;

use anyhow::Result;
use fastrand::Rng;
use wakeline::task::{Builder, Priority, yield_now};

use super::moment;
use crate::stage::Stage;

pub(super) async fn slow_polls(stage: &Stage, rng: &mut Rng) -> Result<()> {
    let mut tasks = Vec::new();
    for number in 0..rng.usize(1..3) {
        let priority = [Priority::Normal, Priority::High, Priority::Low][rng.usize(..3)];
        let (mut own, token) = (rng.fork(), stage.token());
        let work = async move {
            let blocks = own.bool();
            // From the third on, the scheduler expects them to be slow.
            for _ in 0..own.usize(1..5) {
                let (time, start) = (moment(&mut own), Instant::now());
                if blocks {
                    thread::sleep(time);
                }
                while start.elapsed() < time {}
                yield_now().await;
            }
            (number, token)
        };
        let task = Builder::new().priority(priority).spawn(work);
        match rng.u8(..4) {
            0 => task.abort(),
            _ => tasks.push((number, task)),
        }
    }
    for (number, task) in tasks {
        assert_eq!(task.await?.0, number);
    }
    Ok(())
}
