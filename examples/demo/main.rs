//! Timers and HTTP requests overlap on one thread.
//!
//! ```sh
//! cargo run --example demo
//! cargo run --example demo -- --base-url https://httpbin.org
//! WAKELINE_TRACE=run.svg cargo run --example demo    # also draws the run
//! ```
//!
//! Three tasks each wait for up to a second, and all three are done in one. A task that has to
//! wait returns `Pending`, and leaves its waker with a timer or a socket. The thread then runs
//! another task, or sleeps, until a waker is called. The narration shows each of these steps.

mod server;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use wakeline::future::{FutureExt, JoinAll};
use wakeline::http::{self, Client};
use wakeline::time::sleep;
use wakeline::trace::Narrator;
use wakeline::{runtime, task};

use crate::server::Server;

const USAGE: &str = "usage: demo [--base-url URL]    (default: a server of its own, on loopback)";

/// `println!`, but a closed pipe is no reason to panic.
macro_rules! say {
    ($($text:tt)*) => { drop(writeln!(io::stdout(), $($text)*)) };
}

/// Task 1: nothing but a timer.
async fn nap() {
    sleep(Duration::from_secs(1)).await;
    say!("==> sleep: slept for 1 s");
}

/// Task 2: three requests at once, inside one task. `JoinAll` polls only the one that was woken.
async fn fetch_all(client: Client, base_url: String) -> http::Result<()> {
    let requests = ["/get", "/ip", "/user-agent"].map(|path| fetch(&client, &base_url, path));
    JoinAll::new(requests).await.into_iter().collect()
}

async fn fetch(client: &Client, base_url: &str, path: &str) -> http::Result<()> {
    let url = format!("{}{path}", base_url.trim_end_matches('/'));
    let response = client.get(url).send().await?;
    let status = response.status();
    let body = response.text().await?;
    say!("==> http: {path} {status} {}", start_of(&body));
    Ok(())
}

/// Task 3: three steps, each of which needs the result of the one before.
async fn pipeline() {
    let raw = step("fetch", 500, "raw-data-XYZ".to_owned()).await;
    let processed = step("process", 300, format!("processed({raw})")).await;
    step("save", 200, processed).await;
}

async fn step(name: &str, millis: u64, result: String) -> String {
    sleep(Duration::from_millis(millis)).await;
    say!("==> pipeline: {name} ({millis} ms) -> {result}");
    result
}

fn run(base_url: Option<&str>) -> Result<(), Box<dyn Error>> {
    let (server, base_url, client) = match base_url {
        Some(url) => (None, url.to_owned(), Client::new()),
        None => {
            let server = Server::bind()?;
            let url = server.url()?;
            (Some(server), url, Client::builder().no_proxy().build()?)
        }
    };
    say!("Three tasks on one thread: a sleep, three requests to {base_url}, and a pipeline.");
    say!("The lines with a time are the runtime's narration. The tasks' own start with ==>.\n");

    let start = Instant::now();
    let runtime = runtime::Builder::new_current_thread()
        .observer(Narrator::stdout())
        .build()?;

    // Spawning only queues a task. Nothing runs yet.
    let spawner = runtime.spawner();
    let named = |name| task::Builder::new().name(name);
    named("sleep").spawn_on(nap(), &spawner);
    let fetches = named("http").spawn_on(fetch_all(client, base_url), &spawner);
    named("pipeline").spawn_on(pipeline(), &spawner);
    if let Some(server) = server {
        server.start();
    }

    // `run` returns when no task is left, and no spawner that could add one.
    drop(spawner);
    runtime.run();

    fetches.now_or_never().expect("every task has ended")??;
    say!("\nAll three tasks ended after {:.2?}.", start.elapsed());
    Ok(())
}

/// The start of a body, on one line and with nothing in it that a terminal would obey.
fn start_of(body: &str) -> String {
    let words = body.split(|c: char| c.is_whitespace() || c.is_control());
    let line = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    match line.char_indices().nth(48) {
        Some((cut, _)) => format!("{}...", &line[..cut]),
        None => line,
    }
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match Vec::from_iter(args.iter().map(String::as_str))[..] {
        [] => run(None),
        ["--base-url", url] => run(Some(url)),
        [arg] if arg.starts_with("--base-url=") => run(arg.strip_prefix("--base-url=")),
        ["--help" | "-h"] => {
            say!("{USAGE}");
            Ok(())
        }
        _ => Err(USAGE.into()),
    };
    if let Err(error) = outcome {
        eprintln!("demo: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
