//! Who waits for whom, read from the tasks' labels and the resources' records.
//!
//! ```text
//! branch ──any──> target ──all, or any for a writer──> branches that hold it
//! ```

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use wakeline_core::{Task, TaskId};

use super::cycle::{Cycle, Edge, Member};
use super::graph::{Graph, Rule};
use crate::Monitored;
use crate::model::{Target, Through};
use crate::records::{self, Branch, Certainty, Hold, Kind, Snapshot};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Branch(Branch),
    Target(Target),
    /// The reply to the message at this position of the channel with this record.
    Reply(u64, u64),
    /// A holder that is not known, and so may release at any time.
    Anybody,
}

#[derive(Default)]
struct Waits {
    graph: Graph,
    nodes: HashMap<Node, usize>,
    /// The tasks that wait for a target. No other can be stuck.
    waiting: HashMap<TaskId, (Task, Vec<(usize, Edge)>)>,
    /// For each node of a target, who holds that.
    holds: HashMap<usize, Vec<Hold>>,
    records: HashMap<u64, Snapshot>,
}

/// The cycles among `executor`'s tasks at about this moment.
pub(super) fn cycles(executor: &dyn Monitored) -> Vec<Cycle> {
    let records = records::contended();
    let mut queued = HashMap::<TaskId, Vec<_>>::new();
    let mut ended = BTreeSet::new();
    for record in &records {
        let target = Target::Record(record.number);
        let mut add = |branch: Branch, node, serial| {
            let waits = queued.entry(branch.task).or_default();
            waits.push((branch.child, node, target, serial));
        };
        for waiter in &record.waiters {
            if let Some(branch) = waiter.branch {
                add(branch, Node::Target(target), waiter.ticket);
            }
        }
        for caller in &record.callers {
            add(
                caller.branch,
                Node::Reply(record.number, caller.position),
                caller.position,
            );
        }
        ended.extend(record.granted.iter().filter_map(|it| Some(it.branch?.task)));
    }

    let mut waits = Waits::default();
    executor.for_each_task(&mut |task| {
        ended.remove(&task.id());
        for (child, node, target, serial) in queued.remove(&task.id()).unwrap_or_default() {
            let in_child = child.is_some();
            waits.add_wait(
                &task,
                child,
                node,
                Edge {
                    target,
                    in_child,
                    serial,
                },
            );
        }
        waits.add_joins(&task);
    });
    for record in records {
        waits.add_holders(&record, &ended);
        waits.add_replies(&record);
        waits.records.insert(record.number, record);
    }
    waits.into_cycles()
}

impl Waits {
    fn node(&mut self, node: Node) -> usize {
        let add = || self.graph.add(Rule::Any);
        *self.nodes.entry(node).or_insert_with(add)
    }

    /// A child's wait holds up that child, and the task as a whole.
    fn add_wait(&mut self, task: &Task, child: Option<usize>, awaited: Node, edge: Edge) {
        let to = self.node(awaited);
        for child in [None].into_iter().chain(child.map(Some)) {
            let from = self.node(Node::Branch(Branch {
                task: task.id(),
                child,
            }));
            self.graph.link(from, to);
        }
        let entry = self.waiting.entry(task.id());
        let (_, edges) = entry.or_insert_with(|| (task.clone(), Vec::new()));
        edges.push((to, edge));
    }

    fn add_hold(&mut self, held: Node, hold: Option<Hold>) {
        let hold = hold.filter(|hold| hold.certainty > Certainty::Doubtful);
        let from = self.node(held);
        let to = self.node(hold.map_or(Node::Anybody, |hold| Node::Branch(hold.branch)));
        self.graph.link(from, to);
        self.holds.entry(from).or_default().extend(hold);
    }

    fn add_joins(&mut self, task: &Task) {
        // A future that is polled twice leaves two labels, but only one waker.
        let joins = task
            .waits()
            .filter_map(|it| Some((it.joined_task()?, it.is_direct())));
        for (joined, is_direct) in BTreeSet::from_iter(joins) {
            let target = Target::Task(joined);
            let edge = Edge {
                target,
                in_child: !is_direct,
                serial: 0,
            };
            self.add_wait(task, None, Node::Target(target), edge);
            let hold = Hold {
                branch: Branch::whole(joined),
                certainty: Certainty::Borrowed,
            };
            self.add_hold(Node::Target(target), Some(hold));
        }
    }

    fn add_holders(&mut self, record: &Snapshot, ended: &BTreeSet<TaskId>) {
        let Some(first) = record.waiters.first() else {
            return;
        };
        let held = Node::Target(Target::Record(record.number));
        // The queue is fair, so all wait for the first. A writer needs every reader to leave.
        let is_writer = record.name.kind == Kind::RwLock && first.permits > 1;
        let node = self.node(held);
        self.graph
            .set_rule(node, if is_writer { Rule::Any } else { Rule::All });

        for &hold in &record.holds {
            self.add_hold(held, Some(hold));
        }
        if record.has_unknown_holders {
            self.add_hold(held, None);
        }
        for grantee in record.granted.iter().map(|waiter| waiter.branch) {
            // Only a poll of the whole task can reach the future. If that task has ended, nothing
            // will, and the first waiter stands in for it to close the cycle.
            let keeper = match grantee {
                Some(branch) if ended.contains(&branch.task) => first.branch,
                _ => grantee.map(|branch| Branch::whole(branch.task)),
            };
            let certainty = Certainty::Usual;
            self.add_hold(held, keeper.map(|branch| Hold { branch, certainty }));
        }
    }

    fn add_replies(&mut self, record: &Snapshot) {
        for caller in &record.callers {
            let replier = record.holds.first().map(|receiver| Hold {
                branch: receiver.branch,
                certainty: receiver.certainty.min(caller.certainty),
            });
            self.add_hold(Node::Reply(record.number, caller.position), replier);
        }
    }

    fn into_cycles(self) -> Vec<Cycle> {
        let deadlocks = self.graph.deadlocks();
        if deadlocks.is_empty() {
            return Vec::new();
        }
        let names: HashMap<_, _> = self.nodes.iter().map(|(&node, &at)| (at, node)).collect();
        let cycles = deadlocks.iter().map(|nodes| self.cycle(nodes, &names));
        cycles.filter(|cycle| !cycle.members.is_empty()).collect()
    }

    fn record(&self, target: Target) -> Option<&Snapshot> {
        match target {
            Target::Record(number) => self.records.get(&number),
            Target::Task(_) => None,
        }
    }

    fn through(&self, node: Node) -> Through {
        let record = match node {
            Node::Reply(..) => return Through::Reply,
            Node::Target(target) => self.record(target),
            _ => None,
        };
        match record {
            Some(record) if !record.granted.is_empty() => Through::UnpolledGrant,
            Some(record) if record.name.kind == Kind::Mpsc => Through::FullChannel,
            Some(record) if record.name.kind == Kind::Semaphore => Through::Permits,
            _ => Through::Locks,
        }
    }

    fn cycle(&self, nodes: &[usize], names: &HashMap<usize, Node>) -> Cycle {
        let mut tasks = Vec::new();
        let mut seen = BTreeSet::new();
        for node in nodes {
            if let Node::Branch(branch) = names[node] {
                tasks.extend(seen.insert(branch.task).then_some(branch.task));
            }
        }
        let mut certainty = Certainty::Borrowed;
        let mut held = HashMap::<TaskId, BTreeSet<usize>>::new();
        for node in nodes {
            let holds = self.holds.get(node).into_iter().flatten();
            for hold in holds.filter(|hold| seen.contains(&hold.branch.task)) {
                certainty = certainty.min(hold.certainty);
                held.entry(hold.branch.task).or_default().insert(*node);
            }
        }

        let inside = BTreeSet::from_iter(nodes);
        let mut members = Vec::new();
        let mut state = BTreeSet::new();
        for (task, waits) in tasks.iter().filter_map(|id| self.waiting.get(id)) {
            let waits = Vec::from_iter(waits.iter().filter(|(node, _)| inside.contains(node)));
            for (_, edge) in &waits {
                let progress = self.record(edge.target).map(|record| record.progress);
                state.insert((task.id(), edge.target, edge.serial, progress));
            }
            let held = held.remove(&task.id()).unwrap_or_default();
            let needs_receiver = |node| {
                matches!(
                    self.through(names[node]),
                    Through::FullChannel | Through::Reply
                )
            };
            members.push(Member {
                task: task.clone(),
                edges: waits.iter().map(|&&(_, edge)| edge).collect(),
                waits_for_itself: waits.iter().any(|(node, _)| held.contains(node)),
                is_receiver: held.iter().any(needs_receiver),
            });
        }
        let mut key = DefaultHasher::new();
        state.hash(&mut key);
        let through = nodes.iter().map(|node| self.through(names[node])).max();
        Cycle {
            key: key.finish(),
            members,
            through: through.unwrap_or(Through::Locks),
            certainty,
        }
    }
}
