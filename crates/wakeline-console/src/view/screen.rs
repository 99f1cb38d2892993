//! The frame around each tab: a status line, the tabs' names and the keys.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::app::{App, Listing, TABS, Tab};
use super::workers;
use crate::text::{count, duration, escape};

pub(super) fn draw(app: &mut App, frame: &mut Frame) {
    let parts = Layout::vertical([Length(1), Length(1), Fill(1), Length(1)]);
    let [top, names, body, bottom] = parts.areas(frame.area());
    app.page_height = body.height.saturating_sub(1).max(1) as isize;
    frame.render_widget(status(app), top);
    frame.render_widget(tabs(app), names);
    draw_body(app, frame, body);
    frame.render_widget(keys(app), bottom);
}

fn status(app: &App) -> Line<'static> {
    let summary = &app.summary;
    if let Some(reason) = &app.disconnected {
        return Line::from(format!("DISCONNECTED: {}", escape(reason)))
            .red()
            .bold();
    }
    let Some(workers) = summary.workers.len().checked_sub(1) else {
        return Line::from("Connecting…");
    };
    let figures = format!(
        "  pid {}  {}  {}  {} in the global queue",
        summary.process.id,
        count(summary.tasks, "task"),
        count(workers, "worker"),
        summary.global_queue_depth,
    );
    Line::from(vec![
        if app.is_paused { "PAUSED  " } else { "" }.yellow(),
        escape(&summary.process.name).into_owned().bold(),
        figures.into(),
    ])
}

fn tabs(app: &App) -> Line<'static> {
    let mut warnings = app.summary.warnings.iter().filter(|it| !it.is_suspicion);
    let name = |tab: Tab| {
        let name = match (tab, warnings.clone().count()) {
            (Tab::Tasks, _) => " 1 Tasks ".into(),
            (Tab::Workers, _) => " 2 Workers ".into(),
            (Tab::Resources, _) => " 3 Resources ".into(),
            (Tab::Dump, _) => " 5 Dump ".into(),
            (Tab::Warnings, 0) => " 4 Warnings ".into(),
            (Tab::Warnings, warnings) => format!(" 4 Warnings ({warnings}) ").red(),
        };
        if tab == app.tab {
            name.reversed()
        } else {
            name
        }
    };
    let mut names: Vec<Span> = TABS.map(name).into();
    if matches!(app.tab, Tab::Resources | Tab::Dump) {
        names.push(match &app.listing {
            Listing::NotAsked => "".into(),
            Listing::Asked => "  tracing…".dim(),
            Listing::Done(at) => {
                let age = duration(Duration::from_secs(at.elapsed().as_secs().max(1)));
                format!("  traced {age} ago").dim()
            }
            Listing::Failed(reason) => format!("  {}", escape(reason)).red(),
        });
    } else if let Some(warning) = warnings.next() {
        names.push(format!("  {}", escape(&warning.kind)).red().bold());
    } else if let Some(suspicion) = app.summary.warnings.first() {
        names.push(format!("  {}", escape(&suspicion.kind)).yellow());
    }
    names.into()
}

fn draw_body(app: &mut App, frame: &mut Frame, area: Rect) {
    if let Some(traces) = &mut app.traces {
        return traces.page.draw(frame, area, &traces.text);
    }
    match app.tab {
        Tab::Tasks => app.tasks.draw(frame, area, "WAITING ON", "No tasks."),
        Tab::Workers => workers::draw(frame, area, &app.summary, &mut app.workers),
        Tab::Resources => {
            let empty = match app.listing {
                Listing::Done(_) => "No task waits on a lock, a channel or a socket.",
                _ => "",
            };
            app.resources.draw(frame, area, "WAITING AT", empty);
        }
        Tab::Dump => app.dump_page.draw(frame, area, &app.dump),
        Tab::Warnings => {
            let messages = Vec::from_iter(app.summary.warnings.iter().map(|it| &*it.message));
            let text = if messages.is_empty() {
                "No warning or suspicion at present.".into()
            } else {
                messages.join("\n\n")
            };
            app.warnings.draw(frame, area, &text);
        }
    }
}

fn keys(app: &mut App) -> Line<'static> {
    let filter = app.list().map(|list| escape(&list.filter).into_owned());
    let keys = match app.tab {
        _ if app.is_typing => "Enter keep,Esc clear",
        _ if app.traces.is_some() => "↑↓ scroll,r trace again,Esc back,q quit",
        _ if filter.as_ref().is_some_and(|it| !it.is_empty()) => {
            "Esc clear,↑↓ move,Enter trace/open,s sort,q quit"
        }
        Tab::Tasks => "1-5 tab,↑↓ move,Enter trace/open,s sort,/ filter,p pause,q quit",
        Tab::Workers => "1-5 tab,↑↓ choose a worker,p pause,q quit",
        Tab::Resources => "1-5 tab,↑↓ move,Enter trace/open,s sort,/ filter,r refresh,q quit",
        Tab::Dump => "1-5 tab,↑↓ scroll,r refresh,q quit",
        Tab::Warnings => "1-5 tab,↑↓ scroll,Enter trace their tasks,p pause,q quit",
    };
    let mut line = Line::default();
    if let Some(filter) = filter.filter(|it| app.is_typing || !it.is_empty()) {
        let cursor = if app.is_typing { "_" } else { "" };
        line.push_span(format!("/{filter}{cursor}  ").yellow());
    }
    for (key, action) in keys.split(',').filter_map(|it| it.split_once(' ')) {
        line.extend([key.bold(), format!(" {action}  ").dim()]);
    }
    line
}
