//! The slab, against a map.

use std::collections::BTreeMap;

use wakeline_util::Slab;

#[test]
fn agrees_with_a_map_and_holds_memory_only_near_live_entries() {
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut slab, mut keys, mut model) = (Slab::new(), Vec::new(), BTreeMap::new());
        for _ in 0..6 {
            let target = if rng.bool() {
                rng.usize(..5)
            } else {
                rng.usize(..6000)
            };
            while keys.len() != target {
                if keys.is_empty() || (keys.len() < target) == (rng.u8(..8) != 0) {
                    let (value, expected) = (rng.u64(..), slab.vacant_key());
                    keys.push(slab.insert(value));
                    assert_eq!(
                        (keys.last(), model.insert(expected, value)),
                        (Some(&expected), None)
                    );
                } else {
                    let key = keys.swap_remove(rng.usize(..keys.len()));
                    assert_eq!(Some(slab.remove(key)), model.remove(&key));
                    assert_eq!(slab.get(key), None);
                }
            }
            assert!(slab.len() == target && slab.iter().eq(model.values()));
            assert!(slab.capacity() <= 64 * target + 2048, "seed {seed}");
        }
    }
}
