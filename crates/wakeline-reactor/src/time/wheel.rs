//! A hierarchical timer wheel. It is passive: it is handed the time, and tells its next deadline.
//!
//! Read a time in nanoseconds as eleven digits of six bits. A timer is filed under the highest
//! digit in which its deadline differs from the wheel's time: that digit's place is the *level*,
//! and its value is the *slot*. When the time enters a slot, the slot's timers have either fired
//! or agree with it in one more digit, and so move down.
//!
//! Eleven levels cover every `u64`, so there is no overflow list, no wrapping, and no rounding.
//! Inserting and removing take constant time.

use std::mem;
use std::task::Waker;

use wakeline_util::Slab;

use super::NEVER;

pub(super) type Key = u32;

/// The end of a list.
const NIL: Key = Key::MAX;

const DIGIT_BITS: u32 = 6;
const SLOTS: usize = 1 << DIGIT_BITS;
const LEVELS: usize = u64::BITS.div_ceil(DIGIT_BITS) as usize;

struct Entry {
    deadline: u64,
    waker: Waker,
    prev: Key,
    next: Key,
}

#[derive(Clone, Copy)]
struct Slot {
    head: Key,
    tail: Key,
    /// The earliest deadline filed since the slot was last empty. It spares a long sleep from
    /// waking up at each level on its way down.
    earliest: u64,
}

const EMPTY: Slot = Slot {
    head: NIL,
    tail: NIL,
    earliest: NEVER,
};

/// A timer is in a slot's list, unless its deadline is `NEVER`. It is removed when it fires, so a
/// key is good for as long as its deadline is later than the wheel's time.
pub(super) struct Wheel {
    now: u64,
    entries: Slab<Entry>,
    /// For each level, a bit for each slot that has timers.
    occupied: [u64; LEVELS],
    slots: Box<[[Slot; SLOTS]; LEVELS]>,
}

#[inline]
fn digit(time: u64, level: usize) -> usize {
    (time >> (level as u32 * DIGIT_BITS)) as usize % SLOTS
}

/// The place of the highest digit in which two different times differ.
#[inline]
fn level_between(a: u64, b: u64) -> usize {
    ((a ^ b).ilog2() / DIGIT_BITS) as usize
}

impl Wheel {
    pub(super) fn new() -> Self {
        Self {
            now: 0,
            entries: Slab::new(),
            occupied: [0; LEVELS],
            slots: Box::new([[EMPTY; SLOTS]; LEVELS]),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn now(&self) -> u64 {
        self.now
    }

    #[inline]
    pub(super) fn has_passed(&self, deadline: u64) -> bool {
        deadline <= self.now
    }

    /// Files a timer whose deadline has not passed.
    #[inline]
    pub(super) fn insert(&mut self, deadline: u64, waker: Waker) -> Key {
        assert!(self.len() < NIL as usize, "too many timers for one reactor");
        let prev = self.link(self.entries.vacant_key() as Key, deadline);
        self.entries.insert(Entry {
            deadline,
            waker,
            prev,
            next: NIL,
        }) as Key
    }

    #[inline]
    pub(super) fn remove(&mut self, key: Key) -> Waker {
        let entry = self.entries.remove(key as usize);
        self.unlink(entry.deadline, entry.prev, entry.next);
        entry.waker
    }

    /// Moves a timer to a deadline that has not passed.
    pub(super) fn reschedule(&mut self, key: Key, deadline: u64) {
        let entry = &self.entries[key as usize];
        self.unlink(entry.deadline, entry.prev, entry.next);
        self.refile(key, deadline);
    }

    pub(super) fn waker(&mut self, key: Key) -> &mut Waker {
        &mut self.entries[key as usize].waker
    }

    /// Leaves no-ops in their places, so that the keys stay good.
    pub(super) fn take_wakers(&mut self) -> Vec<Waker> {
        self.entries
            .iter_mut()
            .map(|entry| mem::replace(&mut entry.waker, Waker::noop().clone()))
            .collect()
    }

    /// No timer fires before this. One fires then, unless it has been removed.
    pub(super) fn next_deadline(&self) -> Option<u64> {
        let level = self.occupied.iter().position(|&slots| slots != 0)?;
        Some(self.slots[level][self.occupied[level].trailing_zeros() as usize].earliest)
    }

    /// Moves the time to `now`, and adds the timers that fire to `due`: by deadline, and in the
    /// order of their insertion where deadlines are equal.
    pub(super) fn advance(&mut self, now: u64, due: &mut Vec<(u64, Waker)>) {
        if now <= self.now {
            return;
        }
        let top = level_between(mem::replace(&mut self.now, now), now);
        for level in 0..=top {
            // Every slot below the top level lies in the past.
            let last = if level == top {
                digit(now, top)
            } else {
                SLOTS - 1
            };
            let mut reached = self.occupied[level] & (u64::MAX >> (SLOTS - 1 - last));
            self.occupied[level] &= !reached;
            while reached != 0 {
                self.empty_slot(level, reached.trailing_zeros() as usize, due);
                reached &= reached - 1;
            }
        }
        due.sort_by_key(|&(deadline, _)| deadline);
    }

    fn empty_slot(&mut self, level: usize, slot: usize, due: &mut Vec<(u64, Waker)>) {
        let slot = mem::replace(&mut self.slots[level][slot], EMPTY);
        let mut key = slot.head;
        while key != NIL {
            let Entry { deadline, next, .. } = self.entries[key as usize];
            if deadline <= self.now {
                due.push((deadline, self.entries.remove(key as usize).waker));
            } else {
                self.refile(key, deadline);
            }
            key = next;
        }
    }

    /// The level and slot for a deadline, if it is ever to fire.
    #[inline]
    fn place(&self, deadline: u64) -> Option<(usize, usize)> {
        (deadline != NEVER).then(|| {
            let level = level_between(self.now, deadline);
            (level, digit(deadline, level))
        })
    }

    #[inline]
    fn refile(&mut self, key: Key, deadline: u64) {
        let prev = self.link(key, deadline);
        let entry = &mut self.entries[key as usize];
        (entry.deadline, entry.prev, entry.next) = (deadline, prev, NIL);
    }

    /// Makes `key` the last of its list, and returns the one before it.
    #[inline]
    fn link(&mut self, key: Key, deadline: u64) -> Key {
        let Some((level, index)) = self.place(deadline) else {
            return NIL;
        };
        self.occupied[level] |= 1 << index;
        let slot = &mut self.slots[level][index];
        slot.earliest = slot.earliest.min(deadline);
        let prev = mem::replace(&mut slot.tail, key);
        match prev {
            NIL => slot.head = key,
            _ => self.entries[prev as usize].next = key,
        }
        prev
    }

    #[inline]
    fn unlink(&mut self, deadline: u64, prev: Key, next: Key) {
        let Some((level, index)) = self.place(deadline) else {
            return;
        };
        let slot = &mut self.slots[level][index];
        match prev {
            NIL => slot.head = next,
            _ => self.entries[prev as usize].next = next,
        }
        match next {
            NIL => slot.tail = prev,
            _ => self.entries[next as usize].prev = prev,
        }
        if slot.head == NIL {
            slot.earliest = NEVER;
            self.occupied[level] &= !(1 << index);
        }
    }
}

#[cfg(all(test, not(wakeline_loom)))]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::Arc;

    use super::*;

    /// A span of any magnitude that a level covers.
    fn span(rng: &mut fastrand::Rng) -> u64 {
        let bits = rng.u32(0..54);
        rng.u64(1..=1 << bits)
    }

    #[test]
    fn agrees_with_a_sorted_list_under_random_cancellation() {
        for seed in 0..100 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut wheel = Wheel::new();
            let mut model = BTreeMap::<Key, u64>::new();
            for _ in 0..400 {
                let now = wheel.now;
                let deadline = if rng.u8(..20) == 0 {
                    NEVER
                } else {
                    now + span(&mut rng)
                };
                let some_key = model.keys().nth(rng.usize(..=model.len())).copied();
                match (rng.u8(..6), some_key) {
                    (0, Some(key)) => drop((wheel.remove(key), model.remove(&key))),
                    (1, Some(key)) => {
                        wheel.reschedule(key, deadline);
                        model.insert(key, deadline);
                    }
                    (2, _) => {
                        let jump = wheel.next_deadline().filter(|_| rng.bool());
                        check_advance(&mut wheel, &mut model, jump.unwrap_or(now + span(&mut rng)));
                    }
                    _ => {
                        model.insert(wheel.insert(deadline, Waker::noop().clone()), deadline);
                    }
                }
                let waiting = model.values().filter(|&&at| at != NEVER);
                match (wheel.next_deadline(), waiting.min()) {
                    (Some(told), Some(&next)) => assert!(wheel.now < told && told <= next),
                    (told, next) => assert_eq!(told.as_ref(), next, "seed {seed}"),
                }
            }
        }
    }

    fn check_advance(wheel: &mut Wheel, model: &mut BTreeMap<Key, u64>, to: u64) {
        let mut expected: Vec<u64> = model.values().copied().filter(|&at| at <= to).collect();
        model.retain(|_, &mut at| at > to);
        expected.sort_unstable();
        let mut due = Vec::new();
        wheel.advance(to, &mut due);
        assert_eq!(due.iter().map(|&(at, _)| at).collect::<Vec<_>>(), expected);
        assert_eq!(wheel.len(), model.len());
    }

    #[test]
    fn equal_deadlines_fire_in_order_after_moving_down_the_levels() {
        struct Named;
        impl std::task::Wake for Named {
            fn wake(self: Arc<Self>) {}
        }

        let mut wheel = Wheel::new();
        let mut rng = fastrand::Rng::with_seed(1);
        let mut filed = Vec::new();
        for _ in 0..500 {
            let deadline = rng.u64(1..40) * 999_983;
            let waker = Waker::from(Arc::new(Named));
            filed.push((deadline, waker.data()));
            wheel.insert(deadline, waker);
        }
        let mut due = Vec::new();
        (1..500).for_each(|step| wheel.advance(step * 100_000, &mut due));
        filed.sort_by_key(|&(deadline, _)| deadline);
        assert!(due.iter().map(|(at, waker)| (*at, waker.data())).eq(filed));
    }

    #[test]
    fn a_lone_timer_is_reached_in_one_step() {
        let mut wheel = Wheel::new();
        wheel.insert(3_600_000_000_123, Waker::noop().clone());
        assert_eq!(wheel.next_deadline(), Some(3_600_000_000_123));
    }

    #[test]
    fn gives_memory_back_after_a_burst() {
        let mut wheel = Wheel::new();
        wheel.insert(NEVER, Waker::noop().clone());
        let burst: Vec<Key> = (1..50_000)
            .map(|at| wheel.insert(at, Waker::noop().clone()))
            .collect();
        // A late timer has a high key.
        wheel.insert(NEVER, Waker::noop().clone());
        burst.into_iter().for_each(|key| drop(wheel.remove(key)));
        assert!(
            wheel.entries.capacity() <= 1024,
            "{}",
            wheel.entries.capacity()
        );
    }
}
