//! Counts of durations, in fixed buckets.

use std::time::Duration;

/// The longest duration of each bucket but the last, in microseconds.
const BOUNDS: [u64; 12] = [
    1, 3, 10, 30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000, 1_000_000,
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    pub counts: [u64; BOUNDS.len() + 1],
    pub sum: Duration,
}

impl Histogram {
    pub(super) fn record(&mut self, duration: Duration) {
        let bucket = BOUNDS.partition_point(|&bound| Duration::from_micros(bound) < duration);
        self.counts[bucket] += 1;
        self.sum = self.sum.saturating_add(duration);
    }

    pub fn merge(&mut self, other: &Self) {
        for (ours, theirs) in self.counts.iter_mut().zip(other.counts) {
            *ours = ours.saturating_add(theirs);
        }
        self.sum = self.sum.saturating_add(other.sum);
    }

    /// Each bucket's longest duration, which the last lacks, and its own count.
    pub fn buckets(&self) -> impl Iterator<Item = (Option<Duration>, u64)> {
        let bounds = BOUNDS.into_iter().map(Duration::from_micros).map(Some);
        bounds.chain([None]).zip(self.counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_includes_its_bound() {
        let mut histogram = Histogram::default();
        let nanos = [0, 1_000, 1_001, 1_000_000_000, 1_000_000_001];
        nanos
            .into_iter()
            .for_each(|nanos| histogram.record(Duration::from_nanos(nanos)));
        let filled = histogram.buckets().filter(|&(_, count)| count > 0);
        let filled = filled.map(|(bound, count)| (bound.map(|it| it.as_micros()), count));
        let expected = [(Some(1), 2), (Some(3), 1), (Some(1_000_000), 1), (None, 1)];
        assert_eq!(Vec::from_iter(filled), expected);
        assert_eq!(histogram.sum, Duration::from_nanos(nanos.iter().sum()));
    }
}
