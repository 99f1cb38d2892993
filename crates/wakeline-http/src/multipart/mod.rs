//! `multipart/form-data` bodies (RFC 7578).
//!
//! ```no_run
//! # async fn example(client: wakeline_http::Client) -> Result<(), Box<dyn std::error::Error>> {
//! use wakeline_http::multipart::{Form, Part};
//!
//! let notes = Part::text("a,b\n1,2\n").file_name("notes.csv").mime_str("text/csv")?;
//! let form = Form::new().text("title", "Holiday").part("notes", notes);
//! let form = form.file("photo", "beach.jpg").await?;
//! client.post("http://localhost/upload").multipart(form).send().await?;
//! # Ok(())
//! # }
//! ```

mod part;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::{io, mem};

pub use part::Part;

use crate::Body;

/// A part in memory of up to this size is copied, so that it shares a write with its neighbours.
const MAX_COPIED: usize = 16 << 10;

/// A form, for [`RequestBuilder::multipart`](crate::RequestBuilder::multipart).
///
/// Files and streams are read as they are sent. The request has a `Content-Length` if the length
/// of every part is known, and can be retried or redirected if every part is in memory.
#[derive(Debug)]
#[must_use]
pub struct Form {
    boundary: String,
    parts: Vec<(Cow<'static, str>, Part)>,
}

impl Form {
    /// A form with no fields, and a boundary that the author of a part cannot guess.
    pub fn new() -> Self {
        // std seeds this hasher's key from the system's random source.
        let random = RandomState::new();
        let half = |index: i32| match wakeline_reactor::backend::current() {
            // A simulation has to send the same bytes when its seed is replayed.
            Some(_) => wakeline_core::random::below(u32::MAX).into(),
            None => random.hash_one(index),
        };
        Self {
            boundary: format!("{:016x}{:016x}", half(0), half(1)),
            parts: Vec::new(),
        }
    }

    /// The text that separates the parts.
    pub fn boundary(&self) -> &str {
        &self.boundary
    }

    /// Adds a text field.
    pub fn text<T, U>(self, name: T, value: U) -> Self
    where
        T: Into<Cow<'static, str>>,
        U: Into<Cow<'static, str>>,
    {
        self.part(name, Part::text(value))
    }

    /// Adds a file, as [`Part::file`] opens it.
    pub async fn file<T, U>(self, name: T, path: U) -> io::Result<Self>
    where
        T: Into<Cow<'static, str>>,
        U: AsRef<Path>,
    {
        Ok(self.part(name, Part::file(path).await?))
    }

    /// Adds a field. Its name is escaped as a [file name](Part::file_name) is.
    pub fn part<T: Into<Cow<'static, str>>>(mut self, name: T, part: Part) -> Self {
        self.parts.push((name.into(), part));
        self
    }

    pub(crate) fn into_body(self) -> Body {
        let mut bodies = VecDeque::new();
        let mut text = Vec::new();
        for (name, part) in self.parts {
            text.extend(format!("--{}\r\n", self.boundary).bytes());
            part.write_head(&name, &mut text);
            match part.body.as_bytes() {
                Some(bytes) if bytes.len() <= MAX_COPIED => text.extend(bytes),
                _ => bodies.extend([mem::take(&mut text).into(), part.body]),
            }
            text.extend(b"\r\n");
        }
        text.extend(format!("--{}--\r\n", self.boundary).bytes());
        if bodies.is_empty() {
            return text.into();
        }
        bodies.push_back(text.into());
        Body::chain(bodies)
    }
}

impl Default for Form {
    fn default() -> Self {
        Self::new()
    }
}
