//! A polite crawler. It lists the pages of one site, each with its status.
//!
//! ```sh
//! cargo run --example crawler -- http://127.0.0.1:8000/ --pages 50
//! ```
//!
//! It stays on the origin that it was given, obeys `robots.txt`, spaces its requests out, and has
//! only a few under way at a time. All of that happens in one task, so nothing needs a lock.

mod links;
mod robots;

use std::collections::{HashSet, VecDeque};
use std::io::{self, Write};
use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use wakeline::future::{StreamExt, Unordered};
use wakeline::http::header::{CONTENT_TYPE, LOCATION};
use wakeline::http::{Client, Response, StatusCode, Url, redirect};
use wakeline::time::{Duration, Instant, sleep, sleep_until};

use robots::Robots;

const AGENT: &str = "wakeline-crawler";

/// Lists the pages of one site, politely.
#[derive(Parser)]
struct Args {
    /// Where to start. Only links to the same scheme, host and port are followed
    url: Url,
    /// The most requests under way at a time
    #[arg(long, default_value = "4")]
    concurrency: NonZeroUsize,
    /// Milliseconds from one request to the next, unless robots.txt asks for more
    #[arg(long, default_value_t = 500)]
    delay: u64,
    /// The most pages to fetch
    #[arg(long, default_value = "100")]
    pages: NonZeroUsize,
}

/// The pages that may be fetched and have not been yet.
struct Frontier {
    start: Url,
    robots: Robots,
    limit: usize,
    seen: HashSet<Url>,
    waiting: VecDeque<Url>,
}

impl Frontier {
    fn offer(&mut self, mut url: Url) {
        url.set_fragment(None);
        let wanted = self.seen.len() < self.limit && is_same_site(&url, &self.start);
        if wanted && self.robots.allows(&url) && self.seen.insert(url.clone()) {
            self.waiting.push_back(url);
        }
    }
}

/// A `blob:` URL has the origin of the URL inside it, so the scheme is compared too.
fn is_same_site(url: &Url, start: &Url) -> bool {
    url.scheme() == start.scheme() && url.origin() == start.origin()
}

#[wakeline::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    // A redirect is treated as a link, so that it passes the same checks.
    let client = Client::builder()
        .user_agent(AGENT)
        .redirect(redirect::Policy::none())
        .timeout(Duration::from_secs(30))
        .max_body_size(4 << 20)
        .build()?;
    let delay = Duration::from_millis(args.delay);
    let robots = read_robots(&client, &args.url, delay).await;
    let robots = robots.context("could not read robots.txt, so nothing may be crawled")?;
    ensure!(robots.allows(&args.url), "robots.txt forbids {}", args.url);

    let delay = delay.max(robots.delay);
    let mut frontier = Frontier {
        start: args.url.clone(),
        robots,
        limit: args.pages.get(),
        seen: HashSet::new(),
        waiting: VecDeque::new(),
    };
    frontier.offer(args.url);
    crawl(&client, frontier, args.concurrency.get(), delay).await
}

async fn crawl(client: &Client, mut pages: Frontier, limit: usize, delay: Duration) -> Result<()> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} pages, {elapsed}")?;
    let bar = ProgressBar::new(1).with_style(style);
    let mut visits = Unordered::new();
    let mut turn = Instant::now();
    loop {
        while visits.len() < limit
            && let Some(url) = pages.waiting.pop_front()
        {
            turn = Instant::now().max(turn + delay);
            visits.push(async move {
                sleep_until(turn).await;
                (visit(client, &url).await, url)
            });
        }
        let Some((outcome, url)) = visits.next().await else {
            bar.finish();
            return Ok(());
        };
        let line = match outcome {
            Ok((status, links)) => {
                links.into_iter().for_each(|link| pages.offer(link));
                format!("{} {url}", status.as_u16())
            }
            Err(error) => format!("ERR {url} {error:#}"),
        };
        bar.suspend(|| writeln!(io::stdout(), "{line}"))?;
        bar.set_length(pages.seen.len() as u64);
        bar.inc(1);
    }
}

/// Returns a page's status, and where it leads.
async fn visit(client: &Client, url: &Url) -> Result<(StatusCode, Vec<Url>)> {
    let response = client.get(url.clone()).send().await?;
    let status = response.status();
    let kind = response.headers().get(CONTENT_TYPE);
    let is_html =
        kind.is_some_and(|it| it.as_bytes().to_ascii_lowercase().starts_with(b"text/html"));
    let links = match status.is_success() && is_html {
        true => links::find(&response.text().await?, url),
        false => Vec::from_iter(redirection(&response)),
    };
    Ok((status, links))
}

fn redirection(response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION);
    let location = location.filter(|_| response.status().is_redirection())?;
    let location = String::from_utf8_lossy(location.as_bytes());
    response.url().join(&location).ok()
}

/// A missing file allows everything, and a server that fails or asks for a rest allows nothing.
async fn read_robots(client: &Client, start: &Url, delay: Duration) -> Result<Robots> {
    let mut url = start.join("/robots.txt")?;
    for _ in 0..=5 {
        let response = client.get(url).send().await?;
        let status = response.status();
        url = match redirection(&response) {
            Some(next) if is_same_site(&next, start) => next,
            Some(next) => bail!("it has moved to another site: {next}"),
            None if status.is_success() => {
                return Ok(Robots::parse(&response.text().await?, AGENT));
            }
            None if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS => {
                return Ok(Robots::default());
            }
            None => bail!("the server answered {status}"),
        };
        sleep(delay).await;
    }
    bail!("too many redirects")
}
