//! One adapter a runtime.
//!
//! Each adapter compiles the files of `workloads/` as its own submodules, and they reach it as
//! `super`. A trait would have to choose between `Send` and thread-bound futures, and its wrappers
//! would add to the sizes and times that are being measured.

#![allow(clippy::duplicate_mod)]
#![allow(clippy::unit_arg, reason = "smol's tasks give a bare `()` to `output`")]

#[cfg(feature = "all-peers")]
mod compio;
#[cfg(feature = "all-peers")]
mod monoio;
mod smol;
mod tokio;
mod wakeline;

use std::fmt;
use std::future::poll_fn;
use std::task::Poll;

use clap::ValueEnum;

use crate::sample::Setup;

/// Runs on a runtime of its own, panics if the result is wrong, and returns the cost.
pub(crate) type Workload = fn(Setup) -> f64;
/// The workloads of one file, by name.
type Group = &'static [(&'static str, Workload)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Contender {
    Wakeline,
    Tokio,
    Smol,
    #[cfg(feature = "all-peers")]
    Compio,
    #[cfg(feature = "all-peers")]
    Monoio,
}

impl Contender {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    pub(crate) fn workload(self, name: &str, threads: u8) -> Option<Workload> {
        let groups = match (self, threads) {
            (Self::Wakeline, _) => wakeline::GROUPS,
            (Self::Tokio, _) => tokio::GROUPS,
            (Self::Smol, _) => smol::GROUPS,
            #[cfg(feature = "all-peers")]
            (Self::Compio, 1) => compio::GROUPS,
            #[cfg(feature = "all-peers")]
            (Self::Monoio, 1) => monoio::GROUPS,
            #[cfg(feature = "all-peers")]
            (Self::Compio | Self::Monoio, _) => &[],
        };
        let mut workloads = groups.iter().copied().flatten();
        workloads.find_map(|&(known, workload)| (known == name).then_some(workload))
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Lets other tasks run, by waking itself.
///
/// Workloads that measure something else use this, because tokio's `yield_now` makes a system call
/// when no other task is ready.
fn requeue() -> impl Future<Output = ()> {
    let mut is_requeued = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut is_requeued, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

/// Awaits the tasks in order and adds up their outputs.
macro_rules! sum_of {
    ($tasks:expr) => {{
        let mut sum = 0_usize;
        for task in $tasks {
            sum += super::output(task.await);
        }
        sum
    }};
}
use sum_of;

/// The warmed-up result of a future, whose passes are all spawned on the same new runtime.
macro_rules! measure {
    ($setup:expr, $pass:expr) => {{
        let runtime = super::Runtime::new($setup);
        crate::meter::warmed(|| runtime.run($pass))
    }};
}
use measure;

/// The sum of `0..count`.
fn triangle(count: usize) -> usize {
    count * (count - 1) / 2
}
