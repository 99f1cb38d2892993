//! Models of the deque.

use wakeline_testkit::models::{model, spawn};

use crate::scheduler::order::deque::{Owner, Stealer};

/// Runs `own` beside thieves, on a ring of two, and checks that its `count` items are each taken once.
fn race_thieves(thieves: usize, count: u32, own: fn(&mut Owner<u32>, &mut Vec<u32>)) {
    model(3, move || {
        let (mut owner, mut taken) = (Owner::default(), Vec::new());
        (0..2).for_each(|item| owner.push(item));
        let steal = |stealer: Stealer<u32>| {
            spawn(move || {
                let mut stolen = Vec::new();
                stealer.steal(|len| len.div_ceil(2), &mut stolen);
                stolen
            })
        };
        let thieves = Vec::from_iter((0..thieves).map(|_| steal(owner.stealer())));
        own(&mut owner, &mut taken);
        taken.extend(std::iter::from_fn(|| owner.pop()));
        assert!(taken.is_sorted());
        taken.extend(thieves.into_iter().flat_map(|it| it.join().unwrap()));
        taken.sort();
        assert_eq!(taken, Vec::from_iter(0..count));
    });
}

#[test]
fn a_deque_gives_each_item_once_while_it_grows() {
    race_thieves(1, 5, |owner, _| (2..5).for_each(|item| owner.push(item)));
    race_thieves(2, 3, |owner, _| owner.push(2));
}

#[test]
fn a_deque_reuses_no_slot_that_a_thief_has_yet_to_empty() {
    race_thieves(1, 5, |owner, taken| {
        for item in 2..5 {
            taken.extend(owner.pop());
            owner.push(item);
        }
    });
}

#[test]
fn a_deque_that_is_never_empty_never_looks_it() {
    model(None, || {
        let mut owner = Owner::default();
        owner.push(0);
        let stealer = owner.stealer();
        let look = spawn(move || stealer.len());
        owner.push(1);
        assert_eq!(owner.pop(), Some(0));
        assert_ne!(look.join().unwrap(), 0);
    });
}
