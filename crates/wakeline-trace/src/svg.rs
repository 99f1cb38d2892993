//! Writing SVG pictures in one style, light or dark as the viewer prefers.
//!
//! Text is always escaped. A class is the caller's own constant, and is not.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};
use std::ops::Range;

/// A generous width for a character of the 11 and 12 pixel fonts, which a viewer chooses.
pub const CHAR_WIDTH: f64 = 6.6;

/// Text that stays text inside an element or an attribute.
struct XmlText<'a>(&'a str);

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
pub fn fit(text: &str, width: f64) -> String {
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

/// Which part of a text is at its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// Its left end.
    Start,
    /// Its middle.
    Middle,
    /// Its right end.
    End,
}

/// Writes elements. Each is placed by `y`, its vertical middle, and each method fails only if the
/// writer does.
///
/// Among the classes are `heading`, `muted`, `warning` and `failed` for text, `grid`, `axis`,
/// `message` and `lost` for lines, and `poll` (blue) and `queued` (amber) for bars.
pub struct Canvas<'a>(&'a mut dyn Write);

impl fmt::Debug for Canvas<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Canvas").finish_non_exhaustive()
    }
}

impl<'a> Canvas<'a> {
    /// Starts a picture on a card of its own, so that it is legible on a page of any colour. `label`
    /// is for screen readers, and `more_style` is CSS for further classes.
    pub fn open(
        out: &'a mut dyn Write,
        label: &str,
        (width, height): (f64, f64),
        more_style: &'static str,
    ) -> io::Result<Self> {
        let label = XmlText(label);
        let style = include_str!("svg.css");
        writeln!(
            out,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" aria-label="{label}">
<style>
{style}{more_style}</style>
<marker id="tip" viewBox="0 0 6 6" refX="5" refY="3" markerWidth="6" markerHeight="6" orient="auto"><path class="tip" d="M0 0L6 3L0 6z"/></marker>
<rect class="card" x=".5" y=".5" width="{}" height="{}" rx="8"/>"#,
            width - 1.0,
            height - 1.0
        )?;
        Ok(Self(out))
    }

    /// Ends the picture.
    pub fn close(self) -> io::Result<()> {
        writeln!(self.0, "</svg>")
    }

    /// Groups what `draw` draws under a tooltip.
    pub fn titled(
        &mut self,
        title: &str,
        draw: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        writeln!(self.0, "<g><title>{}</title>", XmlText(title))?;
        draw(self)?;
        writeln!(self.0, "</g>")
    }

    /// A line of text.
    pub fn text(
        &mut self,
        class: &str,
        anchor: Anchor,
        (x, y): (f64, f64),
        text: &str,
    ) -> io::Result<()> {
        let anchor = match anchor {
            Anchor::Start => "start",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        let y = y + 4.0;
        let text = XmlText(text);
        writeln!(
            self.0,
            r#"<text class="{class}" text-anchor="{anchor}" x="{x:.1}" y="{y}">{text}</text>"#
        )
    }

    /// A rectangle.
    pub fn bar(&mut self, class: &str, x: Range<f64>, y: f64, height: f64) -> io::Result<()> {
        let (x, width, y) = (x.start, x.end - x.start, y - height / 2.0);
        writeln!(
            self.0,
            r#"<rect class="{class}" x="{x:.1}" y="{y}" width="{width:.1}" height="{height}" rx="1.5"/>"#
        )
    }

    /// A straight line.
    pub fn line(
        &mut self,
        class: &str,
        (x0, y0): (f64, f64),
        (x1, y1): (f64, f64),
    ) -> io::Result<()> {
        writeln!(
            self.0,
            r#"<path class="{class}" d="M{x0:.1} {y0}L{x1:.1} {y1}"/>"#
        )
    }

    /// An arrow that bows to the left, so that it shows even when both ends are at one time.
    pub fn arrow(&mut self, (x0, y0): (f64, f64), (x1, y1): (f64, f64)) -> io::Result<()> {
        let bow = x0.min(x1) - 8.0 - (y1 - y0).abs().sqrt();
        writeln!(
            self.0,
            r#"<path class="arrow" d="M{x0:.1} {y0}C{bow:.1} {y0} {bow:.1} {y1} {x1:.1} {y1}" marker-end="url(#tip)"/>"#
        )
    }

    /// A small circle.
    pub fn dot(&mut self, class: &str, (x, y): (f64, f64)) -> io::Result<()> {
        writeln!(
            self.0,
            r#"<circle class="{class}" cx="{x:.1}" cy="{y}" r="3.5"/>"#
        )
    }
}
