//! Finding tasks that wait on each other.
//!
//! 1. `waits` builds a graph of who waits for whom, from labels and records. That polls nothing.
//! 2. `graph` finds the cycles in it that no release from outside can break.
//! 3. [`Deadlocks`] reports a certain cycle when it sees it again, and keeps the others until they
//!    have stood unchanged for the threshold.
//! 4. `cycle` traces their tasks, to weigh the evidence and to get the lines.

mod cycle;
mod graph;
mod waits;

use std::collections::HashMap;
use std::mem;
use std::time::{Duration, Instant};

use self::cycle::Cycle;
use crate::watch::Look;
use crate::{Warning, WarningKind};

/// A cycle is traced at most this often, however short the threshold is.
const SHORTEST_RETRY: Duration = Duration::from_millis(100);

/// The cycles that stood at the last search.
#[derive(Default)]
pub(crate) struct Deadlocks(HashMap<u64, Suspect>);

struct Suspect {
    /// When it was first seen or last examined, and how long after that it is examined.
    due: Option<(Instant, Duration)>,
    /// Its tasks' polls at the last search.
    polls: u32,
    was_certain: bool,
    /// The last search missed it. A task that is being polled has no labels for a moment.
    was_missed: bool,
    warning: Option<Warning>,
}

impl Deadlocks {
    pub(crate) fn search(&mut self, look: &Look<'_>) {
        let mut before = mem::take(&mut self.0);
        for cycle in waits::cycles(look.executor) {
            let mut suspect = before.remove(&cycle.key).unwrap_or_else(|| Suspect {
                due: look
                    .inspector
                    .map(|_| (Instant::now(), look.settings.deadlock)),
                polls: cycle.polls(),
                was_certain: false,
                was_missed: false,
                warning: None,
            });
            suspect.update(&cycle, look);
            self.0.insert(cycle.key, suspect);
        }
        before.retain(|_, suspect| !mem::replace(&mut suspect.was_missed, true));
        self.0.extend(before);
    }

    /// Whether time alone could change what is known.
    pub(crate) fn is_waiting(&self) -> bool {
        let is_open = |it: &Suspect| {
            it.due.is_some() || it.was_missed || it.was_certain && it.warning.is_none()
        };
        self.0.values().any(is_open)
    }

    pub(crate) fn standing(&self) -> impl Iterator<Item = &Warning> {
        self.0
            .values()
            .filter_map(|suspect| suspect.warning.as_ref())
    }
}

impl Suspect {
    fn update(&mut self, cycle: &Cycle, look: &Look<'_>) {
        self.was_missed = false;
        let kind = self.warning.as_ref().map(Warning::kind);
        if matches!(
            kind,
            Some(WarningKind::Cycle | WarningKind::ProbableDeadlock)
        ) {
            return;
        }
        // In this order. The tasks were read one after another, and those that have not moved
        // between two searches were all blocked at one moment.
        let is_certain = cycle.is_certain();
        let polls = cycle.polls();
        let has_moved = mem::replace(&mut self.polls, polls) != polls;
        let was_certain = mem::replace(&mut self.was_certain, is_certain);
        if is_certain {
            if was_certain && !has_moved {
                self.settle(Some(cycle.report(look.executor, look.inspector)), look);
            }
            return;
        }
        let Some(inspector) = look.inspector else {
            return;
        };
        let retry = || Some((Instant::now(), look.settings.deadlock.max(SHORTEST_RETRY)));
        match self.due {
            None if has_moved => self.due = retry(),
            Some((since, delay)) if since.elapsed() >= delay => {
                match cycle.examine(look.executor, inspector) {
                    Ok(warning) => self.settle(warning, look),
                    Err(cycle::Untraced) => self.due = retry(),
                }
            }
            _ => {}
        }
    }

    fn settle(&mut self, warning: Option<Warning>, look: &Look<'_>) {
        warning.iter().for_each(|warning| look.tell(warning));
        self.warning = warning;
        self.due = None;
    }
}
