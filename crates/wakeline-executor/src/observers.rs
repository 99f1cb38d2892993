//! An executor's observers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use wakeline_core::{Observer, Step, Task, contain_panic};

pub(crate) struct Observers {
    /// Whether there is any, configured or attached.
    pub(crate) any: AtomicBool,
    pub(crate) configured: Box<[Arc<dyn Observer>]>,
    #[cfg(feature = "attach")]
    pub(crate) attached: crate::attach::Attached,
}

impl Observers {
    pub(crate) fn new(observers: &[Arc<dyn Observer>]) -> Self {
        Self {
            any: AtomicBool::new(!observers.is_empty()),
            configured: observers.into(),
            #[cfg(feature = "attach")]
            attached: Default::default(),
        }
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
        self.attached.list.load().iter().for_each(tell);
    }

    #[inline]
    pub(crate) fn tell_step(&self, task: &Task, step: Step) {
        self.tell(move |observer| match step {
            Step::Pending => observer.on_pending(task),
            Step::Finished(outcome) => observer.on_finish(task, outcome),
        });
    }
}
