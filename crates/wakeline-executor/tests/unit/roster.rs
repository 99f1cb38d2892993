//! The roster's rules, under random histories.

use super::*;

const STUCK: [Duty; 3] = [Duty::Computing, Duty::Blocked, Duty::InPlace];

/// A pool with no threads, in which each step is one that some thread could take next.
struct History {
    roster: Roster<(Errand, u32)>,
    rng: fastrand::Rng,
    /// The errands that have been made, those in the workers' lanes, and those that have been run.
    made: u32,
    in_lanes: Vec<(Errand, u32)>,
    polled: Vec<u32>,
}

impl History {
    /// Once `is_ending`, there is no new errand, no worker gets stuck, and no thread is refused.
    fn step(&mut self, is_ending: bool) {
        let worker = self.rng.usize(..self.roster.duties.len());
        match (self.roster.duties[worker], self.rng.u8(..3)) {
            (Duty::On | Duty::Running(_), 0) if !is_ending => {
                let found = self.rng.choice(STUCK).unwrap();
                self.roster.step_aside(worker, found);
            }
            (Duty::On, 1) => self.pop(worker, is_ending),
            (Duty::On, _) if self.roster.surplus().all(|it| it != worker) => {}
            (Duty::Reserve | Duty::Away, _) => {}
            (Duty::Leaving, _) => self.roster.vacate(worker),
            (Duty::InPlace, 0) => self.roster.come_back(worker, Duty::On),
            (Duty::Called(_), 0) if !is_ending => self.roster.refuse(worker),
            _ => {
                if let Assignment::Errand((_, number)) = self.roster.check_in(worker) {
                    self.polled.push(number);
                }
            }
        }
        while self.roster.call().is_some() {}
        self.in_lanes.extend(self.roster.release());
    }

    fn pop(&mut self, worker: usize, is_ending: bool) {
        if !is_ending {
            let errand = self.rng.choice(Errand::ALL).unwrap();
            self.in_lanes.push((errand, self.made));
            self.made += 1;
        }
        if let Some(task) = self.in_lanes.pop()
            && let Admission::Poll((_, number)) =
                self.roster.admit(worker, self.rng.bool(), task.0, task)
        {
            self.polled.push(number);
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
        for step in 0..2_000 {
            if step % 100 == 0 {
                let is_rationed = history.rng.u8(..3) == 0;
                history.roster.set_rationed(is_rationed);
            }
            history.step(step >= 300);
            let roster = &history.roster;
            assert!(roster.count(Duty::On) <= regulars, "seed {seed}");
            assert!(
                roster.count(Duty::Running(Errand::Long)) <= regulars,
                "seed {seed}"
            );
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
fn pile_up(mut roster: Roster<()>, stuck: Duty) -> usize {
    for _ in 0..100 {
        if let Some(worker) = roster.duties.iter().position(|&duty| duty == Duty::On) {
            roster.step_aside(worker, stuck);
        }
        if let Some(Call::Spare(spare)) = roster.call() {
            roster.check_in(spare);
        }
    }
    roster.count(stuck)
}

#[test]
fn the_ceiling_limits_computing_and_not_blocking() {
    assert_eq!(pile_up(Roster::new(4, 5), Duty::Computing), 5);
    assert_eq!(pile_up(Roster::new(4, 5), Duty::Blocked), 100);
}

#[test]
fn errands_that_compute_leave_a_place() {
    for (errand, called) in Errand::ALL.into_iter().zip([100, 6, 4]) {
        let mut roster = Roster::new(4, 7);
        (0..100).for_each(|_| _ = roster.admit(0, false, errand, ()));
        assert_eq!(roster.spares(), called);
        assert!(roster.places() > 0);
    }
}

#[test]
fn rationing_leaves_spares_to_block_in_place_alone() {
    for (duty, stuck) in STUCK.into_iter().zip([2, 2, 100]) {
        let mut roster = Roster::new(2, 18);
        roster.set_rationed(true);
        assert_eq!(pile_up(roster, duty), stuck);
    }
}

#[test]
fn rationing_never_takes_the_last_place_for_what_spares_do() {
    for (errand, places) in Errand::ALL.into_iter().zip([2, 1, 1]) {
        let mut roster = Roster::new(2, 18);
        for _ in 0..2 {
            let Admission::Call(spare) = roster.admit(0, false, errand, ()) else {
                panic!("no spare was called");
            };
            assert_eq!(roster.check_in(spare), Assignment::Errand(()));
        }
        roster.set_rationed(true);
        assert_eq!(roster.places(), places);
    }
}

#[test]
fn a_risky_task_does_not_wait_for_polls_that_seem_endless() {
    let mut roster = Roster::new(2, 3);
    (0..2).for_each(|worker| _ = roster.step_aside(worker, Duty::Computing));
    assert_eq!(roster.call(), Some(Call::Spare(2)));
    assert_eq!(roster.check_in(2), Assignment::Duty);
    assert_eq!(roster.admit(2, true, Errand::Risky, 7), Admission::Wait);
    roster.set_jammed(true);
    assert_eq!(roster.release(), Some(7));
    assert_eq!(roster.admit(2, true, Errand::Risky, 7), Admission::Poll(7));
}
