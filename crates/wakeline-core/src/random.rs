//! Cheap random numbers for fair choices, which a seeded runtime makes repeatable.

use core::cell::Cell;
use core::hash::BuildHasher;
use std::hash::RandomState;

std::thread_local! {
    static THREAD_RNG: Cell<Rng> = Cell::new(Rng::new(RandomState::new().hash_one(0)));
}

/// The SplitMix64 generator. It is ours so that no update of a dependency changes what a seed
/// replays. Not for secrets.
#[derive(Clone, Copy, Debug)]
pub struct Rng(u64);

impl Rng {
    /// The generator for `seed`. Neighbouring seeds give unrelated sequences.
    pub const fn new(seed: u64) -> Self {
        Self(seed)
    }

    #[inline]
    fn below(&mut self, bound: u32) -> u32 {
        (((self.next_u64() >> 32) * u64::from(bound)) >> 32) as u32
    }

    /// The next 64 bits.
    #[doc(hidden)]
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut mixed = self.0;
        mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 32)
    }
}

/// A number in `0..bound` from this thread's generator, or 0 if `bound` is 0.
#[inline]
pub fn below(bound: u32) -> u32 {
    THREAD_RNG.with(|cell| {
        let mut rng = cell.get();
        let number = rng.below(bound);
        cell.set(rng);
        number
    })
}

/// Replaces this thread's generator, and returns the old one.
pub fn replace(rng: Rng) -> Rng {
    THREAD_RNG.replace(rng)
}
