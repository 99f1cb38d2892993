//! The program that the tests look into. It obeys each line of its input, and answers `ok`.

use std::sync::{Arc, Barrier};
use std::time::Duration;
use std::{io, thread};

use wakeline::runtime::{Builder, Handle, Runtime};
use wakeline::sync::Mutex;
use wakeline::task;
use wakeline::time::sleep;

const WORKERS: usize = 2;
const FOR_GOOD: Duration = Duration::from_secs(3600);

fn runtime(name: &str) -> io::Result<Runtime> {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(WORKERS).name(name).build()
}

#[track_caller]
fn spawn(name: &str, future: impl Future<Output = ()> + Send + 'static) {
    task::Builder::new().name(name).spawn(future);
}

fn main() -> io::Result<()> {
    let mut runtimes = vec![runtime("main")?];
    println!("ok");
    for line in io::stdin().lines() {
        let line = line?;
        match line.split_once(' ').unwrap_or((&line, "")) {
            ("runtime", name) => runtimes.push(runtime(name)?),
            ("shutdown", _) => drop(runtimes.pop()),
            (command, argument) => {
                let _current = runtimes.last().expect("a runtime is left").enter();
                obey(command, argument);
            }
        }
        println!("ok");
    }
    std::process::exit(0)
}

fn obey(command: &str, argument: &str) {
    match command {
        "sleeper" => spawn(argument, async { sleep(FOR_GOOD).await }),
        "sleepers" => (0..argument.parse().expect("a count")).for_each(|index: u32| {
            spawn(&format!("sleeper-{index}"), async { sleep(FOR_GOOD).await })
        }),
        "ticker" => spawn(argument, tick()),
        "strand" => spawn(argument, std::future::pending()),
        "contend" => {
            let lock = Arc::new(Mutex::new(()));
            let guard = lock.clone().try_lock_owned().expect("it is new");
            spawn("holder", async move {
                sleep(FOR_GOOD).await;
                drop(guard);
            });
            spawn("first waiter", wait_for(lock.clone()));
            spawn("second waiter", wait_for(lock))
        }
        "block" => {
            let all_blocked = Arc::new(Barrier::new(WORKERS + 1));
            for _ in 0..WORKERS {
                let all_blocked = all_blocked.clone();
                spawn("blocker", async move {
                    all_blocked.wait();
                    thread::sleep(FOR_GOOD);
                });
            }
            all_blocked.wait();
        }
        // Returns once a worker has run a task.
        "ping" => (Handle::current().block_on(wakeline::spawn(async {}))).expect("it ran"),
        _ => panic!("no such command: {command}"),
    }
}

/// Each poll takes over 3 ms.
async fn tick() {
    loop {
        thread::sleep(Duration::from_micros(3100));
        sleep(Duration::from_millis(10)).await;
    }
}

async fn wait_for(lock: Arc<Mutex<()>>) {
    drop(lock.lock().await);
}
