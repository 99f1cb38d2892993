//! Turning the program's replies into rows. It is done off the main thread, and escapes all text.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::time::Duration;

use wakeline_inspect::console::wire::{Await, Process, Task, Warning, short_path};
use wakeline_inspect::metrics::WorkerSample;

use super::list::{Group, Groups, Row};
use super::workers::Worker;
use crate::client::{Report, Runtime};
use crate::text::escape;

#[derive(Default)]
pub(super) struct Snapshot {
    pub(super) summary: Summary,
    pub(super) tasks: Groups,
}

#[derive(Default)]
pub(super) struct Summary {
    pub(super) process: Process,
    pub(super) tasks: usize,
    /// The first is the sum of the others.
    pub(super) workers: Vec<Worker>,
    pub(super) global_queue_depth: u64,
    pub(super) spare_threads: u64,
    pub(super) hand_overs: u64,
    /// How long a task has waited for a poll, on average, since the last snapshot.
    pub(super) mean_wait: Option<Duration>,
    pub(super) warnings: Vec<Warning>,
}

/// The totals of the last reply, to work rates out from.
#[derive(Default)]
pub(super) struct Readings {
    clock: Duration,
    /// By runtime and index.
    workers: HashMap<(u64, usize), WorkerSample>,
    polls: u64,
    wait_time: Duration,
}

impl Snapshot {
    pub(super) fn new(report: Report, last: &mut Readings) -> Self {
        let runtimes = || report.runtimes.iter();
        let live = |it: &Runtime| it.tasks.len().max(it.sample.tasks as usize);
        let summary = Summary {
            process: report.process.clone(),
            tasks: runtimes().map(live).sum(),
            workers: workers(&report, last),
            global_queue_depth: runtimes().map(|it| it.sample.global_queue_depth).sum(),
            spare_threads: runtimes().map(|it| it.sample.spare_threads).sum(),
            hand_overs: runtimes().map(|it| it.sample.hand_overs).sum(),
            mean_wait: mean_wait(&report, last),
            warnings: runtimes().flat_map(|it| it.warnings.clone()).collect(),
        };
        let tasks = by_place(&report);
        Self { summary, tasks }
    }
}

fn mean_wait(report: &Report, last: &mut Readings) -> Option<Duration> {
    let samples = || report.runtimes.iter().map(|it| &it.sample);
    let polls_before = mem::replace(&mut last.polls, samples().map(|it| it.polls).sum());
    let wait_time = samples().fold(Duration::ZERO, |sum, it| sum.saturating_add(it.wait_time));
    let waited = wait_time.checked_sub(mem::replace(&mut last.wait_time, wait_time))?;
    waited.checked_div(u32::try_from(last.polls.checked_sub(polls_before)?).ok()?)
}

fn workers(report: &Report, last: &mut Readings) -> Vec<Worker> {
    let before = mem::take(&mut last.workers);
    let then = mem::replace(&mut last.clock, report.process.clock);
    let elapsed = last.clock.saturating_sub(then);
    let mut workers = Vec::new();
    for Runtime { sample, .. } in &report.runtimes {
        for (index, worker) in sample.workers.iter().enumerate() {
            let name = match (&sample.name, report.runtimes.len()) {
                (_, 1) => index.to_string(),
                (Some(name), _) => format!("{}/{index}", escape(name)),
                (None, _) => format!("runtime {}/{index}", sample.id),
            };
            let key = (sample.id, index);
            workers.push(Worker::new(name, worker, before.get(&key), elapsed));
            last.workers.insert(key, worker.clone());
        }
    }
    workers.insert(0, Worker::total(&workers));
    workers
}

fn warned(report: &Report) -> HashSet<u64> {
    let warnings = report.runtimes.iter().flat_map(|it| &it.warnings);
    let certain = warnings.filter(|it| !it.is_suspicion);
    certain.flat_map(|it| it.tasks.iter().copied()).collect()
}

fn by_place(report: &Report) -> Groups {
    let (warned, mut places) = (warned(report), BTreeMap::<_, Vec<_>>::new());
    for task in report.runtimes.iter().flat_map(|it| &it.tasks) {
        let row = row(task, activity(task), &warned);
        places.entry(&task.place).or_default().push(row);
    }
    let group =
        |(place, rows): (&String, _)| Group::new(escape(short_path(place)).into(), None, rows);
    places.into_iter().map(group).collect()
}

/// A wait that names no resource, such as a timer's, is left out.
pub(super) fn by_resource(report: &Report) -> Groups {
    let (warned, mut resources) = (warned(report), BTreeMap::new());
    for task in report.runtimes.iter().flat_map(|it| &it.tasks) {
        for awaited in &task.awaits {
            let Some(resource) = &awaited.resource else {
                continue;
            };
            let waiters = resources.entry(&resource.name);
            let parts = || resource.state.split(", ");
            let (state, rows) =
                waiters.or_insert_with(|| (Vec::from_iter(parts()), Vec::<Row>::new()));
            // The heading has what is true for every waiter: not "to write", if another reads.
            state.retain(|shared| parts().any(|part| part == *shared));
            if rows.last().is_none_or(|last| last.id != task.id) {
                rows.push(row(task, line_of(awaited), &warned));
            }
        }
    }
    let group = |(name, (state, rows)): (&String, (Vec<&str>, _))| {
        Group::new(
            escape(name).into(),
            Some(escape(&state.join(", ")).into()),
            rows,
        )
    };
    resources.into_iter().map(group).collect()
}

fn row(task: &Task, detail: String, warned: &HashSet<u64>) -> Row {
    let title = format!("{} {}", task.id, task.name.as_deref().unwrap_or_default());
    let (title, detail) = (escape(&title).into_owned(), escape(&detail).into_owned());
    Row {
        id: task.id,
        searched: format!("{title} {} {detail}", task.state).to_lowercase(),
        title,
        state: escape(&task.state).into(),
        waited: task.waited,
        polls: task.polls,
        busy: task.busy.unwrap_or_default(),
        detail,
        is_unusual: task.is_contending || !matches!(&*task.state, "waiting" | "ready"),
        is_warned: warned.contains(&task.id),
    }
}

fn activity(task: &Task) -> String {
    if task.waits.is_empty() && task.state == "waiting" {
        return "another library's future".into();
    }
    let parts: Vec<_> = (task.waits.iter().chain(&task.sockets))
        .map(String::as_str)
        .collect();
    parts.join(", ")
}

/// The innermost line of the user's own code.
fn line_of(awaited: &Await) -> String {
    let own = awaited.frames.iter().find(|frame| !frame.is_library);
    match own.or(awaited.frames.first()) {
        Some(frame) => match (&frame.file, frame.line) {
            (Some(file), Some(line)) => format!("{}:{line}", short_path(file)),
            _ if frame.bodies.is_empty() => frame.function.clone(),
            _ => frame.bodies.join(", "),
        },
        None => String::new(),
    }
}
