//! Who waits for whom, read from the tasks' labels and the resources' records.
//!
//! ```text
//! branch ──any──> target ──all, or any for a writer──> hold ──all──> branches that may have it
//! ```

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use wakeline_core::wait::{Wait, handover};
use wakeline_core::{Task, TaskId};
use wakeline_sync::records::{self, Branch, Hold, Kind, Snapshot};

use super::cycle::{Cycle, Member};
use super::graph::{Graph, Rule};
use crate::dump::Target;

pub(super) use wakeline_executor::Tasks;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Branch(Branch),
    Target(Target),
}

/// One future's wait.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) target: Target,
    /// It is in a child of a collection of futures.
    pub(super) in_child: bool,
    /// With the target, tells this wait from any later one.
    serial: u64,
}

#[derive(Default)]
struct Waits {
    graph: Graph,
    nodes: HashMap<Node, usize>,
    /// The tasks that wait for a target. No other can be stuck.
    waiting: HashMap<TaskId, (Task, Vec<Edge>)>,
    records: HashMap<u64, Snapshot>,
    /// What each task may hold.
    holds: HashMap<TaskId, Vec<Target>>,
}

/// The cycles among `tasks` at about this moment.
pub(super) fn cycles(tasks: Tasks<'_>) -> Vec<Cycle> {
    let records = records::contended();
    let mut queued = HashMap::<TaskId, Vec<_>>::new();
    let mut ended = BTreeSet::new();
    for record in &records {
        for waiter in &record.waiters {
            if let Some(branch) = waiter.branch {
                queued
                    .entry(branch.task)
                    .or_default()
                    .push((record, waiter));
            }
        }
        ended.extend(record.granted.iter().filter_map(|it| Some(it.branch?.task)));
    }

    let mut waits = Waits::default();
    tasks(&mut |task| {
        ended.remove(&task.id());
        let queued = queued.remove(&task.id()).unwrap_or_default();
        let has_record = queued.iter().any(|it| it.0.name.kind == Kind::Mutex);
        for (record, waiter) in queued {
            let child = waiter.branch.and_then(|branch| branch.child);
            waits.add_wait(&task, child, target_of(record), waiter.ticket);
        }
        (task.waits()).for_each(|wait| waits.add_label(&task, wait, has_record));
    });
    for record in records {
        waits.add_holders(&record, &ended);
        (waits.records).insert(record.name.number.unwrap_or_default(), record);
    }
    waits.into_cycles()
}

fn target_of(record: &Snapshot) -> Target {
    Target::Record(record.name.number.unwrap_or_default())
}

impl Waits {
    fn node(&mut self, node: Node) -> usize {
        let add = || self.graph.add(Rule::Any);
        *self.nodes.entry(node).or_insert_with(add)
    }

    fn branch(&mut self, task: TaskId, child: Option<usize>) -> usize {
        self.node(Node::Branch(Branch { task, child }))
    }

    /// A child's wait holds up that child, and the task as a whole.
    fn add_wait(&mut self, task: &Task, child: Option<usize>, target: Target, serial: u64) {
        let to = self.node(Node::Target(target));
        for child in [None].into_iter().chain(child.map(Some)) {
            let from = self.branch(task.id(), child);
            self.graph.link(from, to);
        }
        let entry = self.waiting.entry(task.id());
        let (_, edges) = entry.or_insert_with(|| (task.clone(), Vec::new()));
        edges.push(Edge {
            target,
            in_child: child.is_some(),
            serial,
        });
    }

    /// A join, or a wait for a mutex that has no record.
    fn add_label(&mut self, task: &Task, wait: Wait, has_record: bool) {
        let Some(target) = Target::of_label(wait) else {
            return;
        };
        let blocker = match target {
            Target::Task(joined) => Some(joined),
            _ if has_record => None,
            // A task that seems to wait for itself may have given an owned guard away.
            _ => (wait.blocker()).or(wait.lock_holder().filter(|&holder| holder != task.id())),
        };
        if let Some(blocker) = blocker {
            self.add_wait(task, None, target, 0);
            let (from, to) = (self.node(Node::Target(target)), self.branch(blocker, None));
            self.graph.link(from, to);
            self.holds.entry(blocker).or_default().push(target);
        }
    }

    fn add_holders(&mut self, record: &Snapshot, ended: &BTreeSet<TaskId>) {
        let (target, first) = (target_of(record), &record.waiters[0]);
        let node = self.node(Node::Target(target));
        // The queue is fair, so all wait for the first. A writer needs every reader to leave.
        let is_writer = record.name.kind == Kind::RwLock && first.permits > 1;
        (self.graph).set_rule(node, if is_writer { Rule::Any } else { Rule::All });

        let mut holders: Vec<_> = record.holds.iter().map(|it| self.keepers(it)).collect();
        holders.extend(record.has_unknown_holders.then(Vec::new));
        for grantee in record.granted.iter().map(|waiter| waiter.branch) {
            // Only a poll of the whole task can reach the future. If that task has ended, nothing
            // will, and the first waiter stands in for it to close the cycle.
            let keeper = match grantee {
                Some(branch) if ended.contains(&branch.task) => first.branch,
                _ => grantee.map(|branch| Branch {
                    child: None,
                    ..branch
                }),
            };
            holders.push(Vec::from_iter(keeper));
        }
        for keepers in holders {
            let hold = self.graph.add(Rule::All);
            self.graph.link(node, hold);
            for Branch { task, child } in keepers {
                let keeper = self.branch(task, child);
                self.graph.link(hold, keeper);
                self.holds.entry(task).or_default().push(target);
            }
        }
    }

    /// The branches that may have the guard now. Empty if anybody may.
    fn keepers(&self, hold: &Hold) -> Vec<Branch> {
        let recipients = |(task, _): &(Task, _)| match hold.movable_since {
            Some(position) => handover::since(task, position),
            None => Some(Vec::new()),
        };
        let taker = self.waiting.get(&hold.branch.task);
        let Some(recipients) = taker.filter(|_| !hold.is_doubtful).and_then(recipients) else {
            return Vec::new();
        };
        let whole = |task| Branch { task, child: None };
        let recipients = recipients.into_iter().map(whole);
        recipients.chain([hold.branch]).collect()
    }

    fn into_cycles(self) -> Vec<Cycle> {
        let deadlocks = self.graph.deadlocks();
        if deadlocks.is_empty() {
            return Vec::new();
        }
        let names: HashMap<_, _> = self.nodes.iter().map(|(&node, &at)| (at, node)).collect();
        let cycle = |nodes: Vec<usize>| {
            let (mut tasks, mut seen, mut targets) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
            for node in nodes.iter().filter_map(|node| names.get(node)) {
                match *node {
                    Node::Branch(it) => tasks.extend(seen.insert(it.task).then_some(it.task)),
                    Node::Target(target) => _ = targets.insert(target),
                }
            }
            self.cycle(&tasks, targets)
        };
        deadlocks.into_iter().map(cycle).collect()
    }

    fn cycle(&self, tasks: &[TaskId], targets: BTreeSet<Target>) -> Cycle {
        let record = |target: &Target| match target {
            Target::Record(number) => self.records.get(number),
            _ => None,
        };
        let (mut members, mut state) = (Vec::new(), BTreeSet::new());
        for (task, edges) in tasks.iter().filter_map(|id| self.waiting.get(id)) {
            let mut edges = edges.clone();
            edges.retain(|edge| targets.contains(&edge.target));
            let progress = |edge: &Edge| record(&edge.target).map(|it| it.progress);
            state.extend((edges.iter()).map(|it| (task.id(), it.target, it.serial, progress(it))));
            let holds = self.holds.get(&task.id()).into_iter().flatten();
            let holds: BTreeSet<_> = holds.filter(|it| targets.contains(it)).collect();
            let is_channel = |record: &Snapshot| record.name.kind == Kind::Mpsc;
            members.push(Member {
                task: task.clone(),
                waits_for_itself: edges.iter().any(|edge| holds.contains(&edge.target)),
                is_receiver: holds.iter().any(|it| record(it).is_some_and(is_channel)),
                edges,
            });
        }
        let mut key = DefaultHasher::new();
        state.hash(&mut key);
        let records = || targets.iter().filter_map(record);
        Cycle {
            key: key.finish(),
            has_grant: records().any(|record| !record.granted.is_empty()),
            has_channel: records().any(|record| record.name.kind == Kind::Mpsc),
            members,
            targets,
        }
    }
}
