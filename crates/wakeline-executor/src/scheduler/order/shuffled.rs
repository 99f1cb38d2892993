//! The policy of a seeded executor: any ready task may be next, and real time has no say.

use wakeline_core::{Runnable, random};

use super::Policy;
use super::lanes::{Lane, Lanes};

pub(super) struct Shuffled;

impl<S> Policy<S> for Shuffled {
    fn push(&mut self, lanes: &mut Lanes<S>, task: Runnable<S>) {
        lanes.push(Lane::Normal, task);
    }

    /// Draws a number only when there is a choice. How often a shorter queue is looked at depends
    /// on when the watchdog ticks, and that must not change what a seed does.
    fn pop(&mut self, lanes: &mut Lanes<S>) -> Option<Runnable<S>> {
        let ready = u32::try_from(lanes.len()).unwrap_or(u32::MAX);
        let index = if ready > 1 { random::below(ready) } else { 0 };
        lanes.swap_remove(index as usize)
    }
}
