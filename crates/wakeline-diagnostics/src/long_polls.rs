//! Noticing a poll that holds its thread for too long.

use std::time::Duration;

use wakeline_core::Polling;

/// The polls that were under way at the last look, and for how long each has been seen.
///
/// A poll is known by its task and serial number, so the threads may come and go.
#[derive(Default)]
pub(crate) struct LongPolls(Vec<(Polling, Duration)>);

impl LongPolls {
    /// Takes the polls that are under way, `passed` after the last look. Returns those that have
    /// reached `threshold` since.
    pub(crate) fn update(
        &mut self,
        polls: Vec<Polling>,
        passed: Duration,
        threshold: Duration,
    ) -> Vec<Polling> {
        let mut reached = Vec::new();
        let age = |poll| {
            let Some(&(_, before)) = self.0.iter().find(|(seen, _)| *seen == poll) else {
                return (poll, Duration::ZERO);
            };
            if (before.is_zero() || before < threshold) && before + passed >= threshold {
                reached.push(poll);
            }
            (poll, before + passed)
        };
        self.0 = polls.into_iter().map(age).collect();
        reached
    }
}
