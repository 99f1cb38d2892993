//! The picture: a heading, a time axis, one lane per task, and a legend.

mod lane;

use std::io::{self, Write};

use wakeline_core::Outcome;

use self::lane::Lane;
use super::history::History;
use crate::svg::{Anchor, CHAR_WIDTH, Canvas};
use crate::words;

const MAX_LANES: usize = 100;

const WIDTH: f64 = 920.0;
const MARGIN: f64 = 20.0;
/// Where the lanes start and end.
const LEFT: f64 = 210.0;
const RIGHT: f64 = WIDTH - 40.0;
const TOP: f64 = 68.0;
const ROW: f64 = 28.0;

/// Places times from 0 to `end` across the lanes.
#[derive(Clone, Copy)]
struct Scale {
    end: u64,
}

impl Scale {
    fn x(self, nanos: u64) -> f64 {
        LEFT + (RIGHT - LEFT) * nanos as f64 / self.end.max(1) as f64
    }

    /// Round times for the axis, at most nine.
    fn ticks(self) -> impl Iterator<Item = u64> {
        let least = self.end.div_ceil(8).max(1);
        let power = 10_u64.pow(least.ilog10());
        let step = [1, 2, 5].into_iter().find(|step| step * power >= least);
        let step = step.unwrap_or(10) * power;
        (0..=self.end / step).map(move |tick| tick * step)
    }
}

pub(super) fn write(history: &History, out: &mut impl Write) -> io::Result<()> {
    let scale = Scale { end: history.end };
    let rows = history.in_order().take(MAX_LANES).zip(0..);
    let lanes: Vec<_> = rows
        .map(|(task, row)| {
            let y = TOP + ROW * (f64::from(row) + 0.5);
            Lane { task, scale, y }
        })
        .collect();
    let notes: Vec<_> = [history.overflow(), omission(history)]
        .into_iter()
        .flatten()
        .collect();
    let bottom = TOP + ROW * lanes.len() as f64;

    let height = bottom + ROW * (notes.len() + 2) as f64 - 6.0;
    let mut canvas = Canvas::open(out, "Timeline of tasks", (WIDTH, height), "")?;
    canvas.text("heading", Anchor::Start, (MARGIN, 26.0), &heading(history))?;
    for tick in scale.ticks() {
        canvas.line(
            "grid",
            (scale.x(tick), TOP - 4.0),
            (scale.x(tick), bottom + 4.0),
        )?;
        canvas.text(
            "muted",
            Anchor::Middle,
            (scale.x(tick), TOP - 14.0),
            &duration(tick),
        )?;
    }
    lanes.iter().try_for_each(|lane| lane.draw(&mut canvas))?;
    arrows(&mut canvas, &lanes)?;
    legend(&mut canvas, bottom + ROW)?;
    for (note, row) in notes.iter().zip(2..) {
        canvas.text(
            "warning",
            Anchor::Start,
            (MARGIN, bottom + ROW * f64::from(row)),
            note,
        )?;
    }
    canvas.close()
}

fn heading(history: &History) -> String {
    let (tasks, polls) = (
        plural(history.tasks.len(), "task"),
        plural(history.polls, "poll"),
    );
    format!("{tasks}, {polls} in {}", duration(history.end))
}

fn omission(history: &History) -> Option<String> {
    let tasks = history.tasks.len();
    (tasks > MAX_LANES).then(|| {
        format!("Only the first {MAX_LANES} of {tasks} tasks are drawn. Save as .json to see all.")
    })
}

/// Joins each spawn or wake by one drawn task to the poll of another.
fn arrows(canvas: &mut Canvas<'_>, lanes: &[Lane<'_>]) -> io::Result<()> {
    for lane in lanes {
        for (cause, x) in lane.causes() {
            let by = cause.by.filter(|&by| by != lane.task.id);
            if let Some(source) = lanes.iter().find(|source| Some(source.task.id) == by) {
                canvas.arrow((lane.scale.x(cause.at), source.y), (x, lane.y))?;
            }
        }
    }
    Ok(())
}

fn legend(canvas: &mut Canvas<'_>, y: f64) -> io::Result<()> {
    let mut x = MARGIN;
    // Captions the symbol that takes the next `width` pixels, and returns where that starts.
    let mut entry = |canvas: &mut Canvas<'_>, width: f64, caption: &str| {
        let start = x;
        x += width + 6.0;
        canvas.text("muted", Anchor::Start, (x, y), caption)?;
        x += CHAR_WIDTH * caption.len() as f64 + 10.0;
        io::Result::Ok(start)
    };
    for (class, width, height, caption) in [
        ("poll", 4.0, 14.0, "polled"),
        ("queued", 16.0, 6.0, "queued"),
        ("timer", 16.0, 12.0, "timer"),
        ("io", 16.0, 12.0, "I/O"),
        ("other", 16.0, 12.0, "other wait"),
    ] {
        let x = entry(canvas, width, caption)?;
        canvas.bar(class, x..x + width, y, height)?;
    }
    let x = entry(canvas, 14.0, "spawn or wake")? + 14.0;
    canvas.arrow((x, y - 6.0), (x, y + 5.0))?;
    for outcome in [Outcome::Completed, Outcome::Cancelled, Outcome::Panicked] {
        let x = entry(canvas, 8.0, words::outcome(outcome))?;
        mark(canvas, outcome, (x + 4.0, y))?;
    }
    Ok(())
}

/// A dot, a square or a ring, so that outcomes differ by more than colour.
fn mark(canvas: &mut Canvas<'_>, outcome: Outcome, (x, y): (f64, f64)) -> io::Result<()> {
    let class = words::outcome(outcome);
    if outcome == Outcome::Panicked {
        canvas.bar(class, x - 4.0..x + 4.0, y, 8.0)
    } else {
        canvas.dot(class, (x, y))
    }
}

/// Three significant digits, in the unit that suits: `1.5 ms`, `200 µs`.
fn duration(nanos: u64) -> String {
    let unit = 10_u64.pow(nanos.max(1).ilog10().saturating_sub(2));
    let rounded = (nanos + unit / 2) / unit * unit;
    match rounded {
        0 => "0".to_owned(),
        1..1_000 => format!("{rounded} ns"),
        1_000..1_000_000 => format!("{} µs", rounded as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{} ms", rounded as f64 / 1e6),
        _ => format!("{} s", rounded as f64 / 1e9),
    }
}

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_have_three_digits_and_a_fitting_unit() {
        let shown = [0, 999, 1_500, 999_600, 500_161_000, 1_004_000_000].map(duration);
        assert_eq!(shown, ["0", "999 ns", "1.5 µs", "1 ms", "500 ms", "1 s"]);
    }

    #[test]
    fn ticks_are_round_and_few() {
        let ticks = |end| Scale { end }.ticks().collect::<Vec<_>>();
        assert_eq!(ticks(0), [0]);
        assert_eq!(ticks(1_003), [0, 200, 400, 600, 800, 1_000]);
        assert_eq!(ticks(70), [0, 10, 20, 30, 40, 50, 60, 70]);
        assert!((1..3_000).all(|end| ticks(end).len() <= 9));
    }
}
