//! Showing text that comes from the program or its peers.

use std::fmt::{self, Display, Write};

/// Longer text is cut, so that one label or type name can't fill the screen.
const MAX_CHARS: usize = 300;

/// Text that can neither forge a line nor drive a terminal.
pub(crate) struct Escaped<'a>(pub(crate) &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut chars = self.0.chars();
        for char in chars.by_ref().take(MAX_CHARS) {
            match char {
                '\\' | '\'' => f.write_char(char)?,
                _ => char.escape_debug().fmt(f)?,
            }
        }
        chars.next().map_or(Ok(()), |_| f.write_str("..."))
    }
}

/// `1 task`, `2 tasks`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
