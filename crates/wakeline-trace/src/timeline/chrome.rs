//! Chrome's trace-event format, which Perfetto reads.
//!
//! Each poll is a slice on its thread. An arrow can only join two slices, and a wake often comes
//! from outside any poll, so each spawn and wake is a slice too, one nanosecond long.
//!
//! A trace is a head, a body that only grows, and a short tail with what may still change. So a
//! file is brought up to date by writing over its tail.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write as _};
use std::io::{self, Write};

use wakeline_core::TaskId;

use super::history::{Cause, History, Poll, TaskRecord};
use crate::words;

pub(super) const HEAD: &str = r#"{"displayTimeUnit":"ns","traceEvents":[
{"ph":"M","pid":1,"name":"process_name","args":{"name":"wakeline"}}"#;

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
            match written.polls < task.polls.len() {
                true => self.running.insert(*id),
                false => self.running.remove(id),
            };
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
            (task.polls[self.tasks[id].polls..].iter())
                .try_for_each(|poll| trace.poll(task, poll))?;
        }
        if let Some(overflow) = history.overflow() {
            let (ts, name) = (micros(history.end), JsonText(&overflow));
            write!(
                out,
                ",\n{{\"ph\":\"i\",\"s\":\"g\",\"pid\":1,\"ts\":{ts:?},\"name\":{name}}}"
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
            self.poll(task, poll)?;
            (written.polls, written.cause) = (index + 1, false);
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

    /// Writes a poll's slice, and the arrow from its cause.
    fn poll(&mut self, task: &TaskRecord, poll: &Poll) -> io::Result<()> {
        let outcome = match (poll.waits, poll.end) {
            (Some(waits), _) => format!(r#","waits on":{}"#, JsonText(&waits.to_string())),
            (None, None) => r#","unfinished":true"#.to_owned(),
            (None, Some(_)) => String::new(),
        };
        let nanos = (poll.end.unwrap_or(self.end).saturating_sub(poll.start)).max(1);
        self.event(
            poll.thread,
            poll.start,
            &slice("poll", &task.title(), nanos, task.id, &outcome),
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
        let by = by.map_or("null".to_owned(), |by| by.as_u64().to_string());
        let mut args = format!(r#","by":{by}"#);
        if let ("spawn", Some(location)) = (verb, task.location) {
            args += &format!(r#","location":{}"#, JsonText(&location.to_string()));
        }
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

/// The fields of a slice of `task`. Each of `more_args` follows a comma.
fn slice(category: &str, name: &str, nanos: u64, task: TaskId, more_args: &str) -> String {
    let (name, dur, task) = (JsonText(name), micros(nanos), task.as_u64());
    let args = format!(r#"{{"task":{task}{more_args}}}"#);
    format!(r#""ph":"X","cat":"{category}","name":{name},"dur":{dur:?},"args":{args}"#)
}
