//! An executor's observers.

use std::sync::Arc;

use wakeline_core::{Observer, Step, Task, contain_panic};

pub(crate) struct Observers(Box<[Arc<dyn Observer>]>);

impl Observers {
    pub(crate) fn new(observers: &[Arc<dyn Observer>]) -> Self {
        Self(observers.into())
    }

    /// With no observer, this costs one comparison.
    #[inline]
    pub(crate) fn tell(&self, event: impl Fn(&dyn Observer)) {
        if !self.0.is_empty() {
            self.tell_each(event);
        }
    }

    #[cold]
    #[inline(never)]
    fn tell_each(&self, event: impl Fn(&dyn Observer)) {
        for observer in &self.0 {
            contain_panic(|| event(&**observer));
        }
    }

    #[inline]
    pub(crate) fn tell_step(&self, task: &Task, step: Step) {
        self.tell(move |observer| match step {
            Step::Pending => observer.on_pending(task),
            Step::Finished(outcome) => observer.on_finish(task, outcome),
        });
    }
}
