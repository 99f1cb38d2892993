//! A list of every live task.

use std::collections::HashMap;
use std::fmt;

use wakeline_core::TaskKind;

use crate::{Monitored, TaskInfo};

/// A group of like tasks up to this size is shown whole. A larger one shows `EXAMPLES` of them.
const SHOWN_WHOLE: usize = 8;
const EXAMPLES: usize = 2;

/// Every live task of an executor, and what each waits on.
///
/// `Display` groups tasks that come from one place and wait on the same kind of thing. Running
/// tasks come first, and then those that have waited longest.
#[derive(Clone, Debug)]
pub struct Dump {
    tasks: Vec<TaskInfo>,
    unpolled: usize,
}

impl Dump {
    /// Lists `executor`'s tasks. It polls nothing, and waits for no worker.
    pub fn of(executor: &dyn Monitored) -> Self {
        let (now, live) = (executor.now(), executor.live_tasks());
        let (mut polled, mut tasks) = (executor.polls_in_progress(), Vec::new());
        executor.for_each_task(&mut |task| {
            let position = polled.iter().position(|poll| poll.id == task.id());
            let poll = position.map(|position| polled.swap_remove(position));
            if !task.is_finished() {
                tasks.push(TaskInfo::of(&task, poll.is_some(), now));
            }
        });
        tasks.extend(polled.into_iter().map(TaskInfo::in_first_poll));
        tasks.sort_unstable_by_key(|task| task.id);
        let listed = tasks
            .iter()
            .filter(|task| task.kind != TaskKind::BlockOn)
            .count();
        Self {
            tasks,
            unpolled: live.saturating_sub(listed),
        }
    }

    /// The tasks by id. Among those that one thread spawned, that is oldest first.
    pub fn tasks(&self) -> &[TaskInfo] {
        &self.tasks
    }

    /// How many more tasks have no name and await their first poll. They are only counted.
    pub fn unpolled(&self) -> usize {
        self.unpolled
    }

    /// Leaves out how long the tasks have waited. That is in real time, which a simulation lacks.
    #[doc(hidden)]
    pub fn without_wait_times(mut self) -> Self {
        self.tasks.iter_mut().for_each(|task| task.waited = None);
        self
    }

    fn groups(&self) -> Vec<Vec<&TaskInfo>> {
        let mut groups = HashMap::<_, Vec<_>>::new();
        for task in &self.tasks {
            let mut waits: Vec<_> = task.waits.iter().map(|wait| wait.label.kind()).collect();
            // A `select!` polls its branches in a random order.
            waits.sort_unstable();
            groups
                .entry((task.location, task.state, waits))
                .or_default()
                .push(task);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        for group in &mut groups {
            group.sort_unstable_by_key(|task| task.order());
        }
        groups.sort_unstable_by_key(|group| group[0].order());
        groups
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let live = self.tasks.len() + self.unpolled;
        write!(f, "{live} live task{}", if live == 1 { "" } else { "s" })?;
        for group in self.groups() {
            if group.len() <= SHOWN_WHOLE {
                group.iter().try_for_each(|task| show(task, "  ", f))?;
            } else {
                write!(f, "\n  {} like tasks, such as", group.len())?;
                group[..EXAMPLES]
                    .iter()
                    .try_for_each(|task| show(task, "    ", f))?;
            }
        }
        if self.unpolled > 0 {
            write!(f, "\n  {} not yet polled", self.unpolled)?;
        }
        Ok(())
    }
}

fn show(task: &TaskInfo, indent: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(f, "\n{indent}{}", task.line())?;
    (task.sockets.iter()).try_for_each(|socket| write!(f, "\n{indent}  socket {socket}"))
}
