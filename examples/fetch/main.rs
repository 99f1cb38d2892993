//! Downloads URLs, a few at a time, and prints a table of how each went.
//!
//! ```sh
//! cargo run --example fetch -- https://example.com/ --input urls.txt --output downloads
//! ```

mod folder;
mod list;
mod report;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use wakeline::future::bounded;
use wakeline::http::{self, Client, Request};
use wakeline::io::AsyncWriteExt;

use crate::folder::{Folder, file_name};
use crate::report::Row;

/// Downloads URLs, a few at a time. No existing file is ever replaced.
#[derive(Parser)]
#[command(name = "fetch", arg_required_else_help = true)]
struct Args {
    /// The URLs to download
    urls: Vec<String>,
    /// A file with one URL a line; blank lines and # comments are skipped
    #[arg(short, long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// Where to save the files; it is created if need be
    #[arg(short, long, value_name = "FOLDER", default_value = ".")]
    output: PathBuf,
    /// How many downloads run at once
    #[arg(short, long, default_value = "8")]
    jobs: NonZeroUsize,
}

struct Fetcher {
    client: Client,
    folder: Folder,
    bars: MultiProgress,
    /// Counts the URLs that are done.
    overall: ProgressBar,
}

impl Fetcher {
    /// Never fails: a failure is a row too, and the other downloads go on.
    async fn fetch(&self, index: usize, request: Request) -> Row {
        let mut row = Row::new(index, request.url().clone());
        let bar = ProgressBar::no_length().with_message(file_name(&row.url));
        let bar = self.bars.insert_before(&self.overall, bar);
        bar.set_style(style(
            "{bar:30} {bytes:>11} {bytes_per_sec:>13}  {wide_msg}",
        ));

        let start = Instant::now();
        row.outcome = self.download(request, &mut row, &bar).await;
        row.time = start.elapsed();

        bar.finish_and_clear();
        self.bars.remove(&bar);
        self.overall.inc(1);
        row
    }

    /// Returns the name of the file. Dropped or failed, it leaves nothing behind.
    async fn download(&self, request: Request, row: &mut Row, bar: &ProgressBar) -> Result<String> {
        let mut response = self.client.execute(request).await.map_err(cause)?;
        let status = *row.status.insert(response.status());
        ensure!(status.is_success(), "the server answered {status}");
        if let Some(length) = response.content_length() {
            bar.set_length(length);
        }

        let (mut file, part) = self.folder.begin().await.context("create a file")?;
        while let Some(chunk) = response.chunk().await.map_err(cause)? {
            file.write_all(&chunk).await.context("write the file")?;
            row.size += chunk.len() as u64;
            bar.set_position(row.size);
        }
        file.flush().await.context("write the file")?;
        file.sync_all().await.context("write the file")?;
        drop(file);
        let saved = self.folder.keep(part, file_name(&row.url));
        saved.await.context("name the file")
    }
}

/// The message of an HTTP error has its whole cause, and the table has the URL.
fn cause(error: http::Error) -> anyhow::Error {
    anyhow!("{}", error.without_url())
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

/// Returns whether everything was downloaded.
async fn run(args: Args) -> Result<bool> {
    // Files are saved as the server has them: an archive must not be unpacked on the way.
    let client = Client::builder().gzip(false).deflate(false);
    let client = client.pool_max_per_host(args.jobs.get()).build()?;

    let (requests, complaints) = list::read(&client, &args.urls, &args.input).await;
    for complaint in &complaints {
        eprintln!("fetch: {complaint}");
    }
    ensure!(!requests.is_empty(), "there is no URL to download");

    let folder = Folder::create(&args.output).await;
    let bars = MultiProgress::new();
    let overall = ProgressBar::new(requests.len() as u64);
    let fetcher = Fetcher {
        client,
        folder: folder.with_context(|| format!("create {}", args.output.display()))?,
        overall: bars.add(overall.with_style(style("{bar:30} {pos} of {len} URLs"))),
        bars,
    };

    let downloads = requests.into_iter().enumerate();
    let downloads = downloads.map(|(index, request)| fetcher.fetch(index, request));
    let mut rows = Vec::new();
    // Losing the race drops the downloads, which removes their partial files.
    let interrupted = wakeline::select! {
        () = bounded(args.jobs.get(), downloads).for_each(async |row| rows.push(row)) => false,
        Ok(()) = wakeline::signal::ctrl_c() => true,
    };
    fetcher.overall.finish_and_clear();

    rows.sort_by_key(|row| row.index);
    report::print(&rows).context("print the table")?;
    ensure!(!interrupted, "interrupted");
    Ok(complaints.is_empty() && rows.iter().all(|row| row.outcome.is_ok()))
}

#[wakeline::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Args::parse()).await {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("fetch: {error:#}"),
    }
    ExitCode::FAILURE
}
