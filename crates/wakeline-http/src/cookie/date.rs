//! The dates in `Expires`, read as leniently as RFC 6265 §5.1.1 asks.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const MONTHS: [&[u8; 3]; 12] = [
    b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec",
];

/// Takes the first token that fits each field. A time zone is ignored.
pub(super) fn parse(text: &[u8]) -> Option<SystemTime> {
    let mut time = None;
    let mut day = None;
    let mut month = None;
    let mut year = None;
    for token in text.split(is_delimiter) {
        let _is_used = fill(&mut time, time_of_day(token))
            || fill(&mut day, number(token, 1..=2).map(|(day, _)| day))
            || fill(&mut month, month_index(token))
            || fill(&mut year, number(token, 2..=4).map(|(year, _)| year));
    }
    let year = match year? {
        year @ 0..=69 => year + 2000,
        year @ 70..=99 => year + 1900,
        year @ 1601.. => year,
        _ => return None,
    };
    let [hour @ 0..24, minute @ 0..60, second @ 0..60] = time? else {
        return None;
    };
    let seconds = ((days_since_epoch(year, month?, day?)? * 24 + hour) * 60 + minute) * 60 + second;
    let distance = Duration::from_secs(seconds.unsigned_abs());
    if seconds < 0 {
        UNIX_EPOCH.checked_sub(distance)
    } else {
        UNIX_EPOCH.checked_add(distance)
    }
}

fn is_delimiter(&byte: &u8) -> bool {
    matches!(byte, b'\t' | b' ') || (byte.is_ascii_punctuation() && byte != b':')
}

/// Returns whether `found` has become the field's first value.
fn fill<T>(field: &mut Option<T>, found: Option<T>) -> bool {
    let fits = field.is_none() && found.is_some();
    if fits {
        *field = found;
    }
    fits
}

/// The number that starts `token`, if it has a fitting count of digits, and what follows it.
fn number(token: &[u8], digits: RangeInclusive<usize>) -> Option<(i64, &[u8])> {
    let count = token.iter().take_while(|it| it.is_ascii_digit()).count();
    let (number, rest) = token.split_at(digits.contains(&count).then_some(count)?);
    Some((str::from_utf8(number).ok()?.parse().ok()?, rest))
}

fn time_of_day(token: &[u8]) -> Option<[i64; 3]> {
    let (hour, rest) = number(token, 1..=2)?;
    let (minute, rest) = number(rest.strip_prefix(b":")?, 1..=2)?;
    let (second, _) = number(rest.strip_prefix(b":")?, 1..=2)?;
    Some([hour, minute, second])
}

fn month_index(token: &[u8]) -> Option<usize> {
    let start = token.get(..3)?;
    MONTHS
        .iter()
        .position(|&name| start.eq_ignore_ascii_case(name))
}

/// `None` if there is no such day.
fn days_since_epoch(year: i64, month_index: usize, day: i64) -> Option<i64> {
    let leap_days_before = |year: i64| (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
    let february = 28 + leap_days_before(year + 1) - leap_days_before(year);
    let lengths = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let year_start = (year - 1970) * 365 + leap_days_before(year) - leap_days_before(1970);
    let month_start = year_start + lengths[..month_index].iter().sum::<i64>();
    (1..=lengths[month_index])
        .contains(&day)
        .then_some(month_start + day - 1)
}
