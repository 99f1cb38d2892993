//! The body of a response, as it arrives.

use std::mem;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use wakeline_core::budget;

use crate::error::{Error, Result};
use crate::exchange::{Exchange, Received};
use crate::proto::{Deframer, Inflater, Plan};
use crate::watch::Phase;

/// Pulls a body from its connection through the deframer and the inflater.
pub(crate) struct Download {
    wire: Wire,
    deframer: Deframer,
    inflater: Inflater,
    keep_alive: bool,
    declared_length: Option<u64>,
}

enum Wire {
    Open(Box<Exchange>),
    Ended,
    /// Reported after the data that came before it, and on every later call.
    Failed(Error),
}

impl Download {
    /// Takes what arrived with the head. If that is the whole body, the connection is free at
    /// once, whether or not the caller ever reads it.
    pub(crate) fn new(exchange: Exchange, plan: Plan, mut input: Bytes) -> Self {
        let mut download = Self {
            wire: Wire::Ended,
            declared_length: plan.length,
            deframer: plan.deframer,
            inflater: plan.inflater,
            keep_alive: plan.keep_alive,
        };
        match download.deframe(&mut input) {
            Err(error) => download.wire = Wire::Failed(error),
            Ok(()) if download.deframer.is_done() && !exchange.is_uploading() => {
                exchange.finish(download.keep_alive);
            }
            Ok(()) => download.wire = Wire::Open(Box::new(exchange)),
        }
        download
    }

    pub(crate) fn declared_length(&self) -> Option<u64> {
        self.declared_length
    }

    /// If the body is all here, sends the rest of the request and frees the connection.
    ///
    /// A server may accept a request before it has read all of it, and must still get all of it.
    pub(crate) fn poll_settle(&mut self, cx: &mut Context<'_>) -> Poll<Result<()>> {
        if let Wire::Open(exchange) = &mut self.wire
            && self.deframer.is_done()
        {
            ready!(exchange.poll_uploaded(cx))?;
            if let Wire::Open(exchange) = mem::replace(&mut self.wire, Wire::Ended) {
                exchange.finish(self.keep_alive);
            }
        }
        Poll::Ready(Ok(()))
    }

    pub(crate) fn poll_chunk(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>>> {
        let next = ready!(self.poll_data(cx));
        if let Err(error) = &next {
            self.wire = Wire::Failed(error.clone());
            self.inflater = Inflater::default();
        }
        Poll::Ready(next)
    }

    fn poll_data(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>>> {
        loop {
            ready!(self.poll_settle(cx))?;
            // Inflating is work without I/O, of which a little input can ask for a great deal.
            if self.inflater.has_work() {
                ready!(budget::poll_proceed(cx));
                budget::spend();
            }
            match (self.inflater.step()?, &mut self.wire) {
                (Some(data), _) if data.is_empty() => {}
                (Some(data), _) => return Poll::Ready(Ok(Some(data))),
                (None, Wire::Open(exchange)) => {
                    let received = ready!(exchange.poll_receive(cx, Phase::Body))?;
                    if let Err(error) = self.accept(received) {
                        self.wire = Wire::Failed(error);
                    }
                }
                (None, Wire::Ended) => {
                    return Poll::Ready(Ok(self.inflater.end().map(|()| None)?));
                }
                (None, Wire::Failed(error)) => return Poll::Ready(Err(error.clone())),
            }
        }
    }

    fn accept(&mut self, received: Received) -> Result<()> {
        match received {
            Received::Data(mut input) => self.deframe(&mut input),
            Received::End { clean } => {
                self.wire = Wire::Ended;
                Ok(self.deframer.end(clean)?)
            }
        }
    }

    fn deframe(&mut self, input: &mut Bytes) -> Result<()> {
        let (data, outcome) = self.deframer.take(input);
        self.inflater.feed(data);
        // RFC 9112 §6.3: bytes after the body must never be taken for the next response.
        self.keep_alive &= input.is_empty();
        Ok(outcome?)
    }
}
