//! Credentials as header values.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use percent_encoding::percent_decode_str;
use url::Url;

/// Basic authentication (RFC 7617), marked sensitive so that `Debug` hides it.
pub(crate) fn basic(user: &[u8], password: &[u8]) -> HeaderValue {
    let mut text = String::from("Basic ");
    BASE64_STANDARD.encode_string([user, b":", password].concat(), &mut text);
    let mut value = HeaderValue::try_from(text).expect("base64 is valid in a header");
    value.set_sensitive(true);
    value
}

/// Moves `user:password@` out of `url`, so that no error, log or redirect can show it.
pub(crate) fn take_from_url(url: &mut Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let decode = |text| percent_decode_str(text).collect::<Vec<u8>>();
    let password = url.password().unwrap_or_default();
    let value = basic(&decode(url.username()), &decode(password));
    url.set_password(None).ok()?;
    url.set_username("").ok()?;
    Some(value)
}
