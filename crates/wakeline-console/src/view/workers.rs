//! The table of workers, and the histograms of the selected one.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Max};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Row, Table, TableState};
use wakeline_inspect::metrics::{Histogram, WorkerSample};

use super::snapshot::Summary;
use crate::text::{duration, number};

const BUSY_BAR: usize = 16;

#[derive(Default)]
pub(super) struct Worker {
    name: String,
    /// The share of the time since the last snapshot. It is unknown in the first.
    busy: Option<f64>,
    polls_per_second: Option<u64>,
    queue_depth: u64,
    steals: u64,
    parks: u64,
    poll_times: Histogram,
    wake_delays: Histogram,
}

impl Worker {
    pub(super) fn new(
        name: String,
        now: &WorkerSample,
        before: Option<&WorkerSample>,
        elapsed: Duration,
    ) -> Self {
        let before = before.filter(|_| !elapsed.is_zero());
        let busy = before.map(|before| now.busy_time.saturating_sub(before.busy_time));
        let polls = before.map(|before| now.polls.saturating_sub(before.polls));
        Self {
            name,
            busy: busy.map(|busy| busy.div_duration_f64(elapsed).min(1.0)),
            polls_per_second: polls.map(|it| (it as f64 / elapsed.as_secs_f64()).round() as u64),
            queue_depth: now.queue_depth,
            steals: now.steals,
            parks: now.parks,
            poll_times: now.poll_times.clone().unwrap_or_default(),
            wake_delays: now.wake_delays.clone().unwrap_or_default(),
        }
    }

    pub(super) fn total(workers: &[Self]) -> Self {
        let sum = |figure: fn(&Self) -> u64| workers.iter().map(figure).sum();
        let share = |worker: &Self| Some(worker.busy? / workers.len() as f64);
        let mut total = Self {
            name: "all".into(),
            busy: workers.iter().map(share).sum(),
            polls_per_second: workers.iter().map(|it| it.polls_per_second).sum(),
            queue_depth: sum(|it| it.queue_depth),
            steals: sum(|it| it.steals),
            parks: sum(|it| it.parks),
            ..Self::default()
        };
        for worker in workers {
            total.poll_times.merge(&worker.poll_times);
            total.wake_delays.merge(&worker.wake_delays);
        }
        total
    }

    fn row(&self) -> Row<'_> {
        let right = |text: String| Line::from(text).right_aligned();
        let percent = self
            .busy
            .map(|share| format!("{:.0}%", share.abs() * 100.0));
        Row::new([
            Line::from(&*self.name),
            right(percent.unwrap_or("-".into())),
            Line::from(bar(self.busy.unwrap_or(0.0), BUSY_BAR)),
            right(number(self.queue_depth)),
            right(self.polls_per_second.map_or("-".into(), number)),
            right(number(self.steals)),
            right(number(self.parks)),
        ])
    }
}

/// A share above zero always shows.
fn bar(share: f64, width: usize) -> String {
    let eighths = (share * (width * 8) as f64).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

pub(super) fn draw(frame: &mut Frame, area: Rect, summary: &Summary, state: &mut TableState) {
    let workers = &summary.workers;
    let height = Histogram::default().counts.len() as u16 + 2;
    let [table, totals, charts] = Layout::vertical([Fill(1), Length(1), Max(height)]).areas(area);
    let figures = format!(
        "  spare threads {}   hand-overs {}   mean wait to run {}",
        number(summary.spare_threads),
        number(summary.hand_overs),
        summary.mean_wait.map_or("-".into(), duration)
    );
    frame.render_widget(Line::from(figures), totals);
    let right = |name| Line::from(name).right_aligned();
    let head = ["WORKER".into(), right("BUSY"), "".into()];
    let head = (head.into_iter()).chain(["QUEUE", "POLLS/S", "STEALS", "PARKS"].map(right));
    let widths = [Max(20), Length(4), Length(BUSY_BAR as u16)];
    let widths = widths.into_iter().chain([Length(8); 4]);
    let selected = state.selected().unwrap_or(0);
    let selected = selected.min(workers.len().saturating_sub(1));
    state.select(Some(selected));
    let rows = Table::new(workers.iter().map(Worker::row), widths)
        .header(Row::new(head).bold())
        .highlight_symbol("> ")
        .row_highlight_style(Style::new().cyan());
    frame.render_stateful_widget(rows, table, state);

    if let Some(worker) = workers.get(selected) {
        let [left, right] = Layout::horizontal([Fill(1); 2]).spacing(2).areas(charts);
        draw_histogram(frame, left, "POLL TIME", &worker.poll_times);
        draw_histogram(frame, right, "WAKE-TO-POLL DELAY", &worker.wake_delays);
    }
}

fn draw_histogram(frame: &mut Frame, area: Rect, title: &str, histogram: &Histogram) {
    let total: f64 = histogram.counts.iter().map(|&count| count as f64).sum();
    let most = histogram.counts.into_iter().max().unwrap_or(0).max(1);
    let mean = (total > 0.0).then(|| format!("  mean {}", duration(histogram.sum.div_f64(total))));
    let title = Line::from(vec![title.bold(), mean.unwrap_or_default().into()]);
    let mut lines = vec![Line::default(), title];
    for (bound, count) in histogram.buckets() {
        let bound = bound.map_or("more".into(), |bound| format!("≤{}", duration(bound)));
        let label = format!("{bound:>6} {:>6} ", number(count));
        let width = usize::from(area.width).saturating_sub(label.chars().count());
        let bar = bar(count as f64 / most as f64, width);
        lines.push(Line::from(vec![label.into(), bar.cyan()]));
    }
    frame.render_widget(Text::from(lines), area);
}
