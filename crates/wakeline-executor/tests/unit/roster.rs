//! The roster's rules, under random histories.

use super::*;

const REASONS: [Reason; 3] = [Reason::Computes, Reason::Blocks, Reason::InPlace];

/// A pool with no threads, in which each step is one that some thread could take next.
struct History {
    roster: Roster<u32>,
    rng: fastrand::Rng,
    /// Long tasks that have been made, those in the workers' lanes, and those that have been polled.
    made: u32,
    in_lanes: Vec<u32>,
    polled: Vec<u32>,
}

impl History {
    /// Once `is_ending`, no poll is long, and no thread is refused.
    fn step(&mut self, is_ending: bool) {
        let worker = self.rng.usize(..self.roster.duties.len());
        match (self.roster.duties[worker], self.rng.u8(..4)) {
            (Duty::On, 0) if !is_ending => {
                let reason = self.rng.choice(REASONS).unwrap();
                self.roster.step_aside(worker, reason);
            }
            (Duty::On, 1) => {
                if !is_ending {
                    self.in_lanes.push(self.made);
                    self.made += 1;
                }
                let task = self.in_lanes.pop();
                self.polled
                    .extend(task.and_then(|task| self.roster.admit(worker, task)));
            }
            (Duty::On, _) if self.roster.surplus().any(|it| it == worker) => self.check_in(worker),
            (Duty::Aside(Reason::InPlace), 0) => self.roster.come_back(worker),
            (Duty::Aside(_), 1) => self.check_in(worker),
            (Duty::Leaving, _) => self.roster.vacate(worker),
            _ if self.roster.called == 0 => {}
            (_, 2) if !is_ending => self.roster.refuse(),
            _ => _ = self.roster.arrive(),
        }
        while self.roster.call().is_some() {}
        self.in_lanes.extend(self.roster.release());
    }

    fn check_in(&mut self, worker: usize) {
        if let Assignment::Long(task) = self.roster.check_in(worker) {
            self.polled.push(task);
        }
    }
}

#[test]
fn no_limit_is_passed_no_task_is_lost_and_the_spares_go_home() {
    for seed in 0..100 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let regulars = rng.usize(1..5);
        let mut history = History {
            roster: Roster::new(regulars, regulars + rng.usize(1..4)),
            rng,
            made: 0,
            in_lanes: Vec::new(),
            polled: Vec::new(),
        };
        for step in 0..3_000 {
            if step % 100 == 0 {
                let is_rationed = history.rng.u8(..3) == 0;
                history.roster.set_rationed(is_rationed);
            }
            history.step(step >= 300);
            let roster = &history.roster;
            assert!(roster.count(Duty::On) <= regulars, "seed {seed}");
            assert!(roster.aside(Reason::Long) <= regulars, "seed {seed}");
        }
        assert!(history.roster.is_settled(), "seed {seed}");
        assert_eq!(history.roster.spares(), 0, "seed {seed}");
        history.polled.sort();
        assert_eq!(
            history.polled,
            Vec::from_iter(0..history.made),
            "seed {seed}"
        );
    }
}

/// Has each worker on duty get stuck, for as long as it is replaced. Returns how many are stuck.
fn pile_up(mut roster: Roster<()>, reason: Reason) -> usize {
    for _ in 0..100 {
        if let Some(worker) = roster.duties.iter().position(|&duty| duty == Duty::On) {
            roster.step_aside(worker, reason);
        }
        if roster.call().is_some() {
            roster.arrive();
        }
    }
    roster.aside(reason)
}

#[test]
fn the_ceiling_limits_computing_and_not_blocking() {
    assert_eq!(pile_up(Roster::new(4, 5), Reason::Computes), 5);
    assert_eq!(pile_up(Roster::new(4, 5), Reason::Blocks), 100);
}

#[test]
fn rationing_leaves_spares_to_block_in_place_alone() {
    for (reason, stuck) in REASONS.into_iter().zip([2, 2, 100]) {
        let mut roster = Roster::new(2, 18);
        roster.set_rationed(true);
        assert_eq!(pile_up(roster, reason), stuck);
    }
}
