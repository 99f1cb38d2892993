//! Going to the back of the queue.

use std::time::Instant;

use super::{spawn, yield_now};
use crate::meter::nanos_each;
use crate::runtimes::{Group, measure, sum_of};

pub(super) const GROUP: Group = &[("yield", |setup| {
    measure!(setup, yields(setup.items_or(200_000) / TASKS))
})];

const TASKS: usize = 200;

async fn yields(each: usize) -> f64 {
    let yielder = move || async move {
        let mut turns = 0;
        while turns < each {
            yield_now().await;
            turns += 1;
        }
        turns
    };
    let start = Instant::now();
    let tasks: Vec<_> = (0..TASKS).map(|_| spawn(yielder())).collect();
    assert_eq!(sum_of!(tasks), TASKS * each);
    nanos_each(start.elapsed(), TASKS * each)
}
