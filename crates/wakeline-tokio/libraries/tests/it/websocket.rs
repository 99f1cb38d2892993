//! tungstenite.

use futures_util::{SinkExt, StreamExt, TryStreamExt};
use tokio_tungstenite::tungstenite::Message;

use crate::{listen, payload};

on_every_runtime! {
    async fn messages_flow_both_ways_at_once_until_a_clean_close() {
        let (listener, address) = listen().await;
        let server = tokio::spawn(async move {
            let mut socket = tokio_tungstenite::accept_async(listener.accept().await?.0).await?;
            while let Some(message) = socket.try_next().await? {
                if message.is_binary() {
                    socket.send(message).await?;
                }
            }
            Ok::<_, tokio_tungstenite::tungstenite::Error>(())
        });
        let (socket, _) = tokio_tungstenite::connect_async(format!("ws://{address}")).await.unwrap();
        let (mut sink, mut stream) = socket.split();
        let messages = || (0..40).map(|n| Message::binary(payload(n, n * 5_000)));
        let sender = tokio::spawn(async move {
            for message in messages() {
                sink.send(message).await.unwrap();
            }
            sink
        });
        for message in messages() {
            assert!(stream.try_next().await.unwrap() == Some(message));
        }
        sender.await.unwrap().close().await.unwrap();
        assert!(stream.try_next().await.unwrap().unwrap().is_close());
        server.await.unwrap().unwrap();
    }
}
