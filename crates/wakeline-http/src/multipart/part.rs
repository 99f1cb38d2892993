//! One field of a form.

use std::borrow::Cow;
use std::fs::Metadata;
use std::future::poll_fn;
use std::io;
use std::path::Path;
use std::pin::Pin;
use std::task::{Poll, ready};

use futures_io::AsyncRead;
use http::header::{CONTENT_TYPE, HeaderMap};
use mime_guess::Mime;
use wakeline_io::fs::File;

use crate::Body;
use crate::error::{Error, ErrorKind, Result};
use crate::request_builder::header_value;

/// The most that is read of a file to find its length.
const MAX_READ_AHEAD: usize = 256 << 10;

/// The content of a field, with its file name and headers.
#[derive(Debug)]
#[must_use]
pub struct Part {
    pub(super) body: Body,
    file_name: Option<Cow<'static, str>>,
    headers: HeaderMap,
}

impl Part {
    /// A part of text.
    pub fn text<T: Into<Cow<'static, str>>>(text: T) -> Self {
        match text.into() {
            Cow::Borrowed(text) => Self::stream(text),
            Cow::Owned(text) => Self::stream(text),
        }
    }

    /// A part of bytes.
    pub fn bytes<T: Into<Cow<'static, [u8]>>>(bytes: T) -> Self {
        match bytes.into() {
            Cow::Borrowed(bytes) => Self::stream(bytes),
            Cow::Owned(bytes) => Self::stream(bytes),
        }
    }

    /// A part from any body.
    pub fn stream<T: Into<Body>>(body: T) -> Self {
        Self {
            body: body.into(),
            file_name: None,
            headers: HeaderMap::new(),
        }
    }

    /// A part from a body of `length` bytes. If it has more or fewer, the request fails.
    pub fn stream_with_length<T: Into<Body>>(body: T, length: u64) -> Self {
        let mut body: Body = body.into();
        let mut taken = 0;
        if body.length() == Some(length) {
            return Self::stream(body);
        }
        Self::stream(Body::from_poll(Some(length), move |cx| {
            let frame = ready!(body.poll_next(cx)?).filter(|frame| frame.is_data());
            let data = frame.as_ref().and_then(|frame| frame.data_ref());
            taken += data.map_or(0, |data| data.len() as u64);
            if taken > length || (frame.is_none() && taken < length) {
                let message = format!("a part's length is {length}, but it gave {taken} bytes");
                return Poll::Ready(Some(Err(message.into())));
            }
            Poll::Ready(frame.map(Ok))
        }))
    }

    /// Opens a file, and takes its name, its length, and the media type that its extension
    /// suggests. If the length changes before the file has been sent, the request fails.
    ///
    /// A file that takes no space on a disk, such as one under `/proc`, may misstate its length.
    /// Up to 256 KiB of such a file is read here, to find out.
    pub async fn file<T: AsRef<Path>>(path: T) -> io::Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).await?;
        let metadata = file.metadata().await?;
        if metadata.is_dir() {
            let message = format!("{} is a directory", path.display());
            return Err(io::Error::new(io::ErrorKind::IsADirectory, message));
        }
        let mut part = if !metadata.is_file() {
            Self::stream(file)
        } else if is_stored(&metadata) {
            Self::stream_with_length(file, metadata.len())
        } else {
            Self::measured(file, metadata.len()).await?
        };
        part.file_name = path
            .file_name()
            .map(|name| name.to_string_lossy().into_owned().into());
        let media_type = mime_guess::from_path(path).first_or_octet_stream();
        part.mime_str(media_type.as_ref()).map_err(io::Error::other)
    }

    async fn measured(mut file: File, stated: u64) -> io::Result<Self> {
        let mut start = Vec::new();
        let mut buffer = vec![0; 16 << 10];
        while start.len() <= MAX_READ_AHEAD {
            let read = poll_fn(|cx| Pin::new(&mut file).poll_read(cx, &mut buffer)).await?;
            if read == 0 {
                return Ok(Self::bytes(start));
            }
            start.extend_from_slice(&buffer[..read]);
        }
        let is_plausible = start.len() as u64 <= stated;
        let body = Body::chain([start.into(), file.into()].into());
        Ok(if is_plausible {
            Self::stream_with_length(body, stated)
        } else {
            Self::stream(body)
        })
    }

    /// Sets `Content-Type`. Text that is not a media type is an error.
    pub fn mime_str(mut self, media_type: &str) -> Result<Self> {
        if let Err(cause) = media_type.parse::<Mime>() {
            let doing = format!("invalid media type {media_type:?}");
            return Err(Error::caused(ErrorKind::Builder, doing, cause));
        }
        self.headers
            .insert(CONTENT_TYPE, header_value(&CONTENT_TYPE, media_type)?);
        Ok(self)
    }

    /// Sets the file name. It is sent as UTF-8, with quotes and control characters
    /// percent-encoded, and backslashes doubled.
    pub fn file_name<T: Into<Cow<'static, str>>>(mut self, name: T) -> Self {
        self.file_name = Some(name.into());
        self
    }

    /// Sets these headers, in place of any of the same names.
    pub fn headers(mut self, headers: HeaderMap) -> Self {
        self.headers.extend(headers);
        self
    }

    pub(super) fn write_head(&self, name: &str, head: &mut Vec<u8>) {
        head.extend(b"Content-Disposition: form-data; name=");
        write_quoted(name, head);
        if let Some(file_name) = &self.file_name {
            head.extend(b"; filename=");
            write_quoted(file_name, head);
        }
        for (name, value) in &self.headers {
            let name = if name == CONTENT_TYPE {
                "Content-Type"
            } else {
                name.as_str()
            };
            head.extend([b"\r\n", name.as_bytes(), b": ", value.as_bytes()].concat());
        }
        head.extend(b"\r\n\r\n");
    }
}

/// Files under `/proc` state a length of 0, and those under `/sys` one of a page.
fn is_stored(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::blocks(metadata) > 0;
    #[cfg(not(unix))]
    return metadata.len() > 0;
}

/// RFC 7578 §2 and §4.2. Servers disagree on whether a backslash escapes a quote, so no quote is
/// left to escape, and no backslash is left alone before the closing one.
fn write_quoted(text: &str, head: &mut Vec<u8>) {
    head.push(b'"');
    for byte in text.bytes() {
        match byte {
            b'"' | ..b' ' | 0x7f => {
                head.extend(percent_encoding::percent_encode_byte(byte).bytes())
            }
            b'\\' => head.extend(br"\\"),
            _ => head.push(byte),
        }
    }
    head.push(b'"');
}
