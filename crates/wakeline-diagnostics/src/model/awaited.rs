//! One future that a task waits for.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use wakeline_core::wait::Wait;

use super::{Frame, Resource, Resources, Target, WaitInfo, frame};
use crate::Trace;

/// A future that a task waits for, and the chain of awaits that leads to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Await {
    /// Its kind. `None` for a future from another library.
    pub wait: Option<WaitInfo>,
    /// The lock, channel or socket.
    pub resource: Option<Resource>,
    /// The user's labels around it, outermost first.
    pub labels: Vec<String>,
    /// Innermost first, without those of the runtime and std. Empty if there is no trace.
    pub frames: Arc<[Frame]>,
    /// How many of the task's futures wait at this place. The other fields describe the first.
    pub count: usize,
    /// What all of them wait for.
    pub(crate) targets: Vec<Target>,
}

impl Await {
    pub(crate) fn kind(&self) -> Option<Wait> {
        self.wait.map(|wait| wait.label.kind())
    }

    pub(crate) fn own_frames(&self) -> impl Iterator<Item = &Frame> {
        frame::own(&self.frames)
    }

    /// The frames from the leaf up to where this chain meets `other`'s.
    pub(crate) fn frames_apart_from(&self, other: &Self) -> &[Frame] {
        let pairs = self.frames.iter().rev().zip(other.frames.iter().rev());
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        &self.frames[..self.frames.len() - shared]
    }
}

/// What the task's last poll left, with no frames.
pub(super) fn from_labels(waits: &[WaitInfo], resources: &Resources) -> Vec<Await> {
    let explain = |&wait: &WaitInfo| {
        let target = Target::of_label(wait.in_full);
        Await {
            wait: Some(wait),
            resource: resources.resource(Some(wait), target, None),
            labels: Vec::new(),
            frames: Arc::default(),
            count: 1,
            targets: Vec::from_iter(target),
        }
    };
    waits.iter().map(explain).collect()
}

pub(super) fn from_trace(trace: Trace, resources: &Resources) -> Vec<Await> {
    let mut awaits = Vec::<Await>::new();
    let mut places = HashMap::new();
    for leaf in trace.leaves {
        let recorded = leaf.record.map(Target::Record);
        let target = recorded.or_else(|| Target::of_label(leaf.wait?));
        // The branches of a `select!` share their line, so only a stack tells them apart. Children
        // of one collection share the stack too.
        let place = (leaf.place, leaf.wait.map(Wait::kind));
        let index = *places.entry(place).or_insert(awaits.len());
        if let Some(like) = awaits.get_mut(index) {
            like.count += 1;
            like.targets.extend(target);
            continue;
        }
        let wait = leaf.wait.map(|wait| WaitInfo::of(wait, trace.now));
        awaits.push(Await {
            wait,
            resource: resources.resource(wait, target, leaf.resource),
            labels: leaf.labels,
            frames: leaf.frames,
            count: 1,
            targets: Vec::from_iter(target),
        });
    }
    drop_collections(&mut awaits);
    awaits.sort_by_key(|it| {
        let depth = Reverse(it.own_frames().count());
        (depth, it.targets.is_empty(), it.kind())
    });
    awaits
}

/// A collection of futures stores the waker and counts its children. Where those children are shown,
/// that adds nothing.
fn drop_collections(awaits: &mut Vec<Await>) {
    let is_collection = |it: &Await| it.kind() == Some(Wait::children(0));
    let is_inside = |inner: &Await, outer: &Await| inner.frames.ends_with(&outer.frames);
    let mut index = 0;
    while let Some(it) = awaits.get(index) {
        // The count follows the children, which follow the collection's own clone of the waker.
        let (before, after) = (&awaits[..index], &awaits[index + 1..]);
        let is_redundant = match it.wait {
            None => (after.iter()).any(|later| is_collection(later) && later.frames == it.frames),
            _ => is_collection(it) && before.iter().any(|earlier| is_inside(earlier, it)),
        };
        if is_redundant {
            awaits.remove(index);
        } else {
            index += 1;
        }
    }
}
