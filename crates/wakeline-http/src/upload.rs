//! A request on its way out.

use std::io;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use wakeline_core::budget;

use crate::body::Source;
use crate::error::{Error, ErrorKind};
use crate::proto::{Frame, Length};
use crate::transport::Transport;
use crate::watch::{Phase, Watch};

/// What is left to send of a request.
pub(crate) struct Upload {
    frame: Frame,
    /// Asked for more only once `frame` has gone, which is the back-pressure.
    stream: Option<Source>,
    length: Length,
    streamed: u64,
}

/// Why an upload stopped short.
pub(crate) enum Stopped {
    /// The server may have answered before it closed, so reading goes on.
    Connection,
    Body(Error),
}

impl From<io::Error> for Stopped {
    fn from(_: io::Error) -> Self {
        Self::Connection
    }
}

impl Upload {
    /// `first` holds the head, and the whole body unless there is a `stream`.
    pub(crate) fn new(first: Frame, stream: Option<Source>, length: Length) -> Self {
        Self {
            frame: first,
            stream,
            length,
            streamed: 0,
        }
    }

    pub(crate) fn poll_send(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        watch: &mut Watch,
    ) -> Poll<Result<(), Stopped>> {
        loop {
            ready!(transport.poll_send(cx, &mut self.frame, || watch.progress()))?;
            let Some(stream) = &mut self.stream else {
                return Poll::Ready(Ok(()));
            };
            watch.check_total(Phase::Upload).map_err(Stopped::Body)?;
            let next = ready!(budget::poll_with(cx, |cx| stream.poll_next(cx)));
            let failed = |cause| Error::caused(ErrorKind::Body, "read the request's body", cause);
            let next = next.transpose().map_err(failed);
            next.and_then(|data| self.load(data))
                .map_err(Stopped::Body)?;
        }
    }

    /// Frames the stream's next item, or its end.
    fn load(&mut self, data: Option<Bytes>) -> Result<(), Error> {
        let ended = data.is_none();
        let data = data.unwrap_or_default();
        self.streamed += data.len() as u64;
        match self.length {
            Length::Known(length) if self.streamed > length || ended && self.streamed < length => {
                return Err(wrong_length(length, self.streamed));
            }
            // An empty chunk would end the body.
            Length::Chunked if ended || !data.is_empty() => self.frame = Frame::chunk(data),
            _ => self.frame = Frame::plain(data),
        }
        if ended {
            self.stream = None;
        }
        Ok(())
    }
}

pub(crate) fn wrong_length(declared: u64, actual: u64) -> Error {
    let message =
        format!("Content-Length is {declared}, but the request's body gave {actual} bytes");
    Error::new(ErrorKind::Body, message)
}
