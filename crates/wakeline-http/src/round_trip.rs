//! One request to one URL, from finding a connection to the response head, with its retries.

use std::pin::pin;

use http::Extensions;
use wakeline_core::wait::with_label;
use wakeline_util::poll_fn;

use crate::Client;
use crate::download::Download;
use crate::error::Result;
use crate::exchange::{Exchange, Failure};
use crate::label::Label;
use crate::outgoing::Outgoing;
use crate::pool;
use crate::proto::Decoder;
use crate::response::Reply;
use crate::timeouts::Timeouts;

pub(crate) async fn send(
    client: &Client,
    outgoing: &mut Outgoing,
    timeouts: &Timeouts,
) -> Result<Box<Reply>> {
    let settings = &client.0.settings;
    let (mut was_stale, mut permit) = (false, None);
    #[cfg(feature = "http2")]
    let mut refusals = crate::http2::Refusals::default();
    loop {
        let checkout = {
            let (label, url) = (Label::of(&outgoing.request), &outgoing.request.url);
            let (permit, can_retry) = (permit.take(), !was_stale && outgoing.can_retry());
            let mut checkout = pin!(pool::checkout(client, url, permit, can_retry, timeouts));
            poll_fn(|cx| with_label(&label, || checkout.as_mut().poll(cx))).await?
        };
        let mut exchange = Exchange::new(checkout, outgoing, settings, *timeouts)?;
        let (label, method) = (Label::of(&outgoing.request), &outgoing.request.method);
        let head = poll_fn(|cx| with_label(&label, || exchange.poll_head(cx, method)));
        let error = match head.await {
            Ok((mut head, body)) => {
                let decoder = Decoder::for_response(&mut head, &body, settings.accepted)?;
                return Ok(Box::new(Reply {
                    head,
                    peer: exchange.peer(),
                    body: Download::new(exchange, decoder, body.length),
                    extensions: Extensions::new(),
                    max_body_size: settings.max_body_size,
                }));
            }
            Err(error) => error,
        };
        match exchange.into_failure(&error) {
            Failure::Stale(kept) if !was_stale && outgoing.can_retry() => {
                (was_stale, permit) = (true, kept);
            }
            #[cfg(feature = "http2")]
            Failure::Refused(refusal) => {
                Box::pin(refusals.prepare_retry(refusal, error, outgoing, *timeouts)).await?;
            }
            _ => return Err(error),
        }
    }
}
