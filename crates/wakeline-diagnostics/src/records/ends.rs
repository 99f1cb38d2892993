//! Tasks that keep receiving from a channel which has closed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use wakeline_core::TaskId;
use wakeline_core::util::lock;

use super::Recording;
use super::calls::{PollId, current_poll};

/// A poll counts if it meets the end of a channel this often. Its budget allows 128.
const ENDS_IN_A_POLL: u32 = 32;
/// A task spins once this many of its polls in a row have counted, over at least `SHORTEST_SPIN`.
const POLLS: u32 = 256;
const SHORTEST_SPIN: Duration = Duration::from_millis(500);
/// A task whose polls have not counted for this long has stopped.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

struct Run {
    start: Instant,
    latest: Instant,
    first_poll: u32,
    polls: u32,
}

static RUNS: Mutex<BTreeMap<TaskId, Run>> = Mutex::new(BTreeMap::new());

/// Says that an await of the current task has found its channel closed and empty.
#[inline]
pub fn note_end_of_channel() {
    if Recording::is_on() {
        count_end();
    }
}

#[cold]
fn count_end() {
    thread_local!(static ENDS: Cell<Option<(PollId, u32)>> = const { Cell::new(None) });
    let Some(poll) = current_poll() else { return };
    let earlier = ENDS.get().filter(|(seen, _)| *seen == poll);
    let ends = earlier.map_or(1, |(_, ends)| ends.saturating_add(1));
    ENDS.set(Some((poll, ends)));
    if ends != ENDS_IN_A_POLL {
        return;
    }
    let (task, number) = poll;
    let now = Instant::now();
    let mut runs = lock(&RUNS);
    match runs.get_mut(&task) {
        Some(run) if number.wrapping_sub(run.first_poll) == run.polls => {
            run.latest = now;
            run.polls = run.polls.wrapping_add(1);
        }
        _ => {
            runs.retain(|_, run| now - run.latest < LONGEST_PAUSE);
            let run = Run {
                start: now,
                latest: now,
                first_poll: number,
                polls: 1,
            };
            runs.insert(task, run);
        }
    }
}

/// The tasks of the process that spin so now.
pub(crate) fn spinners() -> Vec<TaskId> {
    let mut runs = lock(&RUNS);
    runs.retain(|_, run| run.latest.elapsed() < LONGEST_PAUSE);
    let spins = |run: &Run| run.polls >= POLLS && run.latest - run.start >= SHORTEST_SPIN;
    let spinning = runs.iter().filter(|(_, run)| spins(run));
    spinning.map(|(&task, _)| task).collect()
}
