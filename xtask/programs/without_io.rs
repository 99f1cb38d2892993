//! Timers, and wakes from other threads, on a drop-in that was built with no I/O.

use std::time::{Duration, Instant};
use std::{process, thread};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Builder;
use tokio::{task, time};

fn main() {
    thread::spawn(|| {
        thread::sleep(Duration::from_secs(60));
        eprintln!("a wake was lost");
        process::exit(1);
    });
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = builder.enable_all().build().unwrap();
        runtime.block_on(runtime.spawn(work())).unwrap();
    }
}

async fn work() {
    let (start, nap) = (Instant::now(), Duration::from_millis(5));
    time::sleep(nap).await;
    assert!(start.elapsed() >= nap);

    // Each wake ends a wait that has an hour's timeout, or none.
    for round in 0..1000 {
        let job = task::spawn_blocking(move || round);
        let job = time::timeout(Duration::from_secs(3600), job);
        assert_eq!(job.await.unwrap().unwrap(), round);
        assert_eq!(task::spawn_blocking(move || round).await.unwrap(), round);
    }

    let (mut near, mut far) = tokio::io::duplex(1);
    let (written, read) = tokio::join!(near.write_u32(7), far.read_u32());
    assert_eq!(written.and(read).unwrap(), 7);
}
