//! A `Set-Cookie` header (RFC 6265 §5.2). It is bytes: servers send values in any charset.

use std::time::{Duration, SystemTime};

use super::date;

/// Of an attribute that is repeated, the last valid one counts.
#[derive(Default)]
pub(super) struct SetCookie<'a> {
    pub(super) name: &'a [u8],
    pub(super) value: &'a [u8],
    pub(super) expires: Option<SystemTime>,
    pub(super) max_age: Option<Duration>,
    /// Without a leading dot.
    pub(super) domain: Option<&'a [u8]>,
    pub(super) path: Option<&'a [u8]>,
    pub(super) same_site: &'a [u8],
    pub(super) secure: bool,
    pub(super) http_only: bool,
}

impl<'a> SetCookie<'a> {
    pub(super) fn parse(header: &'a [u8]) -> Option<Self> {
        let mut parts = header.split(|&byte| byte == b';');
        let (name, value) = split_pair(parts.next()?);
        let mut cookie = Self {
            name: Some(name).filter(|name| !name.is_empty())?,
            value: value?,
            ..Self::default()
        };
        for (name, value) in parts.map(split_pair) {
            let value = value.unwrap_or_default();
            match &name.to_ascii_lowercase()[..] {
                b"expires" => cookie.expires = date::parse(value).or(cookie.expires),
                b"max-age" => cookie.max_age = seconds(value).or(cookie.max_age),
                b"domain" if !value.is_empty() => {
                    cookie.domain = Some(value.strip_prefix(b".").unwrap_or(value));
                }
                b"path" => cookie.path = Some(value),
                b"samesite" => cookie.same_site = value,
                b"secure" => cookie.secure = true,
                b"httponly" => cookie.http_only = true,
                _ => {}
            }
        }
        Some(cookie)
    }
}

fn split_pair(text: &[u8]) -> (&[u8], Option<&[u8]>) {
    let mut halves = text.splitn(2, |&byte| byte == b'=').map(<[u8]>::trim_ascii);
    (halves.next().unwrap_or_default(), halves.next())
}

/// A negative number is zero, and one that is too large is the largest.
fn seconds(text: &[u8]) -> Option<Duration> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    if text.starts_with(b"-") {
        return Some(Duration::ZERO);
    }
    let seconds = str::from_utf8(digits).ok()?.parse().unwrap_or(u64::MAX);
    Some(Duration::from_secs(seconds))
}
