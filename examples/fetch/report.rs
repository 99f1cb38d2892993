//! The table.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use indicatif::HumanBytes;
use wakeline::http::{StatusCode, Url};

/// How one URL went.
pub(crate) struct Row {
    /// Its place in the input.
    pub(crate) index: usize,
    /// Without credentials: a `Request` moves them to a header.
    pub(crate) url: Url,
    pub(crate) status: Option<StatusCode>,
    pub(crate) size: u64,
    pub(crate) time: Duration,
    /// The name of the file.
    pub(crate) outcome: Result<String>,
}

impl Row {
    pub(crate) fn new(index: usize, url: Url) -> Self {
        Self {
            index,
            url,
            status: None,
            size: 0,
            time: Duration::ZERO,
            outcome: Ok(String::new()),
        }
    }
}

pub(crate) fn print(rows: &[Row]) -> io::Result<()> {
    let widths = rows.iter().map(|row| row.url.as_str().len());
    let width = widths.max().unwrap_or(0).min(60);
    let mut out = io::stdout().lock();
    let mut line = |[status, size, time, url, result]: [&str; 5]| {
        writeln!(
            out,
            "{status:<6} {size:>11} {time:>8}  {url:<width$}  {result}"
        )
    };
    line(["STATUS", "SIZE", "TIME", "URL", "SAVED AS"])?;
    for row in rows {
        let status = row.status.as_ref().map_or("-", StatusCode::as_str);
        let size = HumanBytes(row.size).to_string();
        let time = format!("{:.2} s", row.time.as_secs_f64());
        let result = match &row.outcome {
            Ok(name) => name.clone(),
            Err(cause) => format!("FAILED: {cause:#}"),
        };
        line([status, &size, &time, row.url.as_str(), &result])?;
    }
    let saved = rows.iter().filter(|row| row.outcome.is_ok()).count();
    writeln!(out, "{saved} saved, {} failed", rows.len() - saved)
}
