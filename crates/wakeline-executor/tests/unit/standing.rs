//! What is expected of a task, given its past polls.

use super::*;

/// A poll's microseconds in all, those on a core, and how often it slept.
type Poll = (u64, u64, u64);

const QUICK: Poll = (10, 10, 0);
const PREEMPTED: Poll = (5_000, 10, 0);
const BATCH: Poll = (500, 500, 0);
const HASH: Poll = (20_000, 20_000, 0);
const QUERY: Poll = (5_000, 30, 1);

fn after(polls: &[Poll]) -> Standing {
    let memo = AtomicU32::new(0);
    let cell = StandingCell(&memo);
    for &(elapsed, computed, sleeps) in polls {
        let cpu_time = Duration::from_micros(computed);
        let usage = (cell.get().watched > 0).then_some(Usage { cpu_time, sleeps });
        cell.set(cell.get().after_poll(Duration::from_micros(elapsed), usage));
    }
    cell.get()
}

#[test]
fn it_takes_two_slow_polls_in_a_row_to_be_costly_and_one_quick_one_to_be_cheap() {
    assert_eq!(after(&[HASH]).cost, Cost::Suspect);
    assert_eq!(after(&[BATCH, QUICK, BATCH]).cost, Cost::Suspect);
    assert_eq!(after(&[HASH, HASH]).cost, Cost::Long);
    assert_eq!(after(&[HASH, BATCH]).cost, Cost::Costly);
    assert_eq!(after(&[BATCH, BATCH, QUICK]).cost, Cost::Cheap);
}

#[test]
fn a_task_whose_polls_are_long_now_and_then_is_risky() {
    assert_eq!(after(&[HASH, QUICK, HASH, QUICK]).cost, Cost::Risky);
    assert_eq!(after(&[HASH, HASH, QUICK]).cost, Cost::Risky);
}

#[test]
fn a_task_is_not_blamed_for_waiting_for_a_core() {
    assert_eq!(after(&[PREEMPTED; 3]).cost, Cost::Cheap);
}

#[test]
fn a_block_is_remembered_over_a_few_quick_polls_and_then_forgotten() {
    assert_eq!(after(&[QUERY, QUICK, QUERY, QUICK]).cost, Cost::Blocking);
    let polls = [&[QUERY; 2][..], &[QUICK; 10]].concat();
    assert_eq!(after(&polls), Standing::default());
}
