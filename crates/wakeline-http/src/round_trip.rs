//! One request to one URL, from finding a connection to the response head, with its retries.

use std::future::poll_fn;
use std::pin::pin;

use http::Extensions;
use wakeline_core::wait::with_label;

use crate::Client;
use crate::download::Download;
use crate::error::Result;
use crate::exchange::Exchange;
use crate::label::Label;
use crate::outgoing::Outgoing;
use crate::pool;
use crate::proto::Decoder;
use crate::response::Reply;
use crate::retry::Attempts;
use crate::timeouts::Timeouts;

pub(crate) async fn send(
    client: &Client,
    outgoing: &mut Outgoing,
    timeouts: &Timeouts,
) -> Result<Box<Reply>> {
    let settings = &client.0.settings;
    let mut attempts = Attempts::new(client.0.connector.protocols);
    loop {
        let checkout = {
            let label = Label::of(&outgoing.request);
            let url = &outgoing.request.url;
            let mut checkout = pin!(pool::checkout(client, url, &mut attempts, timeouts));
            poll_fn(|cx| with_label(&label, || checkout.as_mut().poll(cx))).await?
        };
        let mut exchange = Exchange::new(checkout, outgoing, settings, *timeouts)?;
        let label = Label::of(&outgoing.request);
        let method = &outgoing.request.method;
        let head = poll_fn(|cx| with_label(&label, || exchange.poll_head(cx, method)));
        let error = match head.await {
            Ok((mut head, body)) => {
                let decoder = Decoder::for_response(&mut head, &body, settings.accepted)?;
                return Ok(Box::new(Reply {
                    peer: exchange.peer(),
                    body: Download::new(exchange, head.status, decoder, body.length, timeouts),
                    head,
                    extensions: Extensions::new(),
                    max_body_size: settings.max_body_size,
                }));
            }
            Err(error) => error,
        };
        let failure = exchange.into_failure(&error);
        Box::pin(attempts.prepare_retry(failure, error, outgoing, *timeouts)).await?;
    }
}
