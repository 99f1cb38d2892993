//! One task of a traced dump.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use wakeline_core::wait::Wait;
use wakeline_core::{Task, TaskKind};
use wakeline_executor::{TaskInfo, TaskState, WaitInfo};

use super::{Resource, Resources, Target};
use crate::trace::{Frame, Leaf};

/// A task, and where in its code it waits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TracedTask {
    /// What a plain dump says of it.
    pub info: TaskInfo,
    /// The type of the future that was spawned.
    pub future_type: Option<&'static str>,
    /// Whether `awaits` comes from a trace.
    pub trace: TraceStatus,
    /// What it waits for: one for each branch of a `select!` and the like. Those deepest in the
    /// program's own code come first.
    pub awaits: Vec<Await>,
    /// The locks, permits and receivers that it has and that some task waits for. They are known
    /// only while warnings are on.
    pub holds: Vec<String>,
}

/// Whether a task has an await trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TraceStatus {
    /// It has.
    Traced,
    /// It was not waiting, or not in the sample.
    NotAsked,
    /// No worker polled it in time.
    TimedOut,
}

/// A future that a task waits for, and the chain of awaits that leads to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Await {
    /// Its kind. `None` for a future from another library.
    pub wait: Option<WaitInfo>,
    /// The lock, channel or socket.
    pub resource: Option<Resource>,
    /// The [labels](crate::label) around it, outermost first.
    pub labels: Vec<String>,
    /// Innermost first, without those of the runtime and std. Empty if there is no trace.
    pub frames: Arc<[Frame]>,
    /// How many of the task's futures wait at this place. The other fields describe the first.
    pub count: usize,
    /// What all of them wait for.
    pub(crate) targets: Vec<Target>,
    pub(crate) is_in_select: bool,
}

impl TracedTask {
    /// `trace` is the task's entry in what a session has collected.
    pub(crate) fn new(
        info: TaskInfo,
        task: Option<&Task>,
        trace: Option<Option<Vec<Leaf>>>,
        resources: &Resources,
        now: Instant,
    ) -> Self {
        let waiting = task.filter(|_| info.state == TaskState::Waiting);
        let untraced = || waiting.map_or(Vec::new(), |task| from_labels(task, resources, now));
        let (trace, awaits) = match trace {
            Some(Some(leaves)) => (TraceStatus::Traced, from_leaves(leaves, resources, now)),
            Some(None) => (TraceStatus::TimedOut, untraced()),
            None => (TraceStatus::NotAsked, untraced()),
        };
        let spawned = task.filter(|_| info.kind != TaskKind::BlockOn);
        Self {
            future_type: spawned.map(Task::future_type),
            holds: resources.held_by(info.id),
            info,
            trace,
            awaits,
        }
    }
}

impl Await {
    pub(crate) fn kind(&self) -> Option<Wait> {
        self.wait.map(|wait| wait.label.kind())
    }

    /// The frames of the program's own code, or with no line tables all of them.
    pub(crate) fn own_frames(&self) -> impl Iterator<Item = &Frame> {
        self.frames.iter().filter(|frame| !frame.is_library)
    }

    /// The frames from the leaf up to where this chain meets `other`'s.
    pub(crate) fn frames_apart_from(&self, other: &Self) -> &[Frame] {
        let pairs = self.frames.iter().rev().zip(other.frames.iter().rev());
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        &self.frames[..self.frames.len() - shared]
    }
}

fn target(wait: Option<Wait>, record: Option<u64>) -> Option<Target> {
    (record.map(Target::Record)).or_else(|| Target::of_label(wait?))
}

/// What the task's last poll left, with no frames.
fn from_labels(task: &Task, resources: &Resources, now: Instant) -> Vec<Await> {
    let waits: Vec<_> = task.waits_with_sockets().collect();
    let explain = |(index, &wait): (usize, &Wait)| {
        let earlier = waits[..index].iter().filter(|it| it.kind() == wait.kind());
        let record = resources.record_of(task.id(), wait, earlier.count());
        Await {
            wait: Some(WaitInfo::of(wait, now)),
            resource: resources.resource(Some(wait), record, None),
            labels: Vec::new(),
            frames: Arc::default(),
            count: 1,
            targets: Vec::from_iter(target(Some(wait), record)),
            is_in_select: false,
        }
    };
    waits.iter().enumerate().map(explain).collect()
}

fn from_leaves(leaves: Vec<Leaf>, resources: &Resources, now: Instant) -> Vec<Await> {
    let mut awaits = Vec::<Await>::new();
    let mut places = HashMap::new();
    for leaf in leaves {
        let (stack, target) = (leaf.stack.resolve(), target(leaf.wait, leaf.record));
        // The branches of a `select!` share their line, so only a stack tells them apart. Children
        // of one collection share the stack too.
        let place = (Arc::as_ptr(&leaf.stack), leaf.wait.map(Wait::kind));
        let index = *places.entry(place).or_insert(awaits.len());
        if let Some(like) = awaits.get_mut(index) {
            like.count += 1;
            like.targets.extend(target);
            continue;
        }
        awaits.push(Await {
            wait: leaf.wait.map(|wait| WaitInfo::of(wait, now)),
            resource: resources.resource(leaf.wait, leaf.record, leaf.resource),
            labels: leaf.labels,
            frames: stack.frames.clone(),
            count: 1,
            targets: Vec::from_iter(target),
            is_in_select: stack.is_in_select,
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
