//! The values of fields that hold lists (RFC 9110 §5.6.1).

use http::header::{CONTENT_LENGTH, HeaderMap, HeaderName};

use super::ParseError;

/// Most fields that are asked about are absent, and a head has few. So comparing each name costs
/// less than hashing one.
#[inline]
pub(crate) fn has_field(headers: &HeaderMap, name: &HeaderName) -> bool {
    headers.keys().any(|other| other == name)
}

/// The members of a list, over all lines of the field. Empty members are skipped.
pub(super) fn members(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &[u8]> {
    headers
        .get_all(name)
        .into_iter()
        .flat_map(|line| line.as_bytes().split(|&byte| byte == b','))
        .map(<[u8]>::trim_ascii)
        .filter(|member| !member.is_empty())
}

/// Whether the list `name` holds `token`, in any case.
#[inline]
pub(crate) fn has_token(headers: &HeaderMap, name: HeaderName, token: &str) -> bool {
    has_field(headers, &name)
        && members(headers, name).any(|member| member.eq_ignore_ascii_case(token.as_bytes()))
}

/// The `Content-Length`, which may be repeated as long as the values agree (RFC 9110 §8.6).
pub(crate) fn content_length(headers: &HeaderMap) -> Result<Option<u64>, ParseError> {
    if !has_field(headers, &CONTENT_LENGTH) {
        return Ok(None);
    }
    let mut agreed = None;
    for member in members(headers, CONTENT_LENGTH) {
        let length = decimal(member).ok_or_else(|| ParseError::ContentLength(member.into()))?;
        match agreed.replace(length) {
            Some(other) if other != length => {
                return Err(ParseError::ConflictingLengths(other, length));
            }
            _ => {}
        }
    }
    if agreed.is_none() {
        return Err(ParseError::ContentLength([].as_slice().into()));
    }
    Ok(agreed)
}

/// Digits only: `str::parse` would take a sign.
fn decimal(digits: &[u8]) -> Option<u64> {
    digits.iter().try_fold(0_u64, |value, &byte| {
        let digit = char::from(byte).to_digit(10)?;
        value.checked_mul(10)?.checked_add(digit.into())
    })
}
