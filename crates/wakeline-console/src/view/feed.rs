//! The threads that talk to the program.

use std::path::{Path, PathBuf};
use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use wakeline_inspect::console::wire::{IDLE_LIMIT, Item, Request};

use super::Event;
use super::snapshot::{self, Readings, Snapshot};
use crate::client::Client;

const INTERVAL: Duration = Duration::from_secs(1);
/// The pause after a snapshot is at least this many times its length. That bounds what a program
/// with very many tasks spends on being watched.
const PAUSE_FACTOR: u32 = 9;
/// The most tasks of one warning that are traced.
const MAX_TRACES: usize = 16;

pub(super) struct Feed {
    socket: PathBuf,
    events: SyncSender<Event>,
}

impl Feed {
    /// Starts sending snapshots. When the program is gone, it waits for another at that path.
    pub(super) fn start(socket: &Path, client: Client, events: SyncSender<Event>) -> Self {
        let feed = Self {
            socket: socket.into(),
            events: events.clone(),
        };
        let socket = socket.to_owned();
        thread::spawn(move || {
            let mut client = Ok(client);
            loop {
                let lost = client.and_then(|client| watch(client, &events));
                let Err(error) = lost else { return };
                let reason = error.root_cause().to_string();
                if events.send(Event::Disconnected(reason)).is_err() {
                    return;
                }
                thread::sleep(INTERVAL);
                client = Client::connect(&socket);
            }
        });
        feed
    }

    pub(super) fn ask_for_resources(&self) {
        self.ask(|client| {
            let report = client.and_then(|mut client| client.report(Request::Dump));
            Event::Resources(
                report.map(|it| (snapshot::by_resource(&it), crate::dump::text_of(&it))),
            )
        });
    }

    pub(super) fn ask_for_traces(&self, tasks: Vec<u64>) {
        self.ask(move |client| {
            let text = client.and_then(|client| traces(client, &tasks));
            Event::Traces(tasks, text)
        });
    }

    /// On a connection of its own, so that snapshots go on meanwhile.
    fn ask(&self, job: impl FnOnce(Result<Client>) -> Event + Send + 'static) {
        let (socket, events) = (self.socket.clone(), self.events.clone());
        thread::spawn(move || events.send(job(Client::connect(&socket))).ok());
    }
}

/// Returns `Ok` when the view has closed.
fn watch(mut client: Client, events: &SyncSender<Event>) -> Result<()> {
    let mut last = Readings::default();
    // Rates need two readings, so the second comes soon.
    let mut interval = INTERVAL / 4;
    loop {
        let start = Instant::now();
        let report = client.report(Request::Snapshot)?;
        let pause = (start.elapsed() * PAUSE_FACTOR).clamp(interval, IDLE_LIMIT / 2);
        let snapshot = Box::new(Snapshot::new(report, &mut last));
        if events.send(Event::Snapshot(snapshot)).is_err() {
            return Ok(());
        }
        thread::sleep(pause);
        interval = INTERVAL;
    }
}

fn traces(mut client: Client, tasks: &[u64]) -> Result<String> {
    let mut traces = Vec::new();
    for &task in tasks.iter().take(MAX_TRACES) {
        let mut trace = format!("task {task} has ended");
        client.ask(Request::Trace(task), |item| {
            if let Item::Text(text) = item {
                trace = text;
            }
            Ok(())
        })?;
        traces.push(trace);
    }
    if tasks.len() > MAX_TRACES {
        traces.push(format!("and {} more", tasks.len() - MAX_TRACES));
    }
    Ok(traces.join("\n\n"))
}
