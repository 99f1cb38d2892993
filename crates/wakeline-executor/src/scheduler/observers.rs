//! An executor's observers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use wakeline_core::{Observer, Step, Task, contain_panic};

type List = Vec<Arc<dyn Observer>>;

pub(crate) struct Observers {
    /// Whether there is any, configured or attached.
    any: AtomicBool,
    configured: List,
    /// Replaced whole, so that reading it takes no lock and writes nothing that threads share.
    #[cfg(feature = "attach")]
    attached: arc_swap::ArcSwap<List>,
    /// Even so, reading it costs more than recording an event.
    #[cfg(feature = "attach")]
    any_attached: AtomicBool,
    /// Keeps that list and the flags in step.
    #[cfg(feature = "attach")]
    editing: std::sync::Mutex<()>,
}

impl Observers {
    pub(crate) fn new(configured: List) -> Self {
        Self {
            any: AtomicBool::new(!configured.is_empty()),
            configured,
            #[cfg(feature = "attach")]
            attached: Default::default(),
            #[cfg(feature = "attach")]
            any_attached: AtomicBool::new(false),
            #[cfg(feature = "attach")]
            editing: Default::default(),
        }
    }

    /// Changes the observers that have joined the running executor.
    #[cfg(feature = "attach")]
    pub(crate) fn edit_attached(&self, edit: impl FnOnce(&mut List)) {
        let _editing = wakeline_core::util::lock(&self.editing);
        let mut list = List::clone(&self.attached.load());
        edit(&mut list);
        let any = !list.is_empty() || !self.configured.is_empty();
        self.any_attached.store(!list.is_empty(), Relaxed);
        self.attached.store(Arc::new(list));
        self.any.store(any, Relaxed);
    }

    /// With no observer, this costs one comparison.
    #[inline]
    pub(crate) fn tell(&self, event: impl Fn(&dyn Observer)) {
        if self.any.load(Relaxed) {
            self.tell_each(event);
        }
    }

    #[cold]
    #[inline(never)]
    fn tell_each(&self, event: impl Fn(&dyn Observer)) {
        let tell = |observer: &Arc<dyn Observer>| contain_panic(|| event(&**observer));
        self.configured.iter().for_each(tell);
        #[cfg(feature = "attach")]
        if self.any_attached.load(Relaxed) {
            self.attached.load().iter().for_each(tell);
        }
    }

    #[inline]
    pub(crate) fn tell_step(&self, task: &Task, step: Step) {
        self.tell(move |observer| match step {
            Step::Pending { woke_itself } => {
                if woke_itself {
                    observer.on_self_wake(task);
                }
                observer.on_pending(task);
            }
            Step::Finished(outcome) => observer.on_finish(task, outcome),
        });
    }
}
