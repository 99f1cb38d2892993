//! Cutting the faults of a failed run down to those that matter.

use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

/// The most runs that one search makes.
const MOST_RUNS: usize = 300;

/// The numbers of some faults of chaos, as `WAKELINE_FAULTS` has them.
#[derive(Clone, Debug)]
pub(crate) struct Selection(pub(crate) Vec<u32>);

impl FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self(Vec::new()));
        }
        let numbers = text.split([',', ' ']).filter(|it| !it.is_empty());
        let numbers: Result<_, ParseIntError> = numbers
            .map(|it| it.trim_start_matches('#').parse())
            .collect();
        let expected = |_| "expected the numbers of faults, such as 2,5, or none".to_owned();
        numbers.map(Self).map_err(expected)
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("none");
        }
        let numbers: Vec<_> = self.0.iter().map(u32::to_string).collect();
        f.write_str(&numbers.join(","))
    }
}

/// Returns some of `faults` under which the test `still_fails`.
pub(crate) fn shrink(
    mut faults: Vec<u32>,
    mut still_fails: impl FnMut(&[u32]) -> bool,
) -> Vec<u32> {
    let mut runs = 0;
    let mut fails = |faults: &[u32]| {
        runs += 1;
        runs <= MOST_RUNS && still_fails(faults)
    };
    // Leaves out ever shorter stretches, until no single fault can go.
    let mut stretch = faults.len();
    while stretch > 0 {
        let before = faults.len();
        let mut start = 0;
        while start < faults.len() {
            let end = faults.len().min(start + stretch);
            let fewer = [&faults[..start], &faults[end..]].concat();
            if fails(&fewer) {
                faults = fewer;
            } else {
                start = end;
            }
        }
        if stretch > 1 || faults.len() == before {
            stretch /= 2;
        }
    }
    // Each fault moves the timing of the rest, so one or two may do where no single one can go.
    let singles = faults.iter().map(|&one| vec![one]);
    let pairs = (0..faults.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    let pairs = pairs.map(|(first, second)| vec![faults[first], faults[second]]);
    let mut smaller = singles.chain(pairs).filter(|it| it.len() < faults.len());
    smaller
        .find(|it| fails(it))
        .unwrap_or_else(|| faults.clone())
}
