//! Chrome's trace-event format, which Perfetto reads.
//!
//! Each poll is a slice on its thread. An arrow can only join two slices, and a wake often comes
//! from outside any poll, so each spawn and wake is a slice too, one nanosecond long.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value, json};
use wakeline_core::TaskId;

use super::history::{Cause, History, Life, Poll};
use crate::words;

pub(super) fn write(history: &History, out: &mut impl Write) -> io::Result<()> {
    let other = json!({ "dropped_events": history.dropped });
    let process =
        json!({ "ph": "M", "pid": 1, "name": "process_name", "args": { "name": "wakeline" } });
    write!(
        out,
        r#"{{"displayTimeUnit":"ns","otherData":{other},"traceEvents":["#
    )?;
    write!(out, "\n{process}")?;
    let mut trace = Trace {
        out,
        end: history.end,
        arrows: 0,
        threads: BTreeMap::new(),
    };
    for life in history.tasks.values() {
        trace.life(life)?;
    }
    if let Some(overflow) = history.overflow() {
        let ts = micros(history.end);
        trace.event(&json!({ "ph": "i", "s": "g", "pid": 1, "ts": ts, "name": overflow }))?;
    }
    trace.name_threads()?;
    writeln!(out, "\n]}}")
}

fn micros(nanos: u64) -> f64 {
    nanos as f64 / 1e3
}

struct Trace<'a, W> {
    out: &'a mut W,
    end: u64,
    arrows: u64,
    /// The threads seen so far, and which worker each was.
    threads: BTreeMap<u32, Option<u32>>,
}

impl<W: Write> Trace<'_, W> {
    fn life(&mut self, life: &Life) -> io::Result<()> {
        let title = life.title();
        for poll in &life.polls {
            self.poll(life, &title, poll)?;
        }
        if let Some(cause) = life.queued {
            self.cause(life, &title, cause)?;
        }
        if let Some(finish) = life.finish {
            let name = format!("{title} {}", words::outcome(finish.outcome));
            let event = json!({ "ph": "i", "s": "t", "cat": "finish", "name": name });
            self.event_at(finish.thread, finish.at, event)?;
        }
        Ok(())
    }

    fn poll(&mut self, life: &Life, title: &str, poll: &Poll) -> io::Result<()> {
        let mut args = json!({ "task": life.id.as_u64() });
        if let Some(waits) = poll.waits {
            args["waits on"] = waits.to_string().into();
        }
        if poll.end.is_none() {
            args["unfinished"] = true.into();
        }
        let dur = micros((poll.end.unwrap_or(self.end).saturating_sub(poll.start)).max(1));
        let slice = json!({ "ph": "X", "cat": "poll", "name": title, "dur": dur, "args": args });
        self.event_at(poll.thread, poll.start, slice)?;
        if poll.worker.is_some() {
            self.threads.insert(poll.thread, poll.worker);
        }
        let Some(cause) = poll.cause else {
            return Ok(());
        };
        self.cause(life, title, cause)?;
        self.arrows += 1;
        let (verb, id) = (cause.verb, self.arrows);
        let tail = json!({ "ph": "s", "cat": verb, "name": verb, "id": id });
        // "bp" ties the head to the slice around it, and not to the next one.
        let head = json!({ "ph": "f", "bp": "e", "cat": verb, "name": verb, "id": id });
        self.event_at(cause.thread, cause.at, tail)?;
        self.event_at(poll.thread, poll.start, head)
    }

    fn cause(&mut self, life: &Life, title: &str, cause: Cause) -> io::Result<()> {
        let mut args = json!({ "task": life.id.as_u64(), "by": cause.by.map(TaskId::as_u64) });
        if let ("spawn", Some(location)) = (cause.verb, life.location) {
            args["location"] = location.to_string().into();
        }
        let (cat, name, dur) = (cause.verb, format!("{} {title}", cause.verb), micros(1));
        let slice = json!({ "ph": "X", "cat": cat, "name": name, "dur": dur, "args": args });
        self.event_at(cause.thread, cause.at, slice)
    }

    fn name_threads(&mut self) -> io::Result<()> {
        for (tid, worker) in std::mem::take(&mut self.threads) {
            let name = worker.map_or(format!("thread {tid}"), |index| format!("worker {index}"));
            let args = json!({ "name": name });
            self.event(
                &json!({ "ph": "M", "pid": 1, "tid": tid, "name": "thread_name", "args": args }),
            )?;
        }
        Ok(())
    }

    fn event_at(&mut self, thread: u32, nanos: u64, mut event: Value) -> io::Result<()> {
        self.threads.entry(thread).or_default();
        event["pid"] = 1.into();
        event["tid"] = thread.into();
        event["ts"] = micros(nanos).into();
        self.event(&event)
    }

    fn event(&mut self, event: &Value) -> io::Result<()> {
        self.out.write_all(b",\n")?;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }
}
