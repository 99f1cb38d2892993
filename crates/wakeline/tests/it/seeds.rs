use std::collections::HashSet;
use std::sync::Arc;

use wakeline::runtime::{Builder, for_each_seed};
use wakeline::sync::mpsc;
use wakeline::task::{spawn_blocking, yield_now};
use wakeline::time::sleep;
use wakeline::{future, select};
use wakeline_testkit::{panic_message, watchdog};

use crate::builder::Log;
use crate::dumps::named;
use crate::{HOUR, MILLI};

fn seeded(seed: u64) -> Builder {
    let mut builder = Builder::new_current_thread();
    builder.start_paused(true).seed(seed);
    builder
}

/// The steps of tasks that race through yields, timers due together and a `select!`.
pub(crate) fn events(seed: u64) -> Vec<String> {
    let log = Arc::new(Log::default());
    seeded(seed).observer(log.clone()).build().unwrap().block_on(async {
        let racer = |name| {
            named(name, async {
                for _ in 0..5 {
                    select! { () = async {} => yield_now().await, () = async {} => sleep(MILLI).await }
                }
            })
        };
        future::try_join_all(["a", "b", "c", "d"].map(racer)).await.unwrap();
    });
    log.0.lock().unwrap().clone()
}

#[test]
fn a_seed_repeats_its_order_and_other_seeds_explore_others() {
    assert!((0..20).all(|seed| events(seed) == events(seed)));
    assert_eq!((0..20).map(events).collect::<HashSet<_>>().len(), 20);
}

/// A slow poll makes the watchdog interrupt the worker, which then takes another path to its next task.
#[test]
fn a_seed_repeats_its_order_however_long_the_polls_take() {
    let order = |pauses: [u32; 2]| {
        seeded(7).build().unwrap().block_on(async {
            std::thread::sleep(pauses[0] * MILLI);
            yield_now().await;
            std::thread::sleep(pauses[1] * MILLI);
            sleep(HOUR).await;
            let (sender, receiver) = mpsc::unbounded_channel();
            for (number, sender) in std::iter::repeat_n(sender, 12).enumerate() {
                wakeline::spawn(async move { sender.send(number) });
            }
            futures::StreamExt::collect::<Vec<_>>(receiver).await
        })
    };
    assert_eq!(order([25, 0]), order([0, 0]));
    assert_eq!(order([0, 25]), order([0, 0]));
}

#[test]
fn seeds_reach_every_order_of_timers_that_are_due_together() {
    let order = |seed| {
        seeded(seed).build().unwrap().block_on(async {
            let (sender, mut receiver) = mpsc::unbounded_channel();
            for number in 0..3 {
                let sender = sender.clone();
                wakeline::spawn(async move {
                    (sleep(HOUR - number * MILLI).await, sender.send(number))
                });
            }
            sleep(MILLI).await;
            wakeline::time::advance(HOUR).await;
            [
                receiver.recv().await,
                receiver.recv().await,
                receiver.recv().await,
            ]
        })
    };
    assert_eq!((0..100).map(order).collect::<HashSet<_>>().len(), 6);
}

#[test]
fn a_stalled_seeded_runtime_fails_at_once_with_a_dump() {
    let message = watchdog(|| {
        panic_message(|| {
            seeded(1).build().unwrap().block_on(async {
                spawn_blocking(|| std::thread::sleep(MILLI)).await.unwrap();
                let (_sender, mut receiver) = mpsc::channel::<()>(1);
                named("starved", async move {
                    (sleep(HOUR).await, receiver.recv().await)
                })
                .await
            })
        })
    });
    assert!(
        message.starts_with("deadlock") && message.contains("\"starved\""),
        "{message}"
    );
    assert!(
        message.contains("2 polls: waiting on channel receive"),
        "{message}"
    );
}

#[test]
fn a_failing_seed_is_named() {
    let message =
        panic_message(|| for_each_seed(10, |seed| if seed == 7 { Err("no") } else { Ok(()) }));
    assert_eq!(
        message,
        "failed with seed 7; replay it with WAKELINE_SEED=7"
    );
}
