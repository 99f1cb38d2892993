//! The shapes that the picture is made of.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};
use std::ops::Range;

use wakeline_core::Outcome;

use crate::words;

/// A generous width for a character of the 11 and 12 pixel fonts, which a viewer chooses.
pub(super) const CHAR_WIDTH: f64 = 6.6;

/// Text that stays text inside an element or an attribute.
#[derive(Debug)]
pub struct XmlText<'a>(pub &'a str);

impl Display for XmlText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            // XML can't hold most of these even as references.
            _ if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') => {
                c.escape_default().fmt(f)
            }
            _ => f.write_char(c),
        })
    }
}

/// `text`, cut with an ellipsis if it would be wider than `width`.
pub(super) fn fit(text: &str, width: f64) -> String {
    // Scripts from the CJK blocks on, and emoji, are about twice as wide.
    let mut left = width;
    let fits = |c: &char| {
        left -= CHAR_WIDTH * if *c < '\u{2e80}' { 1.0 } else { 2.0 };
        left >= 0.0
    };
    let mut kept: String = text.chars().take_while(fits).collect();
    if kept.len() < text.len() {
        kept.pop();
        kept.push('…');
    }
    kept
}

/// Writes elements. Each is placed by `y`, its vertical middle.
pub(super) struct Canvas<'a>(&'a mut dyn Write);

impl<'a> Canvas<'a> {
    /// Starts a picture on a card of its own, so that it is legible on a page of any colour.
    pub(super) fn open(out: &'a mut dyn Write, width: f64, height: f64) -> io::Result<Self> {
        let (style, card_width, card_height) =
            (include_str!("style.css"), width - 1.0, height - 1.0);
        writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" aria-label="Timeline of tasks">
<style>
{style}</style>
<marker id="tip" viewBox="0 0 6 6" refX="5" refY="3" markerWidth="6" markerHeight="6" orient="auto"><path class="tip" d="M0 0L6 3L0 6z"/></marker>
<rect class="card" x=".5" y=".5" width="{card_width}" height="{card_height}" rx="8"/>"#
        )?;
        Ok(Self(out))
    }

    pub(super) fn close(self) -> io::Result<()> {
        writeln!(self.0, "</svg>")
    }

    /// Groups what `draw` draws under a tooltip.
    pub(super) fn titled(
        &mut self,
        title: &str,
        draw: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        writeln!(self.0, "<g><title>{}</title>", XmlText(title))?;
        draw(self)?;
        writeln!(self.0, "</g>")
    }

    /// `anchor` is `start`, `middle` or `end`.
    pub(super) fn text(
        &mut self,
        class: &str,
        anchor: &str,
        (x, y): (f64, f64),
        text: &str,
    ) -> io::Result<()> {
        let (y, text) = (y + 4.0, XmlText(text));
        writeln!(
            self.0,
            r#"<text class="{class}" text-anchor="{anchor}" x="{x:.1}" y="{y}">{text}</text>"#
        )
    }

    pub(super) fn bar(
        &mut self,
        class: &str,
        x: Range<f64>,
        y: f64,
        height: f64,
    ) -> io::Result<()> {
        let (x, width, y) = (x.start, x.end - x.start, y - height / 2.0);
        writeln!(
            self.0,
            r#"<rect class="{class}" x="{x:.1}" y="{y}" width="{width:.1}" height="{height}" rx="1.5"/>"#
        )
    }

    pub(super) fn grid_line(&mut self, x: f64, y: Range<f64>) -> io::Result<()> {
        writeln!(
            self.0,
            r#"<path class="grid" d="M{x:.1} {}V{}"/>"#,
            y.start, y.end
        )
    }

    /// An arrow that bows to the left, so that it shows even when both ends are at one time.
    pub(super) fn arrow(&mut self, (x0, y0): (f64, f64), (x1, y1): (f64, f64)) -> io::Result<()> {
        let bow = x0.min(x1) - 8.0 - (y1 - y0).abs().sqrt();
        writeln!(
            self.0,
            r#"<path class="arrow" d="M{x0:.1} {y0}C{bow:.1} {y0} {bow:.1} {y1} {x1:.1} {y1}" marker-end="url(#tip)"/>"#
        )
    }

    /// A dot, a square or a ring, so that outcomes differ by more than colour.
    pub(super) fn outcome(&mut self, outcome: Outcome, (x, y): (f64, f64)) -> io::Result<()> {
        let class = words::outcome(outcome);
        match outcome {
            Outcome::Panicked => self.bar(class, x - 4.0..x + 4.0, y, 8.0),
            _ => writeln!(
                self.0,
                r#"<circle class="{class}" cx="{x:.1}" cy="{y}" r="3.5"/>"#
            ),
        }
    }
}
