use futures::future::join;
use wakeline_io::io::{AsyncReadExt, AsyncWriteExt};
use wakeline_io::net::windows::named_pipe::{ClientOptions, PipeEnd, ServerOptions};

use crate::support::{cancel, noise};

fn new_name() -> String {
    format!(r"\\.\pipe\wakeline-test-{}", fastrand::u64(..))
}

on_every_executor! {
    async fn a_client_is_served_and_its_drop_ends_the_input() {
        let name = new_name();
        let mut server = ServerOptions::new().create(&name).unwrap();
        cancel(server.connect()).await;
        let mut client = ClientOptions::new().open(&name).unwrap();
        server.connect().await.unwrap();
        assert_eq!(server.info().unwrap().end, PipeEnd::Server);

        let (sent, mut received) = (noise(100_000), vec![0; 100_000]);
        let (written, read) = join(client.write_all(&sent), server.read_exact(&mut received)).await;
        written.and(read).unwrap();
        assert!(received == sent);
        drop(client);
        assert_eq!(server.read(&mut [0]).await.unwrap(), 0);
    }

    async fn a_missing_pipe_is_named_in_the_error() {
        let name = new_name();
        let error = ClientOptions::new().open(&name).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
        assert!(error.to_string().contains(&name), "{error}");
    }
}
