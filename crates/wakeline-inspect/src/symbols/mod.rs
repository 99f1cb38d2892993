//! Turning return addresses into frames.

mod fold;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::c_void;
use std::ptr;
use std::sync::{Arc, Mutex};

use wakeline_core::util::lock;
use wakeline_diagnostics::{Activity, Frame, Sample, Stack};

use self::fold::{Purpose, Symbol};
use crate::threads;

/// The function in which a traced poll begins. What lies beyond it is the executor.
const BOUNDARY: &str = "traced_poll_begins_here";
/// The table of addresses starts afresh at this size.
const MAX_KNOWN: usize = 16_384;

struct Shared {
    /// For each address, its function and those that were inlined there, innermost first.
    known: BTreeMap<usize, Arc<[Symbol]>>,
    readers: usize,
    has_read_the_program: bool,
}

static SHARED: Mutex<Shared> = Mutex::new(Shared {
    known: BTreeMap::new(),
    readers: 0,
    has_read_the_program: false,
});

/// Looks up symbols. The program's debug information takes tens of megabytes, so it is let go of
/// with the last reader, and only the answers are kept.
pub(crate) struct Reader {
    /// For each distinct stack, a number and its frames.
    stacks: HashMap<Vec<usize>, (u64, Arc<[Frame]>)>,
    chains: HashSet<Arc<[Frame]>>,
}

impl Reader {
    pub(crate) fn new() -> Self {
        lock(&SHARED).readers += 1;
        Self {
            stacks: HashMap::new(),
            chains: HashSet::new(),
        }
    }

    /// The chain of awaits on the stack of a traced poll, and a number for that stack.
    pub(crate) fn chain(&mut self, addresses: Vec<usize>) -> (u64, Arc<[Frame]>) {
        let number = self.stacks.len() as u64;
        let entry = self
            .stacks
            .entry(addresses)
            .or_insert_with_key(|addresses| {
                let frames = Arc::from(fold::fold(&symbols(addresses), Purpose::Awaits));
                let known = self.chains.get(&frames).cloned();
                self.chains.insert(frames.clone());
                (number, known.unwrap_or(frames))
            });
        entry.clone()
    }

    pub(crate) fn stack(&self, sample: &Sample) -> Stack {
        let mut symbols = symbols(&sample.addresses);
        fold::keep_only_async_bodies(&mut symbols);
        let calls = fold::below_the_program(&symbols);
        // With no line tables, a library's lock passes for the program's innermost function.
        let innermost = symbols[calls.len()..].iter().find(|it| !it.only_parks());
        let innermost = innermost.filter(|it| it.has_no_line());
        let activity = if !sample.is_asleep {
            Activity::Computing
        } else if calls.iter().chain(innermost).any(Symbol::takes_a_lock) {
            Activity::Locking
        } else {
            Activity::Blocked
        };
        Stack {
            activity,
            call: calls.last().and_then(Symbol::name_worth_showing),
            frames: fold::fold(&symbols, Purpose::Thread).into(),
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let mut shared = lock(&SHARED);
        shared.readers -= 1;
        // Unoptimised, reading it again would take seconds.
        let is_last = shared.readers == 0 && !cfg!(debug_assertions);
        if is_last && std::mem::take(&mut shared.has_read_the_program) {
            drop(shared);
            backtrace::clear_symbol_cache();
        }
    }
}

/// The return addresses on this thread's stack, innermost first.
pub(crate) fn of_this_stack() -> Vec<usize> {
    let mut addresses = Vec::with_capacity(128);
    let visit = |frame: &backtrace::Frame| {
        addresses.push(frame.ip().addr());
        true
    };
    // `trace` takes a lock that a lookup of symbols holds for long, which would stall this worker.
    #[cfg(unix)]
    #[allow(unsafe_code)]
    // SAFETY: on Unix the walk is `_Unwind_Backtrace` alone, which any thread may call at any time.
    unsafe {
        backtrace::trace_unsynchronized(visit);
    }
    #[cfg(not(unix))]
    backtrace::trace(visit);
    addresses
}

fn symbols(addresses: &[usize]) -> Vec<Symbol> {
    let all = addresses
        .iter()
        .flat_map(|&address| look_up(address).to_vec());
    all.take_while(|symbol| !symbol.is_named(BOUNDARY))
        .collect()
}

fn look_up(address: usize) -> Arc<[Symbol]> {
    if let Some(known) = lock(&SHARED).known.get(&address) {
        return known.clone();
    }
    let mut symbols = Vec::new();
    backtrace::resolve(ptr::without_provenance_mut::<c_void>(address), |symbol| {
        let name = symbol.name().map(|name| format!("{name:#}"));
        let file = symbol.filename().map(|file| file.display().to_string());
        symbols.push(Symbol::new(
            &name.unwrap_or_default(),
            file,
            symbol.lineno(),
            symbol.colno(),
        ));
    });
    if symbols.iter().all(Symbol::has_no_line)
        && let Some(bodies) = address.checked_sub(1).and_then(threads::bodies_around)
    {
        let symbol = symbols
            .pop()
            .unwrap_or_else(|| Symbol::new("", None, None, None));
        symbols.push(symbol.with_bodies(bodies));
    }
    let symbols = Arc::<[Symbol]>::from(symbols);
    let mut shared = lock(&SHARED);
    if shared.known.len() == MAX_KNOWN {
        shared.known.clear();
    }
    shared.has_read_the_program = true;
    shared.known.insert(address, symbols.clone());
    symbols
}
