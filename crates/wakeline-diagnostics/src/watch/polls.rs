//! Polls that hold their thread for too long: one alone, or many together.

use std::collections::VecDeque;
use std::mem;
use std::time::{Duration, Instant};

use wakeline_core::Polling;

use super::Look;
use super::thread_state::ThreadState;
use crate::model::Finding;
use crate::{Sample, Stack, Warning};

/// A poll is *slow* from this fraction of the threshold on.
const SLOW_DIVISOR: u32 = 4;
/// Slow polls at one place are reported if they add up to this many thresholds within `WINDOW`.
const TOTAL_FACTOR: u32 = 2;
const WINDOW: Duration = Duration::from_secs(10);
/// A thread gives a sample only while it has a core, and a poll is warned of only once.
const SAMPLE_TRIES: u32 = 20;
/// Bounds the record of slow polls, however low the threshold is.
const MAX_SLOW: usize = 256;

#[derive(Default)]
pub(super) struct Polls {
    /// A poll is known by its task and serial number, so the threads may come and go.
    under_way: Vec<Seen>,
    slow: VecDeque<Slow>,
    /// The warnings of slow polls, which stand for one window.
    totals: Vec<(Instant, Warning)>,
}

struct Seen {
    poll: Polling,
    first_seen: Instant,
    /// For how long it has been seen to block or compute.
    age: Duration,
    thread: Option<ThreadState>,
    looks: u32,
    sample: Option<Sample>,
    warning: Option<Warning>,
}

/// A slow poll that ended before the threshold.
struct Slow {
    poll: Polling,
    end: Instant,
    length: Duration,
    sample: Option<Sample>,
    stack: Option<Stack>,
}

impl Polls {
    pub(super) fn update(&mut self, look: &Look<'_>) {
        let mut before = mem::take(&mut self.under_way);
        for &poll in &look.polls {
            let index = before.iter().position(|seen| seen.poll == poll);
            let mut seen = index.map(|index| before.swap_remove(index));
            seen.iter_mut().for_each(|seen| seen.advance(look));
            self.under_way.push(seen.unwrap_or(Seen {
                poll,
                first_seen: Instant::now(),
                age: Duration::ZERO,
                thread: None,
                looks: 1,
                sample: None,
                warning: None,
            }));
        }
        self.slow.retain(|slow| slow.end.elapsed() < WINDOW);
        self.totals.retain(|(since, _)| since.elapsed() < WINDOW);
        for ended in before {
            // On average it ran for half a tick before its first look, and after its last.
            let length = ended.age + ended.age / (ended.looks - 1).max(1);
            if ended.warning.is_none() && !length.is_zero() && length >= slow_from(look) {
                self.add_slow(ended.poll, length, ended.sample, look);
            }
        }
    }

    fn add_slow(
        &mut self,
        poll: Polling,
        length: Duration,
        sample: Option<Sample>,
        look: &Look<'_>,
    ) {
        if self.slow.len() == MAX_SLOW {
            self.slow.pop_front();
        }
        self.slow.push_back(Slow {
            poll,
            end: Instant::now(),
            length,
            sample,
            stack: None,
        });
        // Symbols are looked up only once there may be something to say.
        let limit = look.settings.long_poll.saturating_mul(TOTAL_FACTOR);
        let latest = &self.slow[self.slow.len() - 1];
        let candidates = self.slow.iter().filter(|slow| slow.may_be_like(latest));
        if candidates.map(|slow| slow.length).sum::<Duration>() < limit {
            return;
        }
        for slow in &mut self.slow {
            if let Some((sample, inspector)) = slow.sample.take().zip(look.inspector) {
                slow.stack = Some(inspector.resolve(&sample));
            }
        }
        let latest = &self.slow[self.slow.len() - 1];
        let like = Vec::from_iter(self.slow.iter().map(|slow| slow.is_like(latest)));
        let lengths = self
            .slow
            .iter()
            .zip(&like)
            .filter(|it| *it.1)
            .map(|it| it.0.length);
        let finding = Finding::SlowPolls {
            polls: lengths.clone().count(),
            total: lengths.clone().sum(),
            window: WINDOW,
        };
        if lengths.sum::<Duration>() < limit {
            return;
        }
        let mut task = look.describe(poll);
        task.stack = latest.stack.clone();
        let warning = Warning::new(finding, vec![task]);
        look.tell(&warning);
        self.totals
            .retain(|(_, earlier)| earlier.cause() != warning.cause());
        self.totals.push((Instant::now(), warning));
        let mut like = like.into_iter();
        self.slow.retain(|_| like.next() == Some(false));
    }

    /// Whether a warning has yet to expire.
    pub(super) fn is_waiting(&self) -> bool {
        !self.totals.is_empty()
    }

    /// When each poll that has outlasted a tick was first seen.
    pub(super) fn starts(&self) -> Vec<(Polling, Instant)> {
        let timed = self.under_way.iter().filter(|seen| seen.looks > 1);
        timed.map(|seen| (seen.poll, seen.first_seen)).collect()
    }

    pub(super) fn standing(&self) -> impl Iterator<Item = &Warning> {
        let long = self
            .under_way
            .iter()
            .filter_map(|seen| seen.warning.as_ref());
        long.chain(self.totals.iter().map(|(_, warning)| warning))
    }
}

fn slow_from(look: &Look<'_>) -> Duration {
    look.settings.long_poll / SLOW_DIVISOR
}

impl Seen {
    fn advance(&mut self, look: &Look<'_>) {
        let thread = ThreadState::of(self.poll.thread);
        self.looks = self.looks.saturating_add(1);
        self.age += match (thread, mem::replace(&mut self.thread, thread)) {
            (None, _) => look.passed,
            // Nearly all polls end before their second look, so the first reads no thread's state.
            // The time between those two is taken to have been like the next tick.
            (Some(_), None) => Duration::ZERO,
            (Some(now), Some(before)) if self.looks == 3 => 2 * now.share_of(look.passed, before),
            (Some(now), Some(before)) => now.share_of(look.passed, before),
        };
        if self.warning.is_some() || self.age.is_zero() {
            return;
        }
        let threshold = look.settings.long_poll;
        if self.age >= threshold {
            let is_under_way = |_: &u32| look.executor.polls_in_progress().contains(&self.poll);
            let mut tries = (0..SAMPLE_TRIES).take_while(is_under_way);
            let sample = tries.find_map(|_| self.take_sample(look));
            let sample = sample.or(self.sample.take());
            look.executor.monitor().set_accused(Some(self.poll.id));
            let mut task = look.describe(self.poll);
            task.stack = sample
                .zip(look.inspector)
                .map(|(it, inspector)| inspector.resolve(&it));
            let warning = Warning::new(Finding::LongPoll { threshold }, vec![task]);
            look.tell(self.warning.insert(warning));
            look.executor.monitor().set_accused(None);
        } else if self.sample.is_none() && self.age + look.passed >= slow_from(look) {
            self.sample = self.take_sample(look);
        }
    }

    fn take_sample(&self, look: &Look<'_>) -> Option<Sample> {
        let sample = look.inspector?.sample(self.poll.thread)?;
        look.executor
            .polls_in_progress()
            .contains(&self.poll)
            .then_some(sample)
    }
}

impl Slow {
    /// As far as can be told with no symbols.
    fn may_be_like(&self, other: &Self) -> bool {
        let is_sampled = |slow: &Self| slow.sample.is_some() || slow.stack.is_some();
        self.poll.location == other.poll.location && is_sampled(self) == is_sampled(other)
    }

    /// A poll that computes is caught at another line each time, so the frames inside its innermost
    /// `async` body don't count.
    fn is_like(&self, other: &Self) -> bool {
        let place = |slow: &Self| {
            let frames = Vec::from_iter(slow.stack.iter().flat_map(Stack::own_frames).cloned());
            let body = frames.iter().position(|frame| frame.is_body);
            frames[body.unwrap_or(0)..].to_vec()
        };
        self.may_be_like(other) && place(self) == place(other)
    }
}
