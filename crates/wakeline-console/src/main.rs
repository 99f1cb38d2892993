//! `wakeline-console SOCKET`: looks into a program that runs with `WAKELINE_CONSOLE=SOCKET`.

#[cfg(not(unix))]
compile_error!("wakeline-console needs Unix sockets");

mod client;
mod dump;
mod metrics;
mod text;
mod timeline;
mod view;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};
use wakeline_inspect::console::wire::{MAX_DURATION, Request};

/// Looks into a running wakeline program. With no command, it shows a live view.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// The path that the program was given in WAKELINE_CONSOLE
    socket: PathBuf,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print the warnings, every task with its await trace or stack, backlogs and ended tasks
    Dump {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the metrics of every runtime
    Metrics {
        /// First time polls for this long, and add histograms of them
        #[arg(long, value_name = "N", value_parser = seconds)]
        seconds: Option<Duration>,
        #[arg(long, value_enum, default_value = "openmetrics")]
        format: metrics::Format,
    },
    /// Record every spawn, wake and poll for a while
    Timeline {
        /// Where to save it: a .json file for Perfetto, or a .svg picture
        file: PathBuf,
        /// How long to record for
        #[arg(long, value_name = "N", value_parser = seconds, default_value = "5")]
        seconds: Duration,
    },
    /// Control the flight recorder, which keeps the latest spawns, wakes and polls
    #[command(subcommand)]
    Recorder(Recorder),
}

#[derive(Subcommand)]
enum Recorder {
    /// Record until `stop`
    Start,
    /// Stop what `start` began
    Stop,
    /// Save what it has now
    Save {
        /// A .json file for Perfetto, or a .svg picture
        file: PathBuf,
    },
}

fn seconds(text: &str) -> Result<Duration> {
    let (seconds, most) = (text.parse::<f64>()?, MAX_DURATION.as_secs_f64());
    let in_range = seconds > 0.0 && seconds <= most;
    ensure!(in_range, "it must be above 0, and at most {most}");
    Ok(Duration::from_secs_f64(seconds))
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let message = format!("{error:#}");
            let _ = writeln!(io::stderr(), "error: {}", text::escape(&message));
            ExitCode::FAILURE
        }
    }
}

fn run(Args { socket, command }: Args) -> Result<()> {
    let output = match command {
        None => return view::run(&socket),
        Some(Command::Timeline { file, seconds }) => {
            return timeline::save(&socket, &file, Some(seconds));
        }
        Some(Command::Recorder(Recorder::Save { file })) => {
            return timeline::save(&socket, &file, None);
        }
        Some(Command::Recorder(switch)) => {
            let request = Request::Record(matches!(switch, Recorder::Start));
            return client::Client::connect(&socket)?.ask(request, |_| Ok(()));
        }
        Some(Command::Dump { json: false }) => dump::as_text(&socket)?,
        Some(Command::Dump { json: true }) => dump::as_json(&socket)?,
        Some(Command::Metrics { seconds, format }) => metrics::as_text(&socket, seconds, format)?,
    };
    match io::stdout().write_all(output.as_bytes()) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
