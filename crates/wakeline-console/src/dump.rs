//! The `dump` command.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use wakeline_inspect::Frame;
use wakeline_inspect::console::wire::{Await, Backlog, Ending, Process, Request, Task, Warning};

use crate::client::{Client, Report, Runtime};
use crate::text::{count, escape};

pub(crate) fn as_text(socket: &Path) -> Result<String> {
    Ok(text_of(&Client::connect(socket)?.report(Request::Dump)?))
}

pub(crate) fn text_of(report: &Report) -> String {
    let Process { id, name, .. } = &report.process;
    let mut text = format!(
        "process {id} {name:?}, {}\n",
        count(report.runtimes.len(), "runtime")
    );
    for runtime in &report.runtimes {
        text += &format!("\n{}: {}\n", runtime.title(), runtime.text.trim_end());
    }
    text.lines()
        .flat_map(|line| [escape(line), "\n".into()])
        .collect()
}

pub(crate) fn as_json(socket: &Path) -> Result<String> {
    let report = Client::connect(socket)?.report(Request::Dump)?;
    let dump = json!({
        "pid": report.process.id,
        "program": report.process.name,
        "runtimes": Value::from_iter(report.runtimes.iter().map(runtime)),
    });
    // JSON lets DEL and the C1 codes through, and a terminal obeys those.
    let mut out = String::new();
    for c in dump.to_string().chars() {
        if c.is_control() {
            write!(out, "\\u{:04x}", u32::from(c))?;
        } else {
            out.push(c);
        }
    }
    Ok(out + "\n")
}

fn runtime(runtime: &Runtime) -> Value {
    let (suspicions, warnings): (Vec<_>, Vec<_>) =
        runtime.warnings.iter().partition(|it| it.is_suspicion);
    let mut object = json!({
        "id": runtime.sample.id,
        "name": runtime.sample.name,
        "workers": runtime.sample.workers.len(),
        "live_tasks": runtime.sample.tasks,
        "warnings": Value::from_iter(warnings.into_iter().map(warning)),
        "suspicions": Value::from_iter(suspicions.into_iter().map(warning)),
        "backlogs": Value::from_iter(runtime.backlogs.iter().map(backlog)),
        "ended": Value::from_iter(runtime.endings.iter().map(ending)),
    });
    object["tasks"] = runtime.tasks.iter().map(task).collect();
    object
}

fn warning(warning: &Warning) -> Value {
    json!({ "kind": warning.kind, "message": warning.message, "tasks": warning.tasks })
}

fn backlog(backlog: &Backlog) -> Value {
    json!({
        "channel": backlog.channel,
        "queued": backlog.queued,
        "age_seconds": backlog.age.as_secs_f64(),
        "growth_per_second": backlog.growth,
        "receiver": backlog.receiver,
    })
}

fn ending(ending: &Ending) -> Value {
    json!({
        "place": ending.place,
        "outcome": ending.outcome,
        "count": ending.count,
        "latest": ending.latest,
        "name": ending.name,
        "seconds_ago": ending.ago.as_secs_f64(),
    })
}

fn frames(frames: &[Frame]) -> Value {
    let frame = |frame: &Frame| {
        json!({
            "function": frame.function,
            "file": frame.file,
            "line": frame.line,
            "async_bodies": frame.bodies,
            "is_library": frame.is_library,
        })
    };
    frames.iter().map(frame).collect()
}

fn task(task: &Task) -> Value {
    json!({
        "id": task.id,
        "name": task.name,
        "place": task.place,
        "state": task.state,
        "polls": task.polls,
        "waited_seconds": task.waited.map(|it| it.as_secs_f64()),
        "busy_seconds": task.busy.map(|it| it.as_secs_f64()),
        "waits": task.waits,
        "sockets": task.sockets,
        "holds": task.holds,
        "awaits": Value::from_iter(task.awaits.iter().map(awaited)),
        "stack": task.stack.as_ref().map(|it| json!({ "summary": it.summary, "frames": frames(&it.frames) })),
    })
}

fn awaited(awaited: &Await) -> Value {
    let resource = awaited
        .resource
        .as_ref()
        .map(|it| json!({ "name": it.name, "state": it.state, "holders": it.holders }));
    json!({
        "wait": awaited.wait,
        "resource": resource,
        "labels": awaited.labels,
        "count": awaited.count,
        "frames": frames(&awaited.frames),
    })
}
