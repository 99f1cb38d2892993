//! What the view shows, and what each key does to that.

use std::time::Instant;

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

use super::feed::Feed;
use super::list::{Groups, List};
use super::page::Page;
use super::snapshot::{Snapshot, Summary};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tab {
    Tasks,
    Workers,
    Resources,
    Warnings,
    Dump,
}

pub(super) const TABS: [Tab; 5] = [
    Tab::Tasks,
    Tab::Workers,
    Tab::Resources,
    Tab::Warnings,
    Tab::Dump,
];

/// Await traces, shown over a tab.
pub(super) struct Traces {
    tasks: Vec<u64>,
    pub(super) text: String,
    pub(super) page: Page,
}

/// Only a traced poll tells which resource a task waits on, so they are listed on request.
pub(super) enum Listing {
    NotAsked,
    Asked,
    Done(Instant),
    Failed(String),
}

pub(super) struct App {
    feed: Feed,
    pub(super) summary: Summary,
    /// Why there is no connection. The last snapshot stays in view.
    pub(super) disconnected: Option<String>,
    pub(super) is_paused: bool,
    pub(super) is_typing: bool,
    pub(super) tab: Tab,
    pub(super) tasks: List,
    pub(super) workers: TableState,
    pub(super) resources: List,
    pub(super) listing: Listing,
    pub(super) warnings: Page,
    /// The text of the dump that `resources` come from.
    pub(super) dump: String,
    pub(super) dump_page: Page,
    pub(super) traces: Option<Traces>,
    /// The lines that Page Down moves by.
    pub(super) page_height: isize,
}

impl App {
    pub(super) fn new(feed: Feed) -> Self {
        Self {
            feed,
            summary: Summary::default(),
            disconnected: None,
            is_paused: false,
            is_typing: false,
            tab: Tab::Tasks,
            tasks: List::default(),
            workers: TableState::new(),
            resources: List::default(),
            listing: Listing::NotAsked,
            warnings: Page::default(),
            dump: String::new(),
            dump_page: Page::default(),
            traces: None,
            page_height: 1,
        }
    }

    pub(super) fn on_snapshot(&mut self, snapshot: Snapshot) {
        self.disconnected = None;
        if !self.is_paused {
            self.summary = snapshot.summary;
            self.tasks.replace(snapshot.tasks);
        }
    }

    pub(super) fn on_resources(&mut self, resources: Result<(Groups, String)>) {
        self.listing = match resources {
            Ok((groups, dump)) => {
                self.dump = dump;
                self.resources.replace(groups);
                Listing::Done(Instant::now())
            }
            Err(error) => Listing::Failed(error.root_cause().to_string()),
        };
    }

    pub(super) fn on_traces(&mut self, tasks: &[u64], text: Result<String>) {
        if let Some(traces) = self.traces.as_mut().filter(|it| it.tasks == tasks) {
            traces.text = text.unwrap_or_else(|error| format!("No trace: {error:#}"));
        }
    }

    /// The list in view, if there is one.
    pub(super) fn list(&mut self) -> Option<&mut List> {
        match self.tab {
            _ if self.traces.is_some() => None,
            Tab::Tasks => Some(&mut self.tasks),
            Tab::Resources => Some(&mut self.resources),
            Tab::Workers | Tab::Warnings | Tab::Dump => None,
        }
    }

    pub(super) fn quits_on(&self, key: KeyEvent) -> bool {
        match key.code {
            KeyCode::Char('c') => key.modifiers.contains(KeyModifiers::CONTROL),
            KeyCode::Char('q') => !self.is_typing,
            _ => false,
        }
    }

    pub(super) fn on_key(&mut self, key: KeyEvent) {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return;
        }
        let step = |by| TABS[(self.tab as usize + by) % TABS.len()];
        match key.code {
            KeyCode::Char(c) if self.is_typing => self.edit_filter(|filter| filter.push(c)),
            KeyCode::Backspace if self.is_typing => self.edit_filter(|it| _ = it.pop()),
            KeyCode::Enter if self.is_typing => self.is_typing = false,
            KeyCode::Esc if self.traces.is_some() => self.traces = None,
            KeyCode::Esc => {
                self.is_typing = false;
                self.edit_filter(String::clear);
            }
            KeyCode::Enter => self.enter(),
            KeyCode::Char('/') => self.is_typing = self.list().is_some(),
            KeyCode::Char('s') => self.list().into_iter().for_each(List::sort_by_next),
            KeyCode::Char('p') => self.is_paused = !self.is_paused,
            KeyCode::Char('r') => self.trace_again(),
            KeyCode::Char(digit @ '1'..='5') => self.open(TABS[digit as usize - '1' as usize]),
            KeyCode::Tab | KeyCode::Right => self.open(step(1)),
            KeyCode::BackTab | KeyCode::Left => self.open(step(TABS.len() - 1)),
            KeyCode::Down | KeyCode::Char('j') => self.move_by(1),
            KeyCode::Up | KeyCode::Char('k') => self.move_by(-1),
            KeyCode::PageDown => self.move_by(self.page_height),
            KeyCode::PageUp => self.move_by(-self.page_height),
            KeyCode::End | KeyCode::Char('G') => self.move_by(isize::MAX),
            KeyCode::Home | KeyCode::Char('g') => self.move_by(isize::MIN),
            _ => {}
        }
    }

    fn edit_filter(&mut self, edit: impl FnOnce(&mut String)) {
        if let Some(list) = self.list() {
            list.edit_filter(edit);
        }
    }

    fn open(&mut self, tab: Tab) {
        (self.tab, self.traces, self.is_typing) = (tab, None, false);
        if !self.is_paused {
            self.trace_again();
        }
    }

    fn trace_again(&mut self) {
        if let Some(traces) = &self.traces {
            self.feed.ask_for_traces(traces.tasks.clone());
        } else if matches!(self.tab, Tab::Resources | Tab::Dump)
            && !matches!(self.listing, Listing::Asked)
        {
            self.listing = Listing::Asked;
            self.feed.ask_for_resources();
        }
    }

    fn enter(&mut self) {
        let tasks = if self.traces.take().is_some() {
            Vec::new()
        } else if self.tab == Tab::Warnings {
            let warnings = self.summary.warnings.iter();
            warnings.flat_map(|it| it.tasks.clone()).collect()
        } else {
            Vec::from_iter(self.list().and_then(List::enter))
        };
        if !tasks.is_empty() {
            let (text, page) = ("Tracing…".into(), Page::default());
            self.traces = Some(Traces { tasks, text, page });
            self.trace_again();
        }
    }

    fn move_by(&mut self, lines: isize) {
        match (&mut self.traces, self.tab) {
            (Some(traces), _) => traces.page.move_by(lines),
            (None, Tab::Tasks) => self.tasks.move_by(lines),
            (None, Tab::Resources) => self.resources.move_by(lines),
            (None, Tab::Warnings) => self.warnings.move_by(lines),
            (None, Tab::Dump) => self.dump_page.move_by(lines),
            (None, Tab::Workers) => {
                let selected = self.workers.selected().unwrap_or(0);
                self.workers
                    .select(Some(selected.saturating_add_signed(lines)));
            }
        }
    }
}
