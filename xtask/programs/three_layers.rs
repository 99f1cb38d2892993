//! The executor, the timer and the combinators, without the facade.

use std::time::{Duration, Instant};

use wakeline_combinators::JoinAll;
use wakeline_executor::{Executor, block_on};
use wakeline_timer::TimerFuture;

fn main() {
    let start = Instant::now();
    let (executor, spawner) = Executor::new();
    let naps = spawner.spawn(JoinAll::new([30, 10, 20].map(|millis| async move {
        TimerFuture::new(Duration::from_millis(millis)).await;
        millis
    })));
    drop(spawner);
    executor.run();
    assert_eq!(block_on(naps).unwrap(), [30, 10, 20]);
    assert!(start.elapsed() >= Duration::from_millis(30));
    println!("three layers: ok");
}
