//! Groups of bars, or of rows of marks, on a logarithmic axis.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use wakeline_trace::svg::{Anchor, CHAR_WIDTH, Canvas};

const WIDTH: f64 = 760.0;
const AXIS: [f64; 2] = [140.0, WIDTH - 80.0];
const TOP: f64 = 88.0;
const BAR: f64 = 14.0;
const GAP: f64 = 10.0;
const STYLE: &str = ".grey{fill:#9aa3ad}";

/// A name, and the values of each series. One value is drawn as a bar, and several as marks.
type Group<'a> = (&'a str, Vec<Vec<f64>>);

pub(super) struct Chart<'a> {
    pub(super) title: &'a str,
    pub(super) note: &'a str,
    /// For each bar of a group, its name and its class.
    pub(super) series: &'a [(&'a str, &'a str)],
    pub(super) groups: Vec<Group<'a>>,
    /// Where the bars begin, and the factor from one grid line to the next.
    pub(super) origin: f64,
    pub(super) step: f64,
    pub(super) show: fn(f64) -> String,
}

impl<'a> Chart<'a> {
    /// Ratios to tokio, on one thread and on two workers.
    pub(super) fn of_ratios(title: &'a str, groups: Vec<Group<'a>>) -> Self {
        Self {
            title,
            note: "tokio's cost ÷ wakeline's. Right of 1x, wakeline wins.",
            series: &[("1 thread", "grey"), ("2 workers", "poll")],
            groups,
            origin: 1.0,
            step: 2.0,
            show: |ratio| format!("{}x", (ratio * 100.0).round() / 100.0),
        }
    }

    pub(super) fn save(&self, path: &Path) -> Result<()> {
        let mut svg = Vec::new();
        self.draw(&mut svg)?;
        std::fs::write(path, svg).with_context(|| format!("write {}", path.display()))
    }

    fn draw(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let group_height = BAR * self.series.len() as f64 + GAP;
        let bottom = TOP + group_height * self.groups.len() as f64;
        let mut canvas = Canvas::open(out, self.title, (WIDTH, bottom + 32.0), STYLE)?;
        self.draw_head(&mut canvas)?;

        let steps = |value: f64| (value / self.origin).log(self.step);
        let values = || {
            self.groups
                .iter()
                .flat_map(|group| group.1.iter().flatten())
        };
        let low = values().map(|&it| steps(it)).fold(0.0, f64::min).floor();
        let high = values().map(|&it| steps(it)).fold(1.0, f64::max).ceil();
        let x = |value| AXIS[0] + (steps(value) - low) / (high - low) * (AXIS[1] - AXIS[0]);
        for step in low as i32..=high as i32 {
            let value = self.origin * self.step.powi(step);
            let class = if step == 0 { "axis" } else { "grid" };
            canvas.line(class, (x(value), TOP - GAP), (x(value), bottom))?;
            let at = (x(value), bottom + 12.0);
            canvas.text("muted", Anchor::Middle, at, &(self.show)(value))?;
        }
        for (index, (name, values)) in self.groups.iter().enumerate() {
            let top = TOP + group_height * index as f64;
            let at = (16.0, top + (group_height - GAP) / 2.0);
            canvas.text("", Anchor::Start, at, name)?;
            for (line, (values, (_, class))) in values.iter().zip(self.series).enumerate() {
                let y = top + BAR * (line as f64 + 0.5);
                self.draw_values(&mut canvas, values, class, x, y)?;
            }
        }
        canvas.close()
    }

    fn draw_values(
        &self,
        canvas: &mut Canvas<'_>,
        values: &[f64],
        class: &str,
        x: impl Fn(f64) -> f64,
        y: f64,
    ) -> io::Result<()> {
        let Some(most) = values.iter().copied().reduce(f64::max) else {
            return Ok(());
        };
        let mut end = x(most);
        if let [value] = *values {
            end = x(value.max(self.origin));
            canvas.bar(class, x(value.min(self.origin))..end, y, BAR - 3.0)?;
        } else {
            for &value in values {
                canvas.bar(class, x(value) - 1.5..x(value) + 1.5, y, BAR - 3.0)?;
            }
            let least = values.iter().copied().fold(most, f64::min);
            canvas.text(
                "muted",
                Anchor::End,
                (x(least) - 6.0, y),
                &(self.show)(least),
            )?;
        }
        canvas.text("muted", Anchor::Start, (end + 6.0, y), &(self.show)(most))
    }

    fn draw_head(&self, canvas: &mut Canvas<'_>) -> io::Result<()> {
        canvas.text("heading", Anchor::Start, (16.0, 20.0), self.title)?;
        canvas.text("muted", Anchor::Start, (16.0, 40.0), self.note)?;
        let mut left = AXIS[0];
        for (name, class) in self.series {
            canvas.bar(class, left..left + 12.0, 62.0, BAR - 3.0)?;
            canvas.text("", Anchor::Start, (left + 18.0, 62.0), name)?;
            left += 40.0 + CHAR_WIDTH * name.len() as f64;
        }
        Ok(())
    }
}
