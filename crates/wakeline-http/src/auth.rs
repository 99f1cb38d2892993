//! User names and passwords.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::error::{Error, ErrorKind, Result};

#[derive(Clone)]
pub(crate) struct Credentials {
    pub(crate) user: Vec<u8>,
    pub(crate) password: Vec<u8>,
}

impl Credentials {
    pub(crate) fn new(user: impl Into<Vec<u8>>, password: impl Into<Vec<u8>>) -> Self {
        let user = user.into();
        let password = password.into();
        Self { user, password }
    }

    /// The `user:password@` of `url`.
    pub(crate) fn of(url: &Url) -> Option<Self> {
        if url.username().is_empty() && url.password().is_none() {
            return None;
        }
        let decode = |text| percent_decode_str(text).collect::<Vec<u8>>();
        let password = url.password().unwrap_or_default();
        Some(Self::new(decode(url.username()), decode(password)))
    }

    /// Basic authentication (RFC 7617), marked sensitive so that `Debug` hides it.
    pub(crate) fn basic(&self) -> Result<HeaderValue> {
        // RFC 7617 §2: the server would take the rest of the name for part of the password.
        if self.user.contains(&b':') {
            let message = "a user name for Basic authentication cannot contain a colon";
            return Err(Error::new(ErrorKind::Builder, message));
        }
        let mut text = String::from("Basic ");
        BASE64_STANDARD.encode_string([&self.user[..], b":", &self.password].concat(), &mut text);
        let mut value = HeaderValue::try_from(text).expect("base64 is valid in a header");
        value.set_sensitive(true);
        Ok(value)
    }
}

wakeline_util::opaque_debug!(Credentials);

/// Removes `user:password@`, so that no error, log or redirect can show it.
pub(crate) fn remove_from(url: &mut Url) {
    // These fail only for URLs that cannot have credentials.
    let _ = url.set_password(None);
    let _ = url.set_username("");
}
