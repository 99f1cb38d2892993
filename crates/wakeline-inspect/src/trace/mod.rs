//! Taking await traces: asking tasks for a traced poll, and turning its stacks into frames.

mod recorder;
mod session;

use std::time::{Duration, Instant};

use wakeline_core::Task;
use wakeline_diagnostics::{Monitored, Trace, Traces};

use self::session::Polls;
pub(crate) use self::session::Session;
use crate::symbols::Reader;

/// The program's own tasks queue behind at most this many traced polls, each of which walks its
/// stack for some tens of microseconds.
const BATCH: usize = 16;

/// Once a batch is late, the tasks that are left are not asked, and count as late too.
pub(crate) fn in_batches(executor: &dyn Monitored, tasks: &[Task], patience: Duration) -> Traces {
    let mut symbols = Reader::new();
    let mut traces = Traces::new();
    let mut is_late = !executor.is_driven();
    for batch in tasks.chunks(BATCH) {
        if is_late {
            traces.extend(batch.iter().map(|task| (task.id(), None)));
            continue;
        }
        let polls = Session::begin(batch).finish(patience);
        // One task may be a local set's, which nobody polls.
        is_late = polls.len() > 1 && polls.values().all(Option::is_none);
        traces.extend(resolve(polls, executor.now(), &mut symbols));
    }
    traces
}

pub(crate) fn resolve(polls: Polls, now: Instant, symbols: &mut Reader) -> Traces {
    let mut trace = |found: Vec<recorder::Found>| {
        let leaves = found.into_iter().map(|(mut leaf, addresses)| {
            (leaf.place, leaf.frames) = symbols.chain(addresses);
            leaf
        });
        let leaves = leaves.collect();
        Trace { now, leaves }
    };
    let polls = polls.into_iter();
    polls
        .map(|(task, found)| (task, found.map(&mut trace)))
        .collect()
}
