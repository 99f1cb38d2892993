//! Drives the `no_std` executor of `lib.rs` on an ordinary thread, with one of wakeline's timers.

use std::sync::Arc;
use std::task::Wake;
use std::thread::{self, Thread};

use tiny_executor::Executor;
use wakeline_core::{JoinError, yield_now};
use wakeline_timer::{Duration, sleep};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

async fn count(name: &str) -> u32 {
    for step in 1..=2 {
        println!("{name} {step}");
        yield_now().await;
    }
    sleep(Duration::from_millis(5)).await;
    21
}

fn main() -> Result<(), JoinError> {
    let executor = Executor::new(Arc::new(Unpark(thread::current())).into());
    let (ping, pong) = (executor.spawn(count("ping")), executor.spawn(count("pong")));
    let sum = executor.spawn(async { Ok(ping.await? + pong.await?) });
    println!("sum {}", executor.run(sum, thread::park)??);
    Ok(())
}
