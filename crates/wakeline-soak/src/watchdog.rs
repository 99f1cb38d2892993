//! Ends the run, with a dump, when something fails or nothing happens.

use std::fmt::Display;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{panic, process, thread};

use wakeline::runtime::Handle;

use crate::round::Round;

/// Long enough for a machine that is busy with other work.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

static PROGRESS: AtomicU64 = AtomicU64::new(0);
static WATCHED: Mutex<Option<(Round, Option<Handle>)>> = Mutex::new(None);

pub(crate) fn start() {
    // The runtime contains panics, so without this a failed assertion could pass unseen. The
    // scenarios' own panics use `resume_unwind`, which skips the hook.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        fail("something panicked");
    }));
    thread::spawn(|| {
        loop {
            let before = progress();
            thread::sleep(PATIENCE);
            if progress() == before {
                fail(format_args!("no scenario has finished for {PATIENCE:?}"));
            }
        }
    });
}

/// Sets what a failure names and dumps.
pub(crate) fn watch(round: Round, runtime: Option<Handle>) {
    let previous = WATCHED.lock().unwrap().replace((round, runtime));
    drop(previous);
}

pub(crate) fn note_progress() {
    PROGRESS.fetch_add(1, Relaxed);
}

pub(crate) fn progress() -> u64 {
    PROGRESS.load(Relaxed)
}

pub(crate) fn fail(reason: impl Display) -> ! {
    eprintln!("soak failed: {reason}");
    // A dump needs the runtime's locks, which the fault may have left held.
    thread::spawn(|| {
        thread::sleep(Duration::from_secs(5));
        process::exit(1);
    });
    let watched = WATCHED.lock().unwrap().clone();
    if let Some((round, runtime)) = watched {
        eprintln!("in {round}");
        if let Some(runtime) = runtime {
            eprintln!("{}", runtime.dump());
        }
    }
    process::exit(1);
}
