//! `on_thread_park` and `on_thread_unpark`.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;
use wakeline_core::Task;
use wakeline_core::util::{lock, refresh, wake_all};
use wakeline_runtime::Observer;

type Hook = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct ParkHooks {
    pub(super) before: Option<Hook>,
    pub(super) after: Option<Hook>,
    /// On a current-thread runtime. On a pool, the executor contains a hook's panic.
    pub(super) panic: Option<Arc<HookPanic>>,
}

/// Carries a hook's panic to the `block_on` whose thread ran the hook.
#[derive(Debug, Default)]
pub(super) struct HookPanic {
    payload: Mutex<Option<Box<dyn Any + Send>>>,
    root: Mutex<Option<Waker>>,
    /// A task has panicked, and the runtime was told to stop for that.
    is_shut_down: AtomicBool,
}

pin_project! {
    /// The future of a `block_on`, which goes on with a hook's panic.
    pub(super) struct WithHookPanic<'a, F> {
        pub(super) hook_panic: Option<&'a HookPanic>,
        #[pin]
        pub(super) root: F,
    }
}

impl<F: Future> Future for WithHookPanic<'_, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        if let Some(hook_panic) = self.hook_panic {
            hook_panic.resume_or_wait(cx.waker());
        }
        self.project().root.poll(cx)
    }
}

impl HookPanic {
    /// Goes on with a hook's panic, if there was one. Otherwise the next one wakes `root`.
    fn resume_or_wait(&self, root: &Waker) {
        let _stale = refresh(&mut lock(&self.root), root);
        assert!(
            !self.is_shut_down.load(SeqCst),
            "a spawned task panicked and the runtime is configured to shut down on unhandled panic"
        );
        let payload = lock(&self.payload).take();
        if let Some(payload) = payload {
            panic::resume_unwind(payload);
        }
    }

    /// Makes each `block_on` panic from now on.
    #[cfg(tokio_unstable)]
    pub(super) fn shut_down(&self) {
        self.is_shut_down.store(true, SeqCst);
        let root = lock(&self.root).take();
        wake_all(root);
    }

    fn catch(&self, hook: &Hook) {
        // The thread would be unwinding by now, and so would call no further hook.
        if lock(&self.payload).is_some() {
            return;
        }
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(&**hook)) {
            *lock(&self.payload) = Some(payload);
            let root = lock(&self.root).take();
            wake_all(root);
        }
    }
}

impl ParkHooks {
    fn call(&self, hook: Option<&Hook>) {
        match (hook, &self.panic) {
            (Some(hook), Some(panic)) => panic.catch(hook),
            (Some(hook), None) => hook(),
            (None, _) => {}
        }
    }
}

thread_local! {
    /// This thread's worker has made no poll since it last woke.
    static HAS_WOKEN: Cell<bool> = const { Cell::new(false) };
}

impl Observer for ParkHooks {
    fn on_park(&self, _: usize) {
        self.call(self.before.as_ref());
    }

    fn on_unpark(&self, _: usize) {
        self.call(self.after.as_ref());
        HAS_WOKEN.set(true);
    }

    /// On tokio, a worker that wakes and finds a task wakes the next. Code in the hooks can see
    /// that, and may wait for it.
    fn on_poll(&self, _: &Task, worker: Option<usize>) {
        if worker.is_some() && HAS_WOKEN.take() {
            wakeline_executor::Handle::current().wake_idle_worker();
        }
    }
}
