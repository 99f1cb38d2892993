//! Text that wraps and scrolls.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};

use crate::text::escape;

#[derive(Default)]
pub(super) struct Page {
    first_shown: usize,
}

impl Page {
    pub(super) fn move_by(&mut self, lines: isize) {
        self.first_shown = self.first_shown.saturating_add_signed(lines);
    }

    pub(super) fn draw(&mut self, frame: &mut Frame, area: Rect, text: &str) {
        let mut lines = Vec::new();
        for line in text.lines() {
            let line = escape(line);
            let indent = " ".repeat(line.len() - line.trim_start().len());
            let indent = if indent.is_empty() {
                indent
            } else {
                indent + "  "
            };
            let options = textwrap::Options::new(area.width.into()).subsequent_indent(&indent);
            let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
            let parts = textwrap::wrap(&line, options);
            lines.extend(parts.into_iter().map(|part| Line::from(part.into_owned())));
        }
        let last = lines.len().saturating_sub(area.height.into());
        self.first_shown = self.first_shown.min(last);
        frame.render_widget(Text::from(lines.split_off(self.first_shown)), area);
    }
}
