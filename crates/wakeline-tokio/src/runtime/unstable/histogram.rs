//! How times are divided into buckets.

use std::error::Error;
use std::ops::Range;
use std::time::Duration;
use std::{fmt, iter};

const FINEST_PRECISION: u32 = 10;

fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// The buckets of a histogram. The first begins at zero, and the last has no end.
#[derive(Clone, Debug)]
pub struct HistogramConfiguration {
    /// In nanoseconds, where each bucket but the last ends.
    edges: Vec<u64>,
}

impl HistogramConfiguration {
    /// Buckets of one width.
    pub fn linear(bucket_width: Duration, num_buckets: usize) -> Self {
        let edge = |index| nanos(bucket_width).saturating_mul(index as u64);
        let edges = (1..num_buckets).map(edge).collect();
        Self { edges }
    }

    /// Buckets whose width grows with their times.
    pub fn log(configuration: impl Into<LogHistogram>) -> Self {
        let edges = configuration.into().edges().collect();
        Self { edges }
    }

    pub(super) fn len(&self) -> usize {
        self.edges.len() + 1
    }

    pub(super) fn range(&self, bucket: usize) -> Range<Duration> {
        assert!(
            bucket < self.len(),
            "no bucket {bucket}: there are {}",
            self.len()
        );
        let start = bucket.checked_sub(1).map_or(0, |before| self.edges[before]);
        let end = self.edges.get(bucket).copied().unwrap_or(u64::MAX);
        Duration::from_nanos(start)..Duration::from_nanos(end)
    }

    /// What the older methods of the builder describe.
    pub(super) fn of_scale(scale: HistogramScale, resolution: Duration, buckets: usize) -> Self {
        if scale == HistogramScale::Linear {
            return Self::linear(resolution, buckets);
        }
        let first = nanos(resolution).checked_next_power_of_two();
        let doubling = iter::successors(first, |edge| Some(edge.saturating_mul(2)));
        let edges = doubling.take(buckets.saturating_sub(1)).collect();
        Self { edges }
    }
}

/// How many times have fallen into each bucket.
#[derive(Default)]
pub(super) struct Counts(Vec<u64>);

impl Counts {
    pub(super) fn add(&mut self, time: Duration, buckets: &HistogramConfiguration) {
        self.0.resize(buckets.len(), 0);
        self.0[buckets.edges.partition_point(|&edge| edge <= nanos(time))] += 1;
    }

    pub(super) fn get(&self, bucket: usize) -> u64 {
        self.0.get(bucket).copied().unwrap_or(0)
    }
}

/// Whether buckets have one width, or each twice that of the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HistogramScale {
    /// One width.
    Linear,
    /// Doubling widths.
    Log,
}

/// Buckets that divide each power of two into equal parts.
///
/// The default has four parts, from 100 ns to a minute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogHistogram {
    precision: u32,
    min: u64,
    max: u64,
}

impl Default for LogHistogram {
    fn default() -> Self {
        Self {
            precision: 2,
            min: 100,
            max: nanos(Duration::from_secs(60)),
        }
    }
}

impl LogHistogram {
    /// Starts from the default.
    pub fn builder() -> LogHistogramBuilder {
        LogHistogramBuilder::default()
    }

    /// In nanoseconds, where the last bucket begins.
    pub fn max_value(&self) -> u64 {
        self.edges().last().unwrap_or_default()
    }

    fn edges(self) -> impl Iterator<Item = u64> {
        let width_at = move |time: u64| 1 << time.ilog2().saturating_sub(self.precision);
        let min = self.min.clamp(1, self.max);
        let next =
            move |&edge: &u64| (edge < self.max).then(|| edge.saturating_add(width_at(edge)));
        iter::successors(Some(min - min % width_at(min)), next)
    }
}

/// Describes a [`LogHistogram`].
#[derive(Clone, Copy, Debug, Default)]
pub struct LogHistogramBuilder(LogHistogram);

impl From<LogHistogramBuilder> for LogHistogram {
    fn from(builder: LogHistogramBuilder) -> Self {
        builder.build()
    }
}

impl LogHistogramBuilder {
    /// Makes each bucket no wider than this fraction of its times, as far as a precision of 2 to 10
    /// allows. Panics unless it is between 0 and 1.
    #[track_caller]
    pub fn max_error(self, max_error: f64) -> Self {
        assert!(
            max_error > 0.0 && max_error < 1.0,
            "`max_error` must be between 0 and 1"
        );
        self.precision_exact((-max_error.log2().floor() as u32).clamp(2, FINEST_PRECISION))
    }

    /// Divides each power of two into 2<sup>`p`</sup> buckets. Panics above 10.
    #[track_caller]
    pub fn precision_exact(mut self, p: u32) -> Self {
        assert!(
            p <= FINEST_PRECISION,
            "the precision must be at most {FINEST_PRECISION}"
        );
        self.0.precision = p;
        self
    }

    /// Sets the shortest time that must not fall into the first bucket.
    pub fn min_value(mut self, duration: Duration) -> Self {
        self.0.min = nanos(duration);
        self
    }

    /// Sets the time up to which none falls into the last bucket. Panics for zero.
    #[track_caller]
    pub fn max_value(mut self, duration: Duration) -> Self {
        assert!(!duration.is_zero(), "`max_value` must not be zero");
        self.0.max = nanos(duration);
        self
    }

    /// As [`build`](Self::build), unless that takes more than `max_buckets`.
    pub fn max_buckets(
        &mut self,
        max_buckets: usize,
    ) -> Result<LogHistogram, InvalidHistogramConfiguration> {
        let required_bucket_count = self.0.edges().count() + 1;
        if required_bucket_count > max_buckets {
            return Err(InvalidHistogramConfiguration::TooManyBuckets {
                required_bucket_count,
            });
        }
        Ok(self.0)
    }

    /// The buckets, as described so far.
    pub fn build(&self) -> LogHistogram {
        self.0
    }
}

/// Why there is no such histogram.
#[derive(Debug)]
pub enum InvalidHistogramConfiguration {
    /// It needs more buckets than were allowed.
    TooManyBuckets {
        /// How many it needs.
        required_bucket_count: usize,
    },
}

impl fmt::Display for InvalidHistogramConfiguration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::TooManyBuckets {
            required_bucket_count,
        } = self;
        write!(
            f,
            "the histogram needs {required_bucket_count} buckets: allow more, or ask for less precision or range"
        )
    }
}

impl Error for InvalidHistogramConfiguration {}
