//! Repeated samples, their median and their spread.

use anyhow::Result;

use crate::sample::Sample;

/// What a figure is counted in. Of a cost, less is always better.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unit {
    Nanoseconds,
    /// Nanoseconds a request, shown as requests a second.
    #[cfg(feature = "web")]
    RequestRate,
    Bytes,
    Factor,
    Ratio,
}

impl Unit {
    pub(crate) fn show(self, cost: f64) -> String {
        match self {
            Self::Nanoseconds if cost < 100.0 => format!("{cost:.1} ns"),
            Self::Nanoseconds if cost < 1e3 => format!("{cost:.0} ns"),
            Self::Nanoseconds if cost < 1e5 => format!("{:.2} µs", cost / 1e3),
            Self::Nanoseconds if cost < 1e6 => format!("{:.0} µs", cost / 1e3),
            Self::Nanoseconds if cost < 1e9 => format!("{:.2} ms", cost / 1e6),
            Self::Nanoseconds => format!("{:.1} s", cost / 1e9),
            #[cfg(feature = "web")]
            Self::RequestRate => format!("{:.1}k req/s", 1e6 / cost),
            Self::Bytes => format!("{cost:.0} B"),
            Self::Factor => format!("{cost:.2}"),
            Self::Ratio => format!("{cost:.2}x"),
        }
    }
}

/// Costs in the order in which they were measured. There is at least one.
#[derive(Debug)]
pub(crate) struct Series(Vec<f64>);

impl Series {
    pub(crate) fn new(costs: Vec<f64>) -> Self {
        assert!(!costs.is_empty(), "nothing was measured");
        Self(costs)
    }

    /// Measures each of `subjects` in turn, `runs` times over, so that drift affects all alike.
    pub(crate) fn alternating<T>(
        subjects: &[T],
        runs: u16,
        mut measure: impl FnMut(&T) -> Result<f64>,
    ) -> Result<Vec<Self>> {
        let series = Self::alternating_each(subjects, runs, |it| Ok([measure(it)?]))?;
        Ok(series.into_iter().flatten().collect())
    }

    /// As [`alternating`](Self::alternating), where one measurement gives several costs.
    pub(crate) fn alternating_each<T, const N: usize>(
        subjects: &[T],
        runs: u16,
        mut measure: impl FnMut(&T) -> Result<[f64; N]>,
    ) -> Result<Vec<[Self; N]>> {
        let mut rounds = vec![Vec::new(); subjects.len()];
        for _ in 0..runs {
            for (subject, rounds) in subjects.iter().zip(&mut rounds) {
                rounds.push(measure(subject)?);
            }
        }
        let split = |rounds: Vec<[f64; N]>| {
            std::array::from_fn(|at| Self::new(rounds.iter().map(|costs| costs[at]).collect()))
        };
        Ok(rounds.into_iter().map(split).collect())
    }

    pub(crate) fn of_samples(samples: &[Sample], runs: u16) -> Result<Vec<Self>> {
        Self::alternating(samples, runs, Sample::take)
    }

    /// Compares each cost with the one of the same round. A shared machine changes speed from one
    /// second to the next, so two medians may come from different speeds, where a round seldom does.
    pub(crate) fn paired(&self, other: &Self, compare: fn(f64, f64) -> f64) -> Self {
        let rounds = self.0.iter().zip(&other.0);
        Self(rounds.map(|(&own, &other)| compare(own, other)).collect())
    }

    /// The value that `share` of the others lie below, between two neighbours if need be.
    fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let rank = share * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[rank as usize], sorted[rank.ceil() as usize]);
        below + (above - below) * rank.fract()
    }

    pub(crate) fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    pub(crate) fn p99(&self) -> f64 {
        self.quantile(0.99)
    }

    /// The median, and half of the distance between the quartiles as a share of it.
    pub(crate) fn show(&self, unit: Unit) -> String {
        let spread = 50.0 * (self.quantile(0.75) - self.quantile(0.25)) / self.median();
        format!("{} ±{spread:.0}%", unit.show(self.median()))
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Div;

    use super::{Series, Unit};

    #[test]
    fn the_spread_is_that_of_the_middle_half() {
        let series = Series::new(vec![900.0, 11.0, 10.0, 9.0, 1.0]);
        assert_eq!(series.show(Unit::Nanoseconds), "10.0 ns ±10%");
        assert_eq!(Series::new(vec![4.0, 1.0, 2.0, 3.0]).median(), 2.5);
    }

    #[test]
    fn a_change_of_speed_within_one_round_leaves_the_ratio_alone() {
        let own = Series::new(vec![1.0, 1.0, 1.0, 2.0, 2.0]);
        let peer = Series::new(vec![3.0, 3.0, 6.0, 6.0, 6.0]);
        assert_eq!(peer.paired(&own, f64::div).median(), 3.0);
    }
}
