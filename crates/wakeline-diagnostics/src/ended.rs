//! Counting the tasks that have ended.

use std::collections::HashMap;
use std::panic::Location;
use std::sync::Mutex;

use wakeline_core::util::lock;
use wakeline_core::{Outcome, Task, TaskId, context};

use crate::{Ending, clock};

/// Each worker writes to one of this many tables.
const SHARDS: usize = 16;

/// A place is known by its address, which is quicker to hash than its file's name.
type Table = HashMap<(usize, Outcome), Tally>;

#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<Table>);

struct Tally {
    location: &'static Location<'static>,
    count: u64,
    latest: TaskId,
    name: Option<String>,
    polls: u32,
    stamp: usize,
}

/// The tasks that have ended, by place and outcome. The program's places bound its size.
#[derive(Default)]
pub(crate) struct Ended([Shard; SHARDS]);

impl Ended {
    #[inline(never)]
    pub(crate) fn add(&self, task: &Task, outcome: Outcome, stamp: usize) {
        let location = task.location();
        let key = (std::ptr::from_ref(location).addr(), outcome);
        let mut table = lock(&self.0[context::worker_index() % SHARDS].0);
        let count = table.get(&key).map_or(0, |tally| tally.count);
        let tally = Tally {
            location,
            count: count + 1,
            latest: task.id(),
            name: task.name().map(Into::into),
            polls: task.polls(),
            stamp,
        };
        table.insert(key, tally);
    }

    /// Panics first, and then the rarest, since a loop that has died is alone at its place.
    pub(crate) fn read(&self) -> Vec<Ending> {
        let mut endings = HashMap::<_, Ending>::new();
        for shard in &self.0 {
            for (&(_, outcome), tally) in lock(&shard.0).iter() {
                let mut ending = Ending {
                    location: tally.location,
                    outcome,
                    count: tally.count,
                    latest: tally.latest,
                    name: tally.name.clone(),
                    polls: tally.polls,
                    ago: clock::since(tally.stamp),
                };
                let key = (tally.location, outcome);
                if let Some(other) = endings.remove(&key) {
                    let count = ending.count + other.count;
                    ending = std::cmp::min_by_key(ending, other, |it| it.ago);
                    ending.count = count;
                }
                endings.insert(key, ending);
            }
        }
        let mut endings = Vec::from_iter(endings.into_values());
        endings.sort_by_key(|it| (it.outcome != Outcome::Panicked, it.count, it.ago, it.latest));
        endings
    }
}
