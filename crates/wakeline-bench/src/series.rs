//! Repeated samples, their median and their spread.

use anyhow::Result;

use crate::sample::Sample;

/// What a cost is counted in. Less is always better.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unit {
    Nanoseconds,
    /// Nanoseconds a request, shown as requests a second.
    #[cfg(feature = "web")]
    RequestRate,
    Bytes,
    Factor,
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
        }
    }
}

/// Costs in ascending order. There is at least one.
#[derive(Debug)]
pub(crate) struct Series(Vec<f64>);

impl Series {
    pub(crate) fn new(mut costs: Vec<f64>) -> Self {
        assert!(!costs.is_empty(), "nothing was measured");
        costs.sort_by(f64::total_cmp);
        Self(costs)
    }

    /// Measures each of `subjects` in turn, `runs` times over, so that drift affects all alike.
    pub(crate) fn alternating<T>(
        subjects: &[T],
        runs: u16,
        mut measure: impl FnMut(&T) -> Result<f64>,
    ) -> Result<Vec<Self>> {
        let mut costs = vec![Vec::new(); subjects.len()];
        for _ in 0..runs {
            for (subject, costs) in subjects.iter().zip(&mut costs) {
                costs.push(measure(subject)?);
            }
        }
        Ok(costs.into_iter().map(Self::new).collect())
    }

    pub(crate) fn of_samples(samples: &[Sample], runs: u16) -> Result<Vec<Self>> {
        Self::alternating(samples, runs, Sample::take)
    }

    pub(crate) fn median(&self) -> f64 {
        let count = self.0.len();
        f64::midpoint(self.0[(count - 1) / 2], self.0[count / 2])
    }

    pub(crate) fn p99(&self) -> f64 {
        self.0[(self.0.len() * 99).div_ceil(100) - 1]
    }

    /// The median, and half of the range as a share of it.
    pub(crate) fn show(&self, unit: Unit) -> String {
        let range = self.0[self.0.len() - 1] - self.0[0];
        let spread = 50.0 * range / self.median();
        format!("{} ±{spread:.0}%", unit.show(self.median()))
    }
}
