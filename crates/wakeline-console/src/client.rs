//! A connection to the program.

use std::io::{self, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use wakeline_inspect::console::wire::{
    self, Backlog, Ending, Item, Process, Request, Task, VERSION, Warning, Wire,
};
use wakeline_inspect::metrics::Sample;

const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// For each read of a reply. The first trace of a large program has to load its symbols.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Client(BufReader<UnixStream>);

/// A reply about the program's runtimes, put together.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) process: Process,
    pub(crate) runtimes: Vec<Runtime>,
}

pub(crate) struct Runtime {
    pub(crate) sample: Sample,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) tasks: Vec<Task>,
    pub(crate) backlogs: Vec<Backlog>,
    pub(crate) endings: Vec<Ending>,
    pub(crate) text: String,
}

impl Client {
    pub(crate) fn connect(path: &Path) -> Result<Self> {
        Self::open(path).with_context(|| format!("connect to {}", path.display()))
    }

    fn open(path: &Path) -> Result<Self> {
        let stream = UnixStream::connect(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => anyhow!("no such socket; is WAKELINE_CONSOLE set to it?"),
            ErrorKind::ConnectionRefused => {
                anyhow!("nothing listens there; has the program exited?")
            }
            _ => error.into(),
        })?;
        stream.set_read_timeout(Some(GREETING_TIMEOUT))?;
        // If the program has hung up, what it said first is the better error.
        let _ = wire::put_greeting(&mut &stream);
        let mut stream = BufReader::new(stream);
        let version = wire::take_greeting(&mut stream).map_err(explain)?;
        ensure!(
            version == VERSION,
            "the program speaks version {version} of the protocol, and this console version \
             {VERSION}; install the console from the wakeline that the program was built with"
        );
        Ok(Self(stream))
    }

    /// Sends `request`, and gives `receive` each item of the reply.
    pub(crate) fn ask(
        &mut self,
        request: Request,
        mut receive: impl FnMut(Item) -> Result<()>,
    ) -> Result<()> {
        let recording = match request {
            Request::Metrics(duration) | Request::Timeline(_, duration) => duration,
            _ => Duration::ZERO,
        };
        let mut bytes = Vec::new();
        request.put(&mut bytes)?;
        // If the program has hung up, reading says why.
        let stream = self.0.get_mut();
        let _ = stream.set_read_timeout(Some(recording + REPLY_TIMEOUT));
        let _ = stream.write_all(&bytes);
        loop {
            match Item::take(&mut self.0).map_err(explain)? {
                Item::End => return Ok(()),
                Item::Refusal(reason) => bail!("the program refused: {reason}"),
                item => receive(item)?,
            }
        }
    }

    pub(crate) fn report(&mut self, request: Request) -> Result<Report> {
        let mut report = Report::default();
        self.ask(request, |item| report.add(item))?;
        Ok(report)
    }
}

fn explain(error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => anyhow!("the program hung up"),
        ErrorKind::WouldBlock => anyhow!("the program does not answer; is it stopped?"),
        ErrorKind::InvalidData => anyhow!("that is not a wakeline program's socket: {error}"),
        _ => error.into(),
    }
}

impl Report {
    fn add(&mut self, item: Item) -> Result<()> {
        match (item, self.runtimes.last_mut()) {
            (Item::Process(process), _) => self.process = process,
            (Item::Runtime(sample), _) => self.runtimes.push(Runtime {
                sample,
                warnings: Vec::new(),
                tasks: Vec::new(),
                backlogs: Vec::new(),
                endings: Vec::new(),
                text: String::new(),
            }),
            (Item::Warning(warning), Some(runtime)) => runtime.warnings.push(warning),
            (Item::Task(task), Some(runtime)) => runtime.tasks.push(task),
            (Item::Backlog(backlog), Some(runtime)) => runtime.backlogs.push(backlog),
            (Item::Ending(ending), Some(runtime)) => runtime.endings.push(ending),
            (Item::Text(text), Some(runtime)) => runtime.text += &text,
            _ => bail!("the program's reply is out of order"),
        }
        Ok(())
    }
}

impl Runtime {
    /// `runtime 1`, or `runtime 1 "name"`.
    pub(crate) fn title(&self) -> String {
        match &self.sample.name {
            Some(name) => format!("runtime {} {name:?}", self.sample.id),
            None => format!("runtime {}", self.sample.id),
        }
    }
}
