//! The distinct stacks seen so far. Each is captured once, and has its symbols looked up once.

use std::backtrace::Backtrace;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};

use wakeline_core::util::lock;

use super::{Frame, fingerprint, frame};

/// Each table starts afresh at this size. A stack takes a few kilobytes.
const MAX_KEPT: usize = 2048;

pub(crate) struct Stack {
    /// Dropped once it has been turned into `resolved`.
    backtrace: Mutex<Option<Backtrace>>,
    resolved: OnceLock<Resolved>,
}

pub(crate) struct Resolved {
    /// Stacks with equal frames share them, so that tasks can be grouped by this pointer.
    pub(crate) frames: Arc<[Frame]>,
    /// The stack passes through a branch of our `select!`.
    pub(crate) is_in_select: bool,
}

impl Stack {
    pub(super) fn capture() -> Arc<Self> {
        static SEEN: Mutex<BTreeMap<u64, Arc<Stack>>> = Mutex::new(BTreeMap::new());
        let key = fingerprint::of_this_stack();
        if let Some(seen) = key.and_then(|key| lock(&SEEN).get(&key).cloned()) {
            return seen;
        }
        let stack = Arc::new(Self {
            backtrace: Mutex::new(Some(Backtrace::force_capture())),
            resolved: OnceLock::new(),
        });
        if let Some(key) = key {
            let mut seen = lock(&SEEN);
            if seen.len() == MAX_KEPT {
                seen.clear();
            }
            seen.insert(key, stack.clone());
        }
        stack
    }

    pub(super) fn is_resolved(&self) -> bool {
        self.resolved.get().is_some()
    }

    /// The first call in a process reads the program's debug information.
    pub(crate) fn resolve(&self) -> &Resolved {
        self.resolved.get_or_init(|| {
            let backtrace = lock(&self.backtrace).take();
            let text = backtrace.map(|backtrace| format!("{backtrace:#}"));
            let all = frame::parse(&text.unwrap_or_default());
            Resolved {
                is_in_select: all.iter().any(Frame::is_our_select),
                frames: intern(frame::fold(all)),
            }
        })
    }
}

fn intern(frames: Vec<Frame>) -> Arc<[Frame]> {
    static CHAINS: Mutex<BTreeSet<Arc<[Frame]>>> = Mutex::new(BTreeSet::new());
    let mut chains = lock(&CHAINS);
    if let Some(known) = chains.get(&*frames) {
        return known.clone();
    }
    if chains.len() == MAX_KEPT {
        chains.clear();
    }
    let frames = Arc::<[Frame]>::from(frames);
    chains.insert(frames.clone());
    frames
}
