//! The share that each lane is sure of, against a flood of each kind.

use super::*;

/// The part of the time that each lane gets, if its polls take so many microseconds, or it is empty.
fn shares(costs: [Option<u64>; 3]) -> [f64; 3] {
    let occupied = costs.map(|cost| cost.is_some());
    let (mut shares, mut used) = (Shares::default(), [0; 3]);
    while used.iter().sum::<u64>() < 2_000_000 {
        let lane = shares.choose(occupied).unwrap();
        let cost = costs[lane as usize].unwrap();
        shares.charge(lane, Duration::from_micros(cost), occupied);
        used[lane as usize] += cost;
    }
    used.map(|own| own as f64 / used.iter().sum::<u64>() as f64)
}

#[test]
fn each_lane_has_its_share_whatever_the_others_cost() {
    let costs = [None, Some(200), Some(1_000), Some(10_000)];
    for mix in 1..costs.len().pow(3) {
        let mix = [mix % 4, mix / 4 % 4, mix / 16].map(|index| costs[index]);
        let got = shares(mix);
        for (lane, sure) in [0.5, 0.25, 0.25].into_iter().enumerate() {
            assert!(
                mix[lane].is_none() || got[lane] > sure - 0.01,
                "{mix:?}: {got:?}"
            );
        }
    }
}

#[test]
fn a_lane_that_has_run_alone_lets_a_newcomer_make_many_hops() {
    let mut shares = Shares::default();
    shares.charge(
        Lane::Background,
        Duration::from_secs(1),
        Lane::Background.alone(),
    );
    for _ in 0..50 {
        assert_eq!(shares.choose([true, false, true]), Some(Lane::Express));
        shares.charge(
            Lane::Express,
            Duration::from_micros(20),
            [true, false, true],
        );
    }
}

#[test]
fn an_empty_lane_saves_nothing_up() {
    let mut shares = Shares::default();
    shares.charge(Lane::Express, Duration::from_secs(1), Lane::Express.alone());
    assert_eq!(shares.choose([true; 3]), Some(Lane::Express));
}
