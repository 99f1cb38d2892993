//! What runs on a worker during a traced poll: it notes each leaf future that the poll reaches.

use std::cell::RefCell;

use wakeline_core::Task;
use wakeline_core::wait::Wait;
use wakeline_core::wait::trace::{Event, Tracer};
use wakeline_diagnostics::Leaf;

use super::session;
use crate::symbols;

/// Leaves beyond these in one task are left out, which bounds the length of its traced poll.
const MAX_LEAVES: usize = 1024;

/// A leaf with no frames yet, and the return addresses that they will come from.
pub(crate) type Found = (Leaf, Vec<usize>);

#[derive(Default)]
struct Poll {
    leaves: Vec<Found>,
    /// Each open label, and the number of leaves before it.
    labels: Vec<(String, usize)>,
}

thread_local!(static POLL: RefCell<Option<Poll>> = const { RefCell::new(None) });

pub(super) struct Recorder;

impl Tracer for Recorder {
    fn poll(&self, task: &Task, poll: &mut dyn FnMut()) {
        // A request outlives its session if the worker was blocked meanwhile.
        let own = session::wants(task.id()).then(Poll::default);
        // A `block_on` or a local set polls other tasks inside this one.
        let Ok(outer) = POLL.try_with(|slot| slot.replace(own)) else {
            return poll();
        };
        let _outer = Restore(outer);
        traced_poll_begins_here(poll);
        if let Some(done) = POLL.take() {
            session::deliver(task.id(), done.leaves);
        }
    }

    fn record(&self, event: Event<'_>) {
        // Taken out, because a label's `Display` is user code, and might clone the waker.
        if let Ok(Some(mut poll)) = POLL.try_with(RefCell::take) {
            poll.record(event);
            POLL.set(Some(poll));
        }
    }
}

/// Puts an enclosing traced poll back, also when a `block_on`'s future panics.
struct Restore(Option<Poll>);

impl Drop for Restore {
    fn drop(&mut self) {
        POLL.set(self.0.take());
    }
}

/// Stacks are cut at this function's name.
#[inline(never)]
fn traced_poll_begins_here(poll: &mut dyn FnMut()) {
    poll();
    // Keeps the call from becoming a jump, which would leave no frame.
    std::hint::black_box(());
}

impl Poll {
    fn record(&mut self, event: Event<'_>) {
        if self.leaves.len() == MAX_LEAVES {
            return;
        }
        match event {
            Event::WakerCloned => self.push(None),
            // Our leaves store the waker first. Under another library's own wakers they don't.
            Event::Wait(wait) => match self.leaves.last_mut() {
                Some((leaf, _)) if leaf.wait.is_none() && wait.kind() != Wait::children(0) => {
                    leaf.wait = Some(wait);
                }
                _ => self.push(Some(wait)),
            },
            Event::Resource {
                name,
                request,
                record,
            } => {
                if let Some((leaf, _)) = self.leaves.last_mut().filter(|it| it.0.resource.is_none())
                {
                    leaf.resource = Some((name.to_string(), request.to_string()));
                    leaf.record = record;
                }
            }
            Event::EnterLabel(label) => {
                let mut text = String::new();
                // A label that panics or fails shows as far as it got.
                wakeline_core::contain_panic(|| {
                    let _ = std::fmt::write(&mut text, format_args!("{label}"));
                });
                self.labels.push((text, self.leaves.len()));
            }
            Event::LeaveLabel { pending } => {
                let before = self.labels.last().map_or(0, |&(_, before)| before);
                if !pending {
                    self.leaves.truncate(before);
                } else if self.leaves.len() == before {
                    self.push(None);
                }
                self.labels.pop();
            }
        }
    }

    fn push(&mut self, wait: Option<Wait>) {
        let leaf = Leaf {
            wait,
            labels: self.labels.iter().map(|(label, _)| label.clone()).collect(),
            ..Leaf::default()
        };
        self.leaves.push((leaf, symbols::of_this_stack()));
    }
}
