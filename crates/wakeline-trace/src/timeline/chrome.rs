//! Chrome's trace-event format, which Perfetto reads.
//!
//! Each poll is a slice on its thread. An arrow can only join two slices, and a wake often comes
//! from outside any poll, so each spawn and wake is a slice too, one nanosecond long. A long wait,
//! or a long time in the queue, is an asynchronous slice. Perfetto makes a track for each name of those,
//! so a name has only the kind of wait. It files a slice by the first name of its id, so an id has
//! both the task and the name.
//!
//! A trace is a head, a body that only grows, and a short tail with what may still change. So a
//! file is brought up to date by writing over its tail.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write as _};
use std::io::{self, Write};
use std::ops::Range;

use wakeline_core::TaskId;

use super::history::{Cause, History, Poll, TaskRecord};
use super::waits::Waits;
use crate::words;

pub(super) const HEAD: &str = r#"{"displayTimeUnit":"ns","traceEvents":[
{"ph":"M","pid":1,"name":"process_name","args":{"name":"wakeline"}}"#;

/// Shorter waits get no slice of their own.
const LONG_WAIT_NANOS: u64 = 1_000_000;

/// What the body of a trace holds so far.
#[derive(Default)]
pub(super) struct Progress {
    tasks: BTreeMap<TaskId, Written>,
    /// The tasks whose last poll has not ended. It is in the tail.
    running: BTreeSet<TaskId>,
    /// Which worker each named thread was.
    threads: BTreeMap<u32, Option<u32>>,
    arrows: u64,
}

/// How much of one task the body holds.
#[derive(Clone, Copy, Default)]
struct Written {
    polls: usize,
    /// Whether it holds the spawn or wake that leads to the next poll.
    cause: bool,
    finish: bool,
}

impl Progress {
    /// Writes what is new about the tasks that have `changed`.
    pub(super) fn write_body(
        &mut self,
        history: &History,
        changed: &BTreeSet<TaskId>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut trace = Trace::new(out, history, self.arrows);
        for id in changed {
            let (task, written) = (&history.tasks[id], self.tasks.entry(*id).or_default());
            trace.task(task, written)?;
            if written.polls < task.polls.len() {
                self.running.insert(*id);
            } else {
                self.running.remove(id);
            }
        }
        self.arrows = trace.arrows;
        for (thread, worker) in trace.threads {
            let named = self.threads.get(&thread);
            if named.is_none() || (worker.is_some() && named != Some(&worker)) {
                self.threads.insert(thread, worker);
                name_thread(out, thread, worker)?;
            }
        }
        Ok(())
    }

    pub(super) fn write_tail(&self, history: &History, out: &mut dyn Write) -> io::Result<()> {
        let mut trace = Trace::new(out, history, self.arrows);
        for id in &self.running {
            let task = &history.tasks[id];
            let unwritten = &task.polls[self.tasks[id].polls..];
            unwritten
                .iter()
                .try_for_each(|poll| trace.poll(task, poll))?;
        }
        if let Some(overflow) = history.overflow() {
            let name = JsonText(&overflow);
            write!(
                out,
                ",\n{{\"ph\":\"i\",\"s\":\"g\",\"pid\":1,\"ts\":0,\"name\":{name}}}"
            )?;
        }
        let dropped = history.dropped;
        writeln!(out, "\n],\"otherData\":{{\"dropped_events\":{dropped}}}}}")
    }
}

fn name_thread(out: &mut dyn Write, thread: u32, worker: Option<u32>) -> io::Result<()> {
    let name = worker.map_or(format!("thread {thread}"), |index| {
        format!("worker {index}")
    });
    let fields = format!(r#""name":"thread_name","args":{{"name":"{name}"}}"#);
    write!(
        out,
        ",\n{{\"ph\":\"M\",\"pid\":1,\"tid\":{thread},{fields}}}"
    )
}

fn micros(nanos: u64) -> f64 {
    nanos as f64 / 1e3
}

/// Displays as a JSON string, escaped as RFC 8259 §7 requires.
#[derive(Debug)]
pub struct JsonText<'a>(pub &'a str);

impl fmt::Display for JsonText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", c as u32),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    }
}

struct Trace<'a> {
    out: &'a mut dyn Write,
    end: u64,
    arrows: u64,
    /// The threads seen so far, and which worker each was.
    threads: BTreeMap<u32, Option<u32>>,
}

impl<'a> Trace<'a> {
    fn new(out: &'a mut dyn Write, history: &History, arrows: u64) -> Self {
        Self {
            out,
            end: history.end,
            arrows,
            threads: BTreeMap::new(),
        }
    }

    /// Writes the steps of `task` from `written` on, but for a poll that has not ended.
    fn task(&mut self, task: &TaskRecord, written: &mut Written) -> io::Result<()> {
        for (index, poll) in task.polls.iter().enumerate().skip(written.polls) {
            self.cause(task, poll.cause, written)?;
            let worker = self.threads.entry(poll.thread).or_default();
            *worker = poll.worker.or(*worker);
            if poll.end.is_none() && index + 1 == task.polls.len() {
                return Ok(());
            }
            self.gap(task, index.checked_sub(1).map(|it| &task.polls[it]), poll)?;
            self.poll(task, poll)?;
            written.polls = index + 1;
            written.cause = false;
        }
        self.cause(task, task.queued, written)?;
        if let Some(finish) = task.finish.filter(|_| !written.finish) {
            written.finish = true;
            let name = format!("{} {}", task.title(), words::outcome(finish.outcome));
            let fields = format!(
                r#""ph":"i","s":"t","cat":"finish","name":{}"#,
                JsonText(&name)
            );
            self.event(finish.thread, finish.at, &fields)?;
        }
        Ok(())
    }

    /// Writes what the task did from the poll `before` until `poll`: it waited, and then queued.
    fn gap(&mut self, task: &TaskRecord, before: Option<&Poll>, poll: &Poll) -> io::Result<()> {
        let woken = poll.cause.map_or(poll.start, |cause| cause.at);
        let wait = before.and_then(|before| Some((before.waits?, before.end?)));
        if let Some((waits, start)) = wait {
            self.span(task, poll, start..woken, Some(waits))?;
        }
        self.span(task, poll, woken..poll.start, None)
    }

    /// With no `waits`, it is time in the queue.
    fn span(
        &mut self,
        task: &TaskRecord,
        next: &Poll,
        time: Range<u64>,
        waits: Option<Waits>,
    ) -> io::Result<()> {
        if time.end.saturating_sub(time.start) < LONG_WAIT_NANOS {
            return Ok(());
        }
        let name = match waits.map(|waits| waits.first()) {
            Some(Some(wait)) => format!("waits on {}", wait.kind()),
            Some(None) => "waits on a future".into(),
            None => "is queued".into(),
        };
        let id = format!("{} {name}", task.id);
        let fields = format!(
            r#""cat":"wait","name":{},"id2":{{"local":{}}}"#,
            JsonText(&name),
            JsonText(&id)
        );
        let by = next.cause.and_then(|cause| cause.by);
        let args = format!(
            r#"{{"task":{},"title":{},"woken by":{}{}{}}}"#,
            task.id,
            JsonText(&task.title()),
            nullable(by),
            waits.map(waits_on).unwrap_or_default(),
            place(task)
        );
        self.event(
            next.thread,
            time.start,
            &format!(r#""ph":"b",{fields},"args":{args}"#),
        )?;
        self.event(next.thread, time.end, &format!(r#""ph":"e",{fields}"#))
    }

    /// Writes a poll's slice, and the arrow from its cause.
    fn poll(&mut self, task: &TaskRecord, poll: &Poll) -> io::Result<()> {
        let outcome = match (poll.waits.filter(|it| it.first().is_some()), poll.end) {
            (Some(waits), _) => waits_on(waits),
            (None, None) => r#","unfinished":true"#.to_owned(),
            (None, Some(_)) => String::new(),
        };
        let nanos = (poll.end.unwrap_or(self.end).saturating_sub(poll.start)).max(1);
        self.event(
            poll.thread,
            poll.start,
            &slice(
                "poll",
                &task.title(),
                nanos,
                task.id,
                &(outcome + &place(task)),
            ),
        )?;
        let Some(Cause {
            verb, thread, at, ..
        }) = poll.cause
        else {
            return Ok(());
        };
        self.arrows += 1;
        let arrow = format!(r#""cat":"{verb}","name":"{verb}","id":{}"#, self.arrows);
        self.event(thread, at, &format!(r#""ph":"s",{arrow}"#))?;
        // "bp" ties the head to the slice around it, and not to the next one.
        self.event(
            poll.thread,
            poll.start,
            &format!(r#""ph":"f","bp":"e",{arrow}"#),
        )
    }

    fn cause(
        &mut self,
        task: &TaskRecord,
        cause: Option<Cause>,
        written: &mut Written,
    ) -> io::Result<()> {
        let Some(Cause {
            verb,
            at,
            thread,
            by,
        }) = cause.filter(|_| !written.cause)
        else {
            return Ok(());
        };
        written.cause = true;
        let args = format!(r#","by":{}"#, nullable(by));
        let name = format!("{verb} {}", task.title());
        self.event(thread, at, &slice(verb, &name, 1, task.id, &args))
    }

    fn event(&mut self, thread: u32, nanos: u64, fields: &str) -> io::Result<()> {
        self.threads.entry(thread).or_default();
        let ts = micros(nanos);
        write!(
            self.out,
            ",\n{{\"pid\":1,\"tid\":{thread},\"ts\":{ts:?},{fields}}}"
        )
    }
}

fn nullable(task: Option<TaskId>) -> String {
    task.map_or("null".to_owned(), |task| task.to_string())
}

/// The argument that lists `waits`, after a comma.
fn waits_on(waits: Waits) -> String {
    format!(r#","waits on":{}"#, JsonText(&waits.to_string()))
}

/// The argument that says where `task` was spawned, after a comma.
fn place(task: &TaskRecord) -> String {
    let place = task
        .place()
        .map(|it| format!(r#","location":{}"#, JsonText(&it)));
    place.unwrap_or_default()
}

/// The fields of a slice of `task`. Each of `more_args` follows a comma.
fn slice(category: &str, name: &str, nanos: u64, task: TaskId, more_args: &str) -> String {
    let (name, dur, task) = (JsonText(name), micros(nanos), task.as_u64());
    let args = format!(r#"{{"task":{task}{more_args}}}"#);
    format!(r#""ph":"X","cat":"{category}","name":{name},"dur":{dur:?},"args":{args}"#)
}
