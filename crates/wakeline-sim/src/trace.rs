//! The picture that `WAKELINE_TRACE` asks for: the hosts, and the messages between them.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use wakeline_core::util::lock;
use wakeline_trace::svg::{Anchor, Canvas};
use wakeline_trace::{Format, JsonText};

use crate::history::{Entry, Fate, Kind, Time};
use crate::world::{HostId, World};

/// How many events a picture shows.
const DRAWN: usize = 1_000;
// In pixels.
const MARGIN: usize = 190;
const COLUMN: usize = 260;
const ROW: usize = 20;
const TOP: usize = 56;

pub(crate) struct Trace(PathBuf, Format);

impl Trace {
    pub(crate) fn from_environment() -> Option<Self> {
        let path = std::env::var_os("WAKELINE_TRACE").filter(|path| !path.is_empty())?;
        let format =
            Format::from_path(&path).unwrap_or_else(|error| panic!("WAKELINE_TRACE: {error}"));
        Some(Self(path.into(), format))
    }

    /// Replaces the file, so that it shows the last simulation: under many seeds, the failed one.
    pub(crate) fn save(&self, world: &World) {
        static ONE_WRITER: Mutex<()> = Mutex::new(());
        let _writing = lock(&ONE_WRITER);
        let shown = world
            .log
            .all
            .iter()
            .filter(|entry| !matches!(entry.kind, Kind::Poll(..)));
        let shown: Vec<_> = shown.collect();
        let saved = File::create(&self.0)
            .map(BufWriter::new)
            .and_then(|mut out| {
                match self.1 {
                    Format::Svg => write_svg(world, &shown, &mut out)?,
                    _ => write_json(world, &shown, &mut out)?,
                }
                out.flush()
            });
        if let Err(error) = saved {
            eprintln!(
                "wakeline: WAKELINE_TRACE: save the simulation to {:?}: {error}",
                self.0
            );
        }
    }
}

/// The host on whose line an event is drawn.
fn place(entry: &Entry) -> HostId {
    match entry.kind {
        Kind::Packet(packet) => packet.hosts.1,
        Kind::Link { from: host, .. }
        | Kind::TimedOut(host, _)
        | Kind::Host(host, _)
        | Kind::Poll(host, _) => host,
    }
}

/// A sequence diagram, with a row per event. A message slopes from the row at which it was sent.
fn write_svg(world: &World, entries: &[&Entry], out: &mut impl Write) -> io::Result<()> {
    let drawn = &entries[..entries.len().min(DRAWN)];
    let x = |host: usize| (MARGIN + host * COLUMN) as f64;
    let y = |row: usize| (TOP + row * ROW) as f64;
    let size = (x(world.nodes.len()) + 80.0, y(drawn.len() + 1));
    let mut canvas = Canvas::open(out, "Messages between hosts", size, "")?;
    canvas.text(
        "muted",
        Anchor::Start,
        (10.0, 20.0),
        &format!("seed {}", world.seed),
    )?;
    for (host, node) in world.nodes.iter().enumerate() {
        canvas.text("heading", Anchor::Middle, (x(host), 20.0), &node.name)?;
        canvas.line("axis", (x(host), 34.0), (x(host), y(drawn.len())))?;
    }
    for (row, entry) in drawn.iter().enumerate() {
        if let Kind::Packet(packet) = entry.kind {
            let sent = drawn[..row].partition_point(|earlier| earlier.at <= packet.sent);
            let class = if packet.fate == Fate::Delivered {
                "message"
            } else {
                "lost"
            };
            let from = (x(packet.hosts.0), y(sent.saturating_sub(1)));
            canvas.line(class, from, (x(packet.hosts.1), y(row)))?;
        }
    }
    for (row, entry) in drawn.iter().enumerate() {
        let (label, class) = match entry.kind {
            Kind::Packet(packet) if packet.fate == Fate::Delivered => {
                (packet.to_string(), "inside halo")
            }
            Kind::Packet(packet) => (packet.to_string(), "inside halo failed"),
            _ => (entry.text(world), "inside halo warning"),
        };
        canvas.text(
            "muted",
            Anchor::Start,
            (10.0, y(row)),
            &Time(entry.at).to_string(),
        )?;
        canvas.text(
            class,
            Anchor::Start,
            (x(place(entry)) + 6.0, y(row)),
            &label,
        )?;
    }
    if let omitted @ 1.. = entries.len() - drawn.len() + world.log.omitted {
        let note = format!("{omitted} more events are not shown");
        canvas.text("warning", Anchor::Start, (10.0, size.1 - 10.0), &note)?;
    }
    canvas.close()
}

/// Chrome's trace-event format, with a thread per host and a flow per message.
fn write_json(world: &World, entries: &[&Entry], out: &mut impl Write) -> io::Result<()> {
    let title = format!(
        "seed {}, {} later events omitted",
        world.seed, world.log.omitted
    );
    write!(
        out,
        r#"{{"traceEvents":[{{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}}"#,
        JsonText(&title)
    )?;
    let mut event = |host: HostId, nanos: u64, name: &str, rest: &str| {
        let (thread, micros, name) = (host + 1, nanos as f64 / 1e3, JsonText(name));
        write!(
            out,
            ",\n{{\"pid\":1,\"tid\":{thread},\"ts\":{micros},\"name\":{name},{rest}}}"
        )
    };
    for (host, node) in world.nodes.iter().enumerate() {
        event(
            host,
            0,
            "thread_name",
            &format!(r#""ph":"M","args":{{"name":{}}}"#, JsonText(&node.name)),
        )?;
    }
    const SLICE: &str = r#""ph":"X","dur":0"#;
    for (id, entry) in entries.iter().enumerate() {
        let text = entry.text(world);
        event(place(entry), entry.at, &text, SLICE)?;
        if let Kind::Packet(packet) = entry.kind {
            let (from, to) = packet.hosts;
            event(from, packet.sent, &text, SLICE)?;
            event(
                from,
                packet.sent,
                "message",
                &format!(r#""ph":"s","cat":"net","id":{id}"#),
            )?;
            event(
                to,
                entry.at,
                "message",
                &format!(r#""ph":"f","bp":"e","cat":"net","id":{id}"#),
            )?;
        }
    }
    writeln!(out, "]}}")
}
