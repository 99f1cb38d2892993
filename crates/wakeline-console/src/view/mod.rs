//! The live view.
//!
//! The main thread only draws. Keys, signals and the program's replies come from other threads, as
//! [`Event`]s, so a slow program never holds up a key.

mod app;
mod feed;
mod list;
mod page;
mod screen;
mod snapshot;
mod workers;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use anyhow::{Result, ensure};
use crossterm::event::{self, KeyEvent};
use ratatui::DefaultTerminal;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use self::app::App;
use self::feed::Feed;
use self::list::Groups;
use self::snapshot::Snapshot;
use crate::client::Client;

/// Bounds the snapshots that wait for a terminal which has stopped reading.
const QUEUED_EVENTS: usize = 2;

enum Event {
    Key(KeyEvent),
    Resize,
    Snapshot(Box<Snapshot>),
    /// With the reason.
    Disconnected(String),
    Resources(Result<(Groups, String)>),
    /// With the tasks that were asked for.
    Traces(Vec<u64>, Result<String>),
    Quit,
}

pub(crate) fn run(socket: &Path) -> Result<()> {
    ensure!(
        io::stdout().is_terminal(),
        "the live view needs a terminal; scripts have the commands dump, metrics and timeline"
    );
    let client = Client::connect(socket)?;
    let (sender, events) = mpsc::sync_channel(QUEUED_EVENTS);
    let app = App::new(Feed::start(socket, client, sender.clone()));
    forward_signals(sender.clone())?;
    // This also restores the terminal before a panic's message.
    let shown = ratatui::try_init().and_then(|terminal| {
        forward_keys(sender);
        show(app, terminal, &events)
    });
    // It fails only if the terminal is gone.
    let _ = ratatui::try_restore();
    Ok(shown?)
}

fn show(mut app: App, mut terminal: DefaultTerminal, events: &Receiver<Event>) -> io::Result<()> {
    loop {
        terminal.draw(|frame| screen::draw(&mut app, frame))?;
        match events.recv().unwrap_or(Event::Quit) {
            Event::Key(key) if app.quits_on(key) => return Ok(()),
            Event::Key(key) => app.on_key(key),
            Event::Resize => {}
            Event::Snapshot(snapshot) => app.on_snapshot(*snapshot),
            Event::Disconnected(reason) => app.disconnected = Some(reason),
            Event::Resources(resources) => app.on_resources(resources),
            Event::Traces(tasks, text) => app.on_traces(&tasks, text),
            Event::Quit => return Ok(()),
        }
    }
}

fn forward_signals(events: SyncSender<Event>) -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    thread::spawn(move || {
        signals
            .forever()
            .try_for_each(|_| events.send(Event::Quit).ok())
    });
    Ok(())
}

fn forward_keys(events: SyncSender<Event>) {
    thread::spawn(move || {
        loop {
            let event = match event::read() {
                Ok(event::Event::Key(key)) => Event::Key(key),
                Ok(event::Event::Resize(..)) => Event::Resize,
                Ok(_) => continue,
                Err(_) => Event::Quit,
            };
            if events.send(event).is_err() {
                return;
            }
        }
    });
}
