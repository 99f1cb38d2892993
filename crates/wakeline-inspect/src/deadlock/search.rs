//! Watching cycles over time.

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use wakeline_executor::{Handle, Monitored, Warning};

use super::cycle::{Cycle, Verdict};
use super::waits::{self, Tasks};

/// A cycle is traced at most this often, however short the threshold is.
const SHORTEST_RETRY: Duration = Duration::from_millis(100);

/// A search for probable deadlocks that its owner runs now and then.
///
/// With no [`Detector`](crate::Detector) in the process, holders are known only for mutexes. It
/// then finds the cycles through mutexes and join handles.
pub struct DeadlockSearch {
    threshold: Duration,
    suspects: HashMap<u64, Suspect>,
}

struct Suspect {
    /// When it was first seen, or last examined.
    since: Instant,
    /// The last look missed it. A task that is being polled has no labels for a moment.
    was_missed: bool,
    state: State,
}

enum State {
    /// It is examined once it has stood for this long.
    Standing(Duration),
    Examining,
    /// With its tasks' polls at the time.
    Dismissed(u32),
    Confirmed(Warning),
}

impl DeadlockSearch {
    /// A search that reports a cycle once it has seen it stand for `threshold`.
    pub fn new(threshold: Duration) -> Self {
        Self {
            threshold,
            suspects: HashMap::new(),
        }
    }

    /// The probable deadlocks that stand now. To check a new one it blocks, as [`dump`] does.
    ///
    /// [`dump`]: crate::dump
    pub fn run(&mut self, executor: &Handle) -> Vec<Warning> {
        for cycle in self.due(&|visit| executor.for_each_task(visit)) {
            let polls = cycle.polls();
            self.settle(cycle.key, polls, &cycle.examine(executor.now()));
        }
        let standing = self.suspects.values().filter(|it| !it.was_missed);
        let confirmed = standing.filter_map(|suspect| match &suspect.state {
            State::Confirmed(warning) => Some(warning.clone()),
            _ => None,
        });
        let mut warnings: Vec<_> = confirmed.collect();
        warnings.sort_by_key(|warning| warning.tasks().iter().map(|task| task.id).min());
        warnings
    }

    /// Looks for cycles, and returns those that the caller has to examine and [`Self::settle`].
    pub(super) fn due(&mut self, tasks: Tasks<'_>) -> Vec<Cycle> {
        let (mut before, mut due) = (std::mem::take(&mut self.suspects), Vec::new());
        for cycle in waits::cycles(tasks) {
            let mut suspect = before.remove(&cycle.key).unwrap_or_else(|| Suspect {
                since: Instant::now(),
                was_missed: false,
                state: State::Standing(self.threshold),
            });
            suspect.was_missed = false;
            if matches!(suspect.state, State::Dismissed(polls) if polls != cycle.polls()) {
                (suspect.since, suspect.state) = (Instant::now(), self.retry());
            }
            let key = cycle.key;
            if matches!(suspect.state, State::Standing(time) if suspect.since.elapsed() >= time) {
                suspect.state = State::Examining;
                due.push(cycle);
            }
            self.suspects.insert(key, suspect);
        }
        before.retain(|_, suspect| !std::mem::replace(&mut suspect.was_missed, true));
        self.suspects.extend(before);
        due
    }

    /// `polls` is the cycle's count from before it was examined.
    pub(super) fn settle(&mut self, key: u64, polls: u32, verdict: &Verdict) {
        let state = match verdict {
            Verdict::Deadlock(warning, _) => State::Confirmed(warning.clone()),
            Verdict::Dismissed => State::Dismissed(polls),
            Verdict::Unknown => self.retry(),
        };
        if let Some(suspect) = self.suspects.get_mut(&key) {
            (suspect.since, suspect.state) = (Instant::now(), state);
        }
    }

    fn retry(&self) -> State {
        State::Standing(self.threshold.max(SHORTEST_RETRY))
    }

    /// Whether time alone could bring a report.
    pub(crate) fn is_waiting(&self) -> bool {
        let is_open = |it: &Suspect| matches!(it.state, State::Standing(_) | State::Examining);
        self.suspects.values().any(is_open)
    }
}

impl fmt::Debug for DeadlockSearch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeadlockSearch")
            .field("threshold", &self.threshold)
            .finish_non_exhaustive()
    }
}
