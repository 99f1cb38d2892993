//! The `dump` command.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};
use wakeline_inspect::console::wire::{Await, Request, Task};

use crate::client::{Client, Runtime};
use crate::text::{count, escape};

pub(crate) fn as_text(socket: &Path) -> Result<String> {
    let report = Client::connect(socket)?.report(Request::Dump)?;
    let (process, runtimes) = (&report.process, count(report.runtimes.len(), "runtime"));
    let mut out = format!("process {} {:?}, {runtimes}\n", process.id, process.name);
    for runtime in &report.runtimes {
        let mut text = format!("\n{}: {}\n", runtime.title(), runtime.text.trim_end());
        for warning in &runtime.warnings {
            writeln!(text, "\nwarning: {}", warning.message)?;
        }
        (text.lines()).try_for_each(|line| writeln!(out, "{}", escape(line)))?;
    }
    Ok(out)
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
        match c.is_control() {
            true => write!(out, "\\u{:04x}", u32::from(c))?,
            false => out.push(c),
        }
    }
    Ok(out + "\n")
}

fn runtime(runtime: &Runtime) -> Value {
    let warnings = (runtime.warnings.iter())
        .map(|it| json!({ "kind": it.kind, "message": it.message, "tasks": it.tasks }));
    let mut object = json!({
        "id": runtime.sample.id,
        "name": runtime.sample.name,
        "workers": runtime.sample.workers.len(),
        "live_tasks": runtime.sample.tasks,
        "warnings": Value::from_iter(warnings),
    });
    object["tasks"] = runtime.tasks.iter().map(task).collect();
    object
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
    })
}

fn awaited(awaited: &Await) -> Value {
    let resource = (awaited.resource.as_ref())
        .map(|it| json!({ "name": it.name, "state": it.state, "holders": it.holders }));
    let frames = awaited.frames.iter().map(|frame| {
        json!({
            "function": frame.function,
            "file": frame.file,
            "line": frame.line,
            "is_library": frame.is_library,
        })
    });
    json!({
        "wait": awaited.wait,
        "resource": resource,
        "labels": awaited.labels,
        "count": awaited.count,
        "frames": Value::from_iter(frames),
    })
}
