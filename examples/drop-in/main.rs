//! An ordinary axum and reqwest service. Only its `Cargo.toml` knows of wakeline.
//!
//! `/square/7` answers `49`. `/sum/3` asks that route for the squares of 1 to 3, all at once, and
//! answers `14`.
//!
//! ```sh
//! cd examples/drop-in
//! WAKELINE_TRACE=run.svg cargo run   # the picture is written after Ctrl-C
//! curl http://127.0.0.1:3000/sum/3
//! ```

use std::error::Error;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

type Failure = Box<dyn Error + Send + Sync>;

/// The service, as its own client.
#[derive(Clone)]
struct Upstream {
    client: reqwest::Client,
    url: String,
}

impl Upstream {
    async fn square(self, n: u8) -> Result<u32, Failure> {
        let response = self
            .client
            .get(format!("{}/square/{n}", self.url))
            .send()
            .await?;
        Ok(response.error_for_status()?.text().await?.parse()?)
    }
}

async fn square(Path(n): Path<u8>) -> String {
    u32::from(n).pow(2).to_string()
}

async fn sum(State(upstream): State<Upstream>, Path(last): Path<u8>) -> (StatusCode, String) {
    let squares = JoinSet::from_iter((1..=last).map(|n| upstream.clone().square(n)));
    match squares.join_all().await.into_iter().sum::<Result<u32, _>>() {
        Ok(sum) => (StatusCode::OK, sum.to_string()),
        Err(error) => (StatusCode::BAD_GATEWAY, error.to_string()),
    }
}

async fn serve(
    listener: TcpListener,
    stop: impl Future<Output = ()> + Send + 'static,
) -> Result<(), Failure> {
    let client = reqwest::Client::builder().no_proxy();
    let upstream = Upstream {
        client: client.timeout(Duration::from_secs(30)).build()?,
        url: format!("http://{}", listener.local_addr()?),
    };
    println!("listening on {}", upstream.url);
    let app = Router::new()
        .route("/square/{n}", get(square))
        .route("/sum/{last}", get(sum))
        .with_state(upstream);
    Ok(axum::serve(listener, app)
        .with_graceful_shutdown(stop)
        .await?)
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let listener = TcpListener::bind("127.0.0.1:3000").await?;
    serve(listener, async {
        tokio::signal::ctrl_c().await.expect("Ctrl-C can be caught");
    })
    .await
}

#[tokio::test(flavor = "multi_thread")]
async fn it_sums_squares_and_stops() -> Result<(), Failure> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/sum/20", listener.local_addr()?);
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let service = tokio::spawn(serve(listener, async { _ = stopped.await }));

    let client = reqwest::Client::builder().no_proxy().build()?;
    assert_eq!(client.get(url).send().await?.text().await?, "2870");
    drop(stop);
    tokio::time::timeout(Duration::from_secs(60), service).await??
}
