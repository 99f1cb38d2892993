//! The ratios to tokio as bars on a logarithmic axis, one panel a flavour.

use std::fmt::{self, Write};

use super::comparison::Measured;
use super::flavour;
use crate::runtimes::Contender::Tokio;

const LABELS: f64 = 150.0;
const PANEL: f64 = 370.0;
/// The part of a panel that is kept free for the figure beside the longest bar.
const GUTTER: f64 = 60.0;
const TOP: f64 = 96.0;
const LINE: f64 = 22.0;

const STYLE: &str = "text{font:12px system-ui,sans-serif;fill:#24292f}\
    .title{font-size:16px;font-weight:600}.head{font-weight:600}.note{fill:#6e7781}\
    .end{text-anchor:end}.middle{text-anchor:middle}\
    .win{fill:#2f81b7}.loss{fill:#d9722b}\
    .grid{stroke:#e4e7eb}.level{stroke:#6e7781}.floor{stroke:#24292f;stroke-width:2}";

/// Places ratios between two powers of two, given as exponents.
struct Axis {
    left: f64,
    low: i32,
    high: i32,
}

impl Axis {
    fn spanning(panel: &[Measured], left: f64) -> Self {
        let marks = |it: &Measured| [it.ratio(Tokio), it.row.floor(Tokio, it.threads)];
        let exponents = || panel.iter().flat_map(marks).flatten().map(f64::log2);
        Self {
            left,
            low: exponents().fold(-1.0, f64::min).floor() as i32,
            high: exponents().fold(1.0, f64::max).ceil() as i32,
        }
    }

    fn x(&self, ratio: f64) -> f64 {
        let share = (ratio.log2() - f64::from(self.low)) / f64::from(self.high - self.low);
        (self.left + share * (PANEL - GUTTER)).round()
    }
}

pub(super) fn draw(results: &[Measured]) -> Result<String, fmt::Error> {
    let panels: Vec<_> = results.chunk_by(|a, b| a.threads == b.threads).collect();
    // A later panel has no row that the first lacks.
    let first = panels.first().copied().unwrap_or_default();
    let names: Vec<_> = first.iter().map(|it| it.row.name).collect();
    let width = LABELS + PANEL * panels.len() as f64;
    let height = middle_of(names.len()) + 24.0;
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img">
<title>wakeline against tokio</title><style>{STYLE}</style>
<rect width="100%" height="100%" fill="white"/>
"#
    );
    text(&mut svg, "title", 16.0, 24.0, "wakeline against tokio")?;
    let key = "tokio's cost ÷ wakeline's. Right of 1x, wakeline wins. A tick marks the floor.";
    text(&mut svg, "note", 16.0, 46.0, key)?;
    for (index, name) in names.iter().enumerate() {
        text(&mut svg, "end", LABELS - 16.0, middle_of(index), name)?;
    }
    for (index, panel) in panels.into_iter().enumerate() {
        let axis = Axis::spanning(panel, LABELS + PANEL * index as f64);
        let heading = flavour(panel[0].threads);
        text(&mut svg, "head", axis.left, TOP - 16.0, heading)?;
        grid(&mut svg, &axis, names.len())?;
        for (line, name) in names.iter().enumerate() {
            if let Some(measured) = panel.iter().find(|it| it.row.name == *name) {
                bar(&mut svg, &axis, middle_of(line), measured)?;
            }
        }
    }
    Ok(svg + "</svg>\n")
}

fn middle_of(line: usize) -> f64 {
    TOP + LINE * (line as f64 + 0.5)
}

fn grid(svg: &mut String, axis: &Axis, lines: usize) -> fmt::Result {
    let bottom = TOP + LINE * lines as f64;
    for exponent in axis.low..=axis.high {
        let x = axis.x(f64::from(exponent).exp2());
        let class = if exponent == 0 { "level" } else { "grid" };
        vertical(svg, class, x, TOP, bottom)?;
        let label = match exponent {
            0.. => format!("{}x", 1_u64 << exponent),
            _ => format!("1/{}", 1_u64 << -exponent),
        };
        text(svg, "note middle", x, bottom + 12.0, &label)?;
    }
    Ok(())
}

fn bar(svg: &mut String, axis: &Axis, y: f64, measured: &Measured) -> fmt::Result {
    let Some(ratio) = measured.ratio(Tokio) else {
        return Ok(());
    };
    let (level, tip) = (axis.x(1.0), axis.x(ratio));
    let class = if ratio >= 1.0 { "win" } else { "loss" };
    let (x, top, width) = (level.min(tip), y - 6.0, (tip - level).abs());
    writeln!(
        svg,
        r#"<rect class="{class}" x="{x}" y="{top}" width="{width}" height="12"/>"#
    )?;
    let mut end = level.max(tip);
    if let Some(floor) = measured.row.floor(Tokio, measured.threads) {
        vertical(svg, "floor", axis.x(floor), y - 8.0, y + 8.0)?;
        end = end.max(axis.x(floor));
    }
    text(svg, "figure", end + 6.0, y, &format!("{ratio:.2}x"))
}

fn vertical(svg: &mut String, class: &str, x: f64, top: f64, bottom: f64) -> fmt::Result {
    writeln!(svg, r#"<path class="{class}" d="M{x} {top}V{bottom}"/>"#)
}

fn text(svg: &mut String, class: &str, x: f64, middle: f64, words: &str) -> fmt::Result {
    let y = middle + 4.0;
    writeln!(
        svg,
        r#"<text class="{class}" x="{x}" y="{y}">{words}</text>"#
    )
}
