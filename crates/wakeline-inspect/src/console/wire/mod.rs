//! What the console and the program say to each other.
//!
//! Each side first sends the line `wakeline-console VERSION`. Then the console sends a [`Request`],
//! and the program answers with [`Item`]s: a `Process`, any others, and last an `End` or a
//! `Refusal`. `codec` has the encoding. Any change to these types needs a new [`VERSION`].

mod codec;
mod convert;

use std::io::{self, Read, Write};
use std::time::Duration;

pub use codec::Wire;
use codec::{invalid, wire_enum, wire_struct};
pub use wakeline_diagnostics::short_path;

use crate::Frame;
use crate::metrics::{Histogram, Sample, WorkerSample};

pub const VERSION: u32 = 3;
/// A client that asks nothing for this long is disconnected.
pub const IDLE_LIMIT: Duration = Duration::from_secs(30);
/// The longest recording.
pub const MAX_DURATION: Duration = Duration::from_secs(600);

const GREETING: &str = "wakeline-console ";
/// The digits of a version, and the line's end.
const MAX_VERSION_BYTES: usize = 11;

pub fn put_greeting(out: &mut impl Write) -> io::Result<()> {
    out.write_all(format!("{GREETING}{VERSION}\n").as_bytes())
}

/// Returns the other side's version. It reads no byte past the line, or past the first wrong one.
pub fn take_greeting(input: &mut impl Read) -> io::Result<u32> {
    let wrong = || invalid("wrong greeting");
    for expected in GREETING.bytes() {
        if u8::take(input)? != expected {
            return Err(wrong());
        }
    }
    let mut version = String::new();
    for _ in 0..MAX_VERSION_BYTES {
        match u8::take(input)? {
            b'\n' => return version.parse().map_err(|_| wrong()),
            byte => version.push(byte.into()),
        }
    }
    Err(wrong())
}

/// A request has a fixed size, so a client can't make the program buffer anything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    /// Each runtime, with its warnings and its tasks. From now on, polls are timed.
    Snapshot,
    /// The same with await traces, and each runtime's dump as `Text`.
    Dump,
    /// The await trace of the task with this id, as `Text`.
    Trace(u64),
    /// Each runtime, after timing its polls for this long.
    Metrics(Duration),
    /// A recording of this length, as `Bytes`, and then `Dropped`.
    Timeline(TimelineFormat, Duration),
    /// Starts or stops the flight recorder.
    Record(bool),
    /// What the flight recorder has, in the same way as a `Timeline`.
    Recorded(TimelineFormat),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimelineFormat {
    Json,
    Svg,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    End,
    Refusal(String),
    Process(Process),
    /// The warnings, tasks and text that follow are this runtime's.
    Runtime(Sample),
    Warning(Warning),
    Task(Task),
    Text(String),
    Bytes(Box<[u8]>),
    /// How many events a timeline had no room for.
    Dropped(u64),
    Backlog(Backlog),
    Ending(Ending),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Process {
    pub id: u64,
    pub name: String,
    /// A monotonic clock, for rates.
    pub clock: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub kind: String,
    pub is_suspicion: bool,
    pub message: String,
    pub tasks: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub id: u64,
    pub name: Option<String>,
    /// Where it was spawned.
    pub place: String,
    pub state: String,
    /// It holds a lock or the like that others wait for, or queues for one.
    pub is_contending: bool,
    pub polls: u64,
    pub waited: Option<Duration>,
    /// Known while polls are timed.
    pub busy: Option<Duration>,
    pub waits: Vec<String>,
    pub sockets: Vec<String>,
    /// This and the fields below are empty in a snapshot.
    pub holds: Vec<String>,
    pub awaits: Vec<Await>,
    pub stack: Option<Stack>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    pub summary: String,
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Backlog {
    pub channel: String,
    pub queued: u64,
    pub age: Duration,
    /// Messages a second.
    pub growth: u64,
    pub receiver: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    pub place: String,
    pub outcome: String,
    pub count: u64,
    pub latest: u64,
    pub name: Option<String>,
    pub ago: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Await {
    pub wait: Option<String>,
    pub resource: Option<Resource>,
    pub labels: Vec<String>,
    pub count: u64,
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub name: String,
    pub state: String,
    pub holders: Vec<u64>,
}

wire_enum!(Request: 0 Snapshot, 1 Dump, 2 Trace(a), 3 Metrics(a), 4 Timeline(a, b), 5 Record(a),
    6 Recorded(a));
wire_enum!(TimelineFormat: 0 Json, 1 Svg);
wire_enum!(Item: 0 End, 1 Refusal(a), 2 Process(a), 3 Runtime(a), 4 Warning(a), 5 Task(a),
    6 Text(a), 7 Bytes(a), 8 Dropped(a), 9 Backlog(a), 10 Ending(a));
wire_struct!(Process: id name clock);
wire_struct!(Warning: kind is_suspicion message tasks);
wire_struct!(Task: id name place state is_contending polls waited busy waits sockets holds awaits stack);
wire_struct!(Stack: summary frames);
wire_struct!(Backlog: channel queued age growth receiver);
wire_struct!(Ending: place outcome count latest name ago);
wire_struct!(Await: wait resource labels count frames);
wire_struct!(Resource: name state holders);
wire_struct!(Frame: function crate_name file line column is_library is_body bodies);
wire_struct!(Histogram: counts sum);
wire_struct!(WorkerSample: polls steals parks is_parked busy_time queue_depth poll_times wake_delays);
wire_struct!(Sample: id name tasks spawned polls wakes global_queue_depth spare_threads hand_overs
    wait_time timers io_sources blocking_threads idle_blocking_threads blocking_queue_depth workers);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_comes_back_whole_and_a_part_of_it_is_an_error() {
        let worker = WorkerSample {
            busy_time: Duration::MAX,
            poll_times: Some(Histogram::default()),
            ..WorkerSample::default()
        };
        let item = Item::Runtime(Sample {
            name: Some("é\n".into()),
            polls: u64::MAX,
            workers: vec![worker; 2],
            ..Sample::default()
        });
        let mut bytes = Vec::new();
        item.put(&mut bytes).unwrap();
        assert_eq!(Item::take(&mut &bytes[..]).unwrap(), item);
        assert!((0..bytes.len()).all(|len| Item::take(&mut &bytes[..len]).is_err()));
    }

    #[test]
    fn random_bytes_are_an_error_or_encode_to_themselves() {
        let (mut random, mut decoded) = (fastrand::Rng::with_seed(16), 0);
        for _ in 0..5000 {
            let byte = |_| [0, 0, 0, 0, 1, 255, random.u8(..9)][random.usize(..7)];
            let bytes = Vec::from_iter((0..64).map(byte));
            if let Ok(item) = Item::take(&mut &bytes[..]) {
                let mut again = Vec::new();
                item.put(&mut again).unwrap();
                assert!(bytes.starts_with(&again), "{item:?}");
                decoded += 1;
            }
        }
        assert!((500..4500).contains(&decoded), "{decoded}");
    }
}
