//! A pool that would use `demand` cores with spares, and uses its two without.

use super::*;

/// The cores used over a minute, and whether spares were ever withheld.
fn run(demand: u32) -> (f64, bool) {
    let (start, tick) = (Instant::now(), Duration::from_millis(1));
    let (mut budget, mut used) = (CpuBudget::new(2, start), Duration::ZERO);
    let mut was_withheld = false;
    for ticks in 1..=60_000 {
        let is_overspent = budget.is_overspent(start + tick * ticks, || used);
        used += tick * if is_overspent { 2 } else { demand };
        was_withheld |= is_overspent;
    }
    (used.as_secs_f64() / 60.0, was_withheld)
}

#[test]
fn lasting_load_gets_a_quarter_more_than_its_cores() {
    for demand in [3, 8, 32] {
        assert!((2.45..2.55).contains(&run(demand).0), "{demand}");
    }
    assert_eq!(run(2), (2.0, false));
}
