//! What the scenarios of one round share.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;

use wakeline::runtime::Handle;
use wakeline::sync::{Mutex, Semaphore};
use wakeline::task::JoinHandle;

use crate::ledger::{Ledger, Token};

type Errand = Box<dyn FnOnce() + Send>;

#[derive(Clone)]
pub(crate) struct Stage {
    pub(crate) runtime: Handle,
    /// Even whenever it is unlocked.
    pub(crate) counter: Arc<Mutex<u64>>,
    /// A permit for each spare thread. More tasks than that in `block_in_place` could leave no
    /// thread for the tasks that they wait for.
    pub(crate) spares: Arc<Semaphore>,
    ledger: Arc<Ledger>,
    errands: mpsc::Sender<Errand>,
    is_closing: Arc<AtomicBool>,
}

impl Stage {
    /// Also returns the outside thread, which ends once every clone of the stage is gone.
    pub(crate) fn new(
        runtime: Handle,
        ledger: Arc<Ledger>,
        spares: usize,
    ) -> (Self, thread::JoinHandle<()>) {
        let (errands, queue) = mpsc::channel::<Errand>();
        let outsider = thread::spawn(move || queue.into_iter().for_each(|errand| errand()));
        let stage = Self {
            runtime,
            counter: Arc::default(),
            spares: Arc::new(Semaphore::new(spares)),
            ledger,
            errands,
            is_closing: Arc::default(),
        };
        (stage, outsider)
    }

    #[track_caller]
    pub(crate) fn token(&self) -> Token {
        self.ledger.token()
    }

    /// Spawns a task whose future is in the ledger.
    #[track_caller]
    pub(crate) fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let token = self.token();
        self.runtime.spawn(async move {
            let _token = token;
            future.await
        })
    }

    /// Runs `errand` on a thread that is not the runtime's.
    pub(crate) fn outside(&self, errand: impl FnOnce() + Send + 'static) {
        self.errands.send(Box::new(errand)).unwrap();
    }

    /// From now on, scenarios may find their tasks cancelled and their peers gone.
    pub(crate) fn close(&self) {
        self.is_closing.store(true, SeqCst);
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.is_closing.load(SeqCst)
    }
}
