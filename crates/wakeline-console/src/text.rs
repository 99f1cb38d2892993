//! Making the program's text safe to show, and figures short.

use std::borrow::Cow;
use std::time::Duration;

/// Spells out what would drive a terminal, start a line or reorder the text around it.
pub(crate) fn escape(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_active(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// `1 task`, `2 tasks`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// At most six columns.
pub(crate) fn duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    match seconds {
        0 if duration.is_zero() => "0".into(),
        0 if duration.as_micros() == 0 => "<1µs".into(),
        0 if duration.as_millis() == 0 => format!("{}µs", duration.as_micros()),
        0 => format!("{}ms", duration.as_millis()),
        1..10 if duration.subsec_millis() >= 100 => {
            format!("{seconds}.{}s", duration.subsec_millis() / 100)
        }
        1..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        3600..360_000 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d", seconds / 86_400),
    }
}

/// At most six columns.
pub(crate) fn number(number: u64) -> String {
    let (mut value, mut suffixes) = (number, ["k", "M", "G", "T", "P"].into_iter());
    let mut suffix = "";
    while value >= 100_000 {
        (value, suffix) = (value / 1000, suffixes.next().unwrap_or_default());
    }
    format!("{value}{suffix}")
}

/// The end of `path`, in at most `width` characters.
pub(crate) fn tail(path: &str, width: usize) -> Cow<'_, str> {
    match path.chars().count().checked_sub(width) {
        None | Some(0) => path.into(),
        Some(excess) => format!("…{}", String::from_iter(path.chars().skip(excess + 1))).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_become_text() {
        let escaped = escape("é\u{1b}[2J\n\u{9b}\u{202e}");
        assert_eq!(escaped, r"é\u{1b}[2J\n\u{9b}\u{202e}");
    }

    #[test]
    fn figures_fit_their_columns() {
        let micros = [0, 999, 59_999, 1_250_000, 59_999_999, 3_599_000_000];
        let shown = micros.map(|micros| duration(Duration::from_micros(micros)));
        assert_eq!(shown, ["0", "999µs", "59ms", "1.2s", "59s", "59m59s"]);
        assert_eq!(duration(Duration::from_secs(359_999)), "99h59m");
        let shown = [99_999, 100_000, u64::MAX].map(number);
        assert_eq!(shown, ["99999", "100k", "18446P"]);
        assert_eq!(tail("src/main.rs:12", 8), "…n.rs:12");
    }
}
