//! A graph whose nodes are stuck if all of their successors are, or if any is.

/// When a node is stuck.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    /// A semaphore, say: any holder could release a permit.
    All,
    /// A task, say: one wait is enough to hold it up.
    Any,
}

/// A node with no successor is never stuck.
#[derive(Default)]
pub(super) struct Graph {
    rules: Vec<Rule>,
    successors: Vec<Vec<usize>>,
}

impl Graph {
    pub(super) fn add(&mut self, rule: Rule) -> usize {
        self.rules.push(rule);
        self.successors.push(Vec::new());
        self.rules.len() - 1
    }

    pub(super) fn set_rule(&mut self, node: usize, rule: Rule) {
        self.rules[node] = rule;
    }

    pub(super) fn link(&mut self, from: usize, to: usize) {
        self.successors[from].push(to);
    }

    /// Takes every node to be stuck, and then frees whatever the free nodes free.
    fn stuck(&self) -> Vec<bool> {
        let mut predecessors = vec![Vec::new(); self.rules.len()];
        for (from, successors) in self.successors.iter().enumerate() {
            successors
                .iter()
                .for_each(|&to| predecessors[to].push(from));
        }
        // How many more free successors would free each node.
        let needed = |(rule, successors): (&Rule, &Vec<usize>)| match rule {
            Rule::All => successors.len().min(1),
            Rule::Any => successors.len(),
        };
        let mut needed: Vec<_> = self
            .rules
            .iter()
            .zip(&self.successors)
            .map(needed)
            .collect();
        let mut freed: Vec<_> = (0..needed.len()).filter(|&it| needed[it] == 0).collect();
        while let Some(node) = freed.pop() {
            for &waiting in &predecessors[node] {
                if needed[waiting] == 1 {
                    freed.push(waiting);
                }
                needed[waiting] = needed[waiting].saturating_sub(1);
            }
        }
        needed.into_iter().map(|needed| needed > 0).collect()
    }

    /// Each stuck cycle, with the stuck nodes that it leads to. Nodes that only wait for one are
    /// left out, and no node is listed twice.
    pub(super) fn deadlocks(&self) -> Vec<Vec<usize>> {
        let stuck = self.stuck();
        let next = |node: usize| self.successors[node].iter().filter(|&&next| stuck[next]);
        let (mut walk_of, mut listed) = (vec![None; stuck.len()], vec![false; stuck.len()]);
        let mut deadlocks = Vec::new();
        for start in (0..stuck.len()).filter(|&node| stuck[node]) {
            // Every stuck node has a stuck successor, so a walk ends in a cycle or an earlier walk.
            let mut at = start;
            while walk_of[at].is_none() {
                walk_of[at] = Some(start);
                at = next(at).next().copied().unwrap_or(at);
            }
            if walk_of[at] != Some(start) || listed[at] {
                continue;
            }
            let (mut nodes, mut unvisited) = (Vec::new(), vec![at]);
            while let Some(node) = unvisited.pop() {
                if !std::mem::replace(&mut listed[node], true) {
                    nodes.push(node);
                    unvisited.extend(next(node).rev());
                }
            }
            deadlocks.push(nodes);
        }
        deadlocks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_freeing_nodes_until_nothing_changes() {
        let mut random = fastrand::Rng::with_seed(15);
        let mut with_deadlock = 0;
        for _ in 0..2000 {
            let (mut graph, size) = (Graph::default(), random.usize(1..9));
            (0..size).for_each(|_| _ = graph.add([Rule::All, Rule::Any][random.usize(..2)]));
            (0..size + 2).for_each(|_| graph.link(random.usize(..size), random.usize(..size)));
            let mut stuck = vec![true; size];
            for node in (0..size).cycle().take(size * size) {
                let mut successors = graph.successors[node].iter().map(|&next| stuck[next]);
                stuck[node] = match graph.rules[node] {
                    Rule::All => successors.len() > 0 && successors.all(|it| it),
                    Rule::Any => successors.any(|it| it),
                };
            }
            assert_eq!(graph.stuck(), stuck);
            let listed = graph.deadlocks().concat();
            assert!(listed.iter().all(|&node| stuck[node]));
            assert_eq!(listed.is_empty(), !stuck.contains(&true));
            with_deadlock += usize::from(!listed.is_empty());
        }
        assert!((200..1900).contains(&with_deadlock), "{with_deadlock}");
    }
}
