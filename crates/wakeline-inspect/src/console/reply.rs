//! The answer to each request.

use std::io::{self, Write};
use std::sync::{Arc, LazyLock, Mutex, TryLockError};
use std::time::{Duration, Instant};
use std::{env, process};

use wakeline_core::TaskId;
use wakeline_diagnostics::{Dump, Monitored, Warning};
use wakeline_trace::{Format, Timeline};

use super::connection::Connection;
use super::registry::{Runtime, runtimes};
use super::wire::{self, Item, MAX_DURATION, Process, Request, TimelineFormat};
use crate::metrics::PollTimer;
use crate::{Options, dump};

/// What a client keeps between its requests.
#[derive(Default)]
pub(super) struct Session {
    /// From its first snapshot on, so that busy times add up.
    timers: Vec<Arc<PollTimer>>,
}

impl Session {
    pub(super) fn answer(&mut self, request: Request, out: &mut Connection) -> io::Result<()> {
        out.send(Item::Process(this_process()))?;
        match request {
            Request::Metrics(duration) | Request::Timeline(_, duration)
                if duration > MAX_DURATION =>
            {
                let reason = format!("it records for at most {MAX_DURATION:?}");
                return out.send(Item::Refusal(reason));
            }
            Request::Snapshot => {
                self.timers = time_polls();
                runtimes().iter().try_for_each(|it| snapshot(it, out))?;
            }
            Request::Dump => runtimes().iter().try_for_each(|it| traced_dump(it, out))?,
            Request::Trace(task) => runtimes().iter().try_for_each(|it| trace(it, task, out))?,
            Request::Metrics(duration) => {
                let _timers = (!duration.is_zero()).then(time_polls);
                out.wait(duration)?;
                (runtimes().iter()).try_for_each(|it| out.send(Item::Runtime(it.sample())))?;
            }
            Request::Record(is_on) => runtimes().iter().for_each(|it| it.record(is_on)),
            Request::Recorded(_) if !runtimes().iter().any(|it| it.is_recorded()) => {
                let reason =
                    "nothing is recorded: run `recorder start` first, or set WAKELINE_TRACE";
                return out.send(Item::Refusal(reason.into()));
            }
            Request::Timeline(format, _) | Request::Recorded(format) => {
                // One at a time, which bounds the memory that clients can take.
                static RECORDING: Mutex<()> = Mutex::new(());
                let turn = RECORDING.try_lock();
                if matches!(turn, Err(TryLockError::WouldBlock)) {
                    return out.send(Item::Refusal("another client records a timeline".into()));
                }
                let timeline = match request {
                    Request::Timeline(_, duration) => record_for(duration, out)?,
                    _ => Timeline::of_process(),
                };
                send_timeline(&timeline, format, out)?;
            }
        }
        out.send(Item::End)
    }
}

fn this_process() -> Process {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let path = env::current_exe().unwrap_or_default();
    Process {
        id: process::id().into(),
        name: (path.file_name().unwrap_or_default().to_string_lossy()).into(),
        clock: START.elapsed(),
    }
}

fn time_polls() -> Vec<Arc<PollTimer>> {
    runtimes().iter().map(|it| it.time_polls()).collect()
}

fn send_warnings(warnings: &[Warning], out: &mut Connection) -> io::Result<()> {
    warnings
        .iter()
        .try_for_each(|warning| out.send(Item::Warning(warning.into())))
}

fn send_tasks(runtime: &Runtime, dump: &Dump, out: &mut Connection) -> io::Result<()> {
    let timer = runtime.timer();
    dump.tasks().iter().try_for_each(|task| {
        let busy = timer.as_ref().map(|timer| timer.busy_time(task.id));
        // The timer has not seen the start of a poll that was under way when it started.
        out.send(Item::Task(wire::Task::new(
            task,
            busy.max(task.running_for),
        )))
    })
}

/// Polls no task.
fn snapshot(runtime: &Runtime, out: &mut Connection) -> io::Result<()> {
    let executor = runtime.source.executor();
    out.send(Item::Runtime(runtime.sample()))?;
    send_warnings(&executor.monitor().standing(), out)?;
    send_tasks(runtime, &executor.dump(), out)
}

fn traced_dump(runtime: &Runtime, out: &mut Connection) -> io::Result<()> {
    out.send(Item::Runtime(runtime.sample()))?;
    let dump = dump(runtime.source.executor(), &Options::new());
    send_warnings(dump.warnings(), out)?;
    send_tasks(runtime, &dump, out)?;
    for backlog in dump.backlogs() {
        out.send(Item::Backlog(backlog.into()))?;
    }
    for ending in dump.endings() {
        out.send(Item::Ending(ending.into()))?;
    }
    out.send(Item::Text(dump.to_string()))
}

/// Sends nothing if the task is not this runtime's.
fn trace(runtime: &Runtime, task: u64, out: &mut Connection) -> io::Result<()> {
    let Some(task) = TaskId::from_u64(task) else {
        return Ok(());
    };
    let dump = dump(runtime.source.executor(), &Options::new().only(task));
    let mut tasks = dump.tasks().iter();
    tasks.try_for_each(|task| out.send(Item::Text(format!("{task:#}"))))
}

fn record_for(duration: Duration, out: &mut Connection) -> io::Result<Arc<Timeline>> {
    let timeline = Arc::new(Timeline::new());
    let attach = |it: &Arc<Runtime>| it.source.executor().attach_observer(timeline.clone());
    let attached: Vec<_> = runtimes().iter().map(attach).collect();
    out.wait(duration)?;
    drop(attached);
    Ok(timeline)
}

fn send_timeline(
    timeline: &Timeline,
    format: TimelineFormat,
    out: &mut Connection,
) -> io::Result<()> {
    let format = match format {
        TimelineFormat::Json => Format::Json,
        TimelineFormat::Svg => Format::Svg,
    };
    timeline.write(format, Chunks(out))?;
    out.send(Item::Dropped(timeline.dropped()))
}

/// Sends each write as an item, so that no whole file is held in memory.
struct Chunks<'a>(&'a mut Connection);

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(Item::Bytes(bytes.into()))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
