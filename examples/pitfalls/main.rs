//! Makes async Rust's classic mistakes on purpose, shows what the runtime says of each, and then
//! runs the corrected version.

use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::task::{Poll, Waker};
use std::time::Duration;

use wakeline::runtime::{Builder, Handle, Warning};
use wakeline::sync::{Mutex, mpsc, oneshot};
use wakeline::task::{self, JoinHandle, yield_now};
use wakeline::time::sleep;

#[derive(Clone, Copy, PartialEq)]
enum Version {
    Wrong,
    Right,
}

use Version::{Right, Wrong};

fn main() -> io::Result<()> {
    show("1. A blocking sleep", blocking_sleep)?;
    show("2. A lost waker", lost_waker)?;
    show("3. A lock cycle", lock_cycle)?;
    never_awaited();
    order_dependence()?;
    show("6. A futurelock", futurelock)?;
    show("7. Two actors with full channels", full_channels)?;
    unanswered_request()
}

async fn blocking_sleep(version: Version) {
    let nap = Duration::from_millis(500);
    let napper = named("napper", async move {
        match version {
            Wrong => std::thread::sleep(nap),
            Right => sleep(nap).await,
        }
    });
    napper.await.expect("it does not panic");
}

async fn lost_waker(version: Version) {
    let shared = Arc::new((AtomicBool::new(false), OnceLock::<Waker>::new()));
    let watched = shared.clone();
    let waiter = named(
        "waiter",
        poll_fn(move |cx| {
            let (raised, waker) = &*watched;
            if version == Right {
                // This future is only ever polled by one task, so its first waker will do.
                waker.get_or_init(|| cx.waker().clone());
            }
            if raised.load(SeqCst) {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        }),
    );
    yield_now().await;
    shared.0.store(true, SeqCst);
    shared.1.get().into_iter().for_each(Waker::wake_by_ref);
    waiter.await.expect("it does not panic");
}

async fn lock_cycle(version: Version) {
    let accounts = Arc::new([Mutex::new(100), Mutex::new(100)]);
    let transfer = |from: usize, to: usize| {
        let accounts = accounts.clone();
        async move {
            let (first, second, amount) = match version {
                Right if to < from => (to, from, -10),
                _ => (from, to, 10),
            };
            let mut first = accounts[first].lock().await;
            yield_now().await;
            let mut second = accounts[second].lock().await;
            *first -= amount;
            *second += amount;
        }
    };
    let there = named("pay", transfer(0, 1));
    let back = named("refund", transfer(1, 0));
    wakeline::try_join!(there, back).expect("they do not panic");
}

/// Runs both versions, each until it finishes or the runtime warns of it.
fn show<F: Future>(title: &str, mistake: impl Fn(Version) -> F) -> io::Result<()> {
    println!("\n{title}\n");
    for (version, label) in [(Wrong, "As written"), (Right, "Corrected")] {
        match first_warning(mistake(version))? {
            Some(warning) => println!("{label}, the runtime says:\n{warning}\n"),
            None => println!("{label}, it finishes with no warning."),
        }
    }
    Ok(())
}

fn first_warning(program: impl Future) -> io::Result<Option<Warning>> {
    let (sender, mut warnings) = mpsc::unbounded_channel();
    let runtime = Builder::new_current_thread()
        .deadlock_threshold(Duration::from_millis(200))
        .on_warning(move |warning| drop(sender.send(warning.clone())))
        .build()?;
    Ok(runtime.block_on(async {
        wakeline::select! {
            biased;
            warning = warnings.recv() => warning,
            _ = program => None,
        }
    }))
}

#[track_caller]
fn named(name: &str, future: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
    task::Builder::new().name(name).spawn(future)
}

#[expect(
    unused_must_use,
    reason = "the mistake; the build fails if the compiler stops warning"
)]
fn never_awaited() {
    println!("\n4. A future that is never awaited\n");
    let saved = Cell::new(0);
    let save = async || saved.set(saved.get() + 1);

    save();
    println!(
        "As written, it saves {} times. The runtime never sees it, but the compiler says:",
        saved.get()
    );
    println!("warning: unused implementer of `Future` that must be used");
    println!("note: futures do nothing unless you `.await` or poll them\n");

    wakeline::block_on(save());
    println!("Corrected, it saves {} time.", saved.get());
}

/// Whether the server found its settings loaded.
async fn start_up(version: Version) -> bool {
    let loaded = Arc::new(AtomicBool::new(false));
    let flag = loaded.clone();
    let loader = wakeline::spawn(async move { flag.store(true, SeqCst) });
    if version == Right {
        loader.await.expect("it does not panic");
    }
    let server = wakeline::spawn(async move { loaded.load(SeqCst) });
    server.await.expect("it does not panic")
}

fn order_dependence() -> io::Result<()> {
    const SEEDS: u64 = 100;
    println!("\n5. A bug that depends on the order of tasks\n");
    println!(
        "With no seed, it passes: {}.",
        wakeline::block_on(start_up(Wrong))
    );
    for (version, label) in [(Wrong, "As written"), (Right, "Corrected")] {
        let passes = |seed| -> io::Result<bool> {
            let runtime = Builder::new_current_thread()
                .start_paused(true)
                .seed(seed)
                .build()?;
            Ok(runtime.block_on(start_up(version)))
        };
        let results = (0..SEEDS).map(passes).collect::<io::Result<Vec<_>>>()?;
        match (0..).zip(results).find(|&(_, passed)| !passed) {
            Some((seed, _)) => {
                println!(
                    "{label}, seed {seed} fails. Replayed, it passes: {}.",
                    passes(seed)?
                );
            }
            None => println!("{label}, all {SEEDS} seeds pass."),
        }
    }
    Ok(())
}

async fn futurelock(version: Version) {
    let impatient = named("impatient", async move {
        let mutex = Mutex::new(());
        let held = mutex.lock().await;
        let mut first_try = Box::pin(mutex.lock());
        wakeline::select! {
            _ = &mut first_try => {}
            () = sleep(Duration::from_millis(1)) => {}
        }
        if version == Right {
            drop(first_try);
        }
        // As written, this passes the mutex to `first_try`, which nobody polls any more.
        drop(held);
        let _second_try = mutex.lock().await;
    });
    impatient.await.expect("it does not panic");
}

async fn full_channels(version: Version) {
    const MESSAGES: usize = 4;
    let actor = |mut inbox: mpsc::Receiver<()>, peer: mpsc::Sender<()>| async move {
        let mut receive = pin!(async { while inbox.recv().await.is_some() {} });
        let send = async move {
            for _ in 0..MESSAGES {
                peer.send(()).await.expect("the peer listens");
            }
        };
        match version {
            Wrong => drop((send.await, receive.await)),
            Right => drop(wakeline::join!(send, &mut receive)),
        }
    };
    let ((to_left, left), (to_right, right)) = (mpsc::channel(1), mpsc::channel(1));
    let left = named("left", actor(left, to_right));
    let right = named("right", actor(right, to_left));
    wakeline::try_join!(left, right).expect("they do not panic");
}

/// No cycle and no lost waker, so no warning: only a dump tells where it waits.
fn unanswered_request() -> io::Result<()> {
    println!("\n8. A request that is never answered\n");
    Builder::new_current_thread().build()?.block_on(async {
        let (_forgotten, answer) = oneshot::channel::<u32>();
        named("asker", async {
            let _ = wakeline::inspect::label("the price", answer).await;
        });
        yield_now().await;
        println!("A dump says:\n{}", Handle::current().traced_dump().await);
    });
    Ok(())
}
