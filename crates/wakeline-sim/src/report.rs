//! What a failed simulation says: its seed, its faults, the last events, and what each host waits on.

use std::error::Error;
use std::fmt::{self, Write};

use wakeline_core::util::lock;

use crate::Sim;
use crate::backend::FIRST_SUBJECT;
use crate::history::Time;

/// An error whose `Debug` form, which `unwrap` and a test's `Result` print, is its text too.
pub(crate) struct Failure(pub(crate) String);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Failure {}

impl Sim<'_> {
    /// The seed, every fault, the last events, the links that are cut or held, and each host's dump.
    pub fn report(&self) -> String {
        let mut text = String::new();
        self.write_report(&mut text)
            .expect("a string takes any text");
        text
    }

    fn write_report(&self, out: &mut String) -> fmt::Result {
        let world = lock(&self.world);
        let (seed, now) = (world.seed, world.now);
        write!(out, "seed {seed}, at {}; ", Time(now))?;
        match world.config.seed {
            Some(_) => writeln!(
                out,
                "`rng_seed({seed})` replays it, as WAKELINE_SEED={seed} does where no seed is set"
            )?,
            None => writeln!(out, "replay it with WAKELINE_SEED={seed}")?,
        }
        if let Some(only) = &world.config.only_faults {
            writeln!(out, "chaos was limited by WAKELINE_FAULTS={only}")?;
        }
        let faults = world.log.fault_lines();
        if !faults.is_empty() {
            write!(out, "faults:\n{faults}")?;
        }
        writeln!(out, "last events:")?;
        for entry in world.log.recent() {
            writeln!(out, "  {}", entry.line(&world))?;
        }
        let names: Vec<_> = world
            .nodes
            .iter()
            .map(|node| (node.name.escape_debug().to_string(), node.ip))
            .collect();
        for (&(from, to), link) in &world.links {
            for (_, state) in [(link.is_cut(), "partitioned"), (link.is_held(), "held")]
                .iter()
                .filter(|(is, _)| *is)
            {
                writeln!(out, "link {} -> {} is {state}", names[from].0, names[to].0)?;
            }
        }
        drop(world);
        let addresses = |subject: u64| {
            let mut world = lock(&self.world);
            let socket = world.socket(subject.checked_sub(FIRST_SUBJECT)?).ok()?;
            Some((socket.local, socket.peer))
        };
        for (member, (name, ip)) in self.members.iter().zip(names) {
            match member.host.dump(now) {
                Some(dump) => writeln!(out, "host {name} ({ip}): {}", dump.simulated(addresses))?,
                None => writeln!(out, "host {name} ({ip}): not running")?,
            }
        }
        out.pop();
        Ok(())
    }

    pub(crate) fn failure(&self, cause: &str) -> Box<dyn Error> {
        self.has_reported.set(true);
        Box::new(Failure(format!("{cause}\n{}", self.report())))
    }

    /// Through the macro, so that the test harness captures it.
    pub(crate) fn print_report(&self, cause: &str) {
        let report = format!("wakeline: simulation: {}", self.failure(cause));
        if lock(&self.world).config.holds_report {
            self.held_report.set(report);
        } else {
            eprintln!("{report}");
        }
    }
}
