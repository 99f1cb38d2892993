//! Fair async locks and channels, with tokio's names, that work on any executor.
//!
//! | to | use |
//! |---|---|
//! | send one value | [`oneshot`] |
//! | queue values for one consumer | [`mpsc`] |
//! | show every value to every consumer | [`broadcast`] |
//! | publish the latest value | [`watch`] |
//! | hold data across an await | [`Mutex`], [`RwLock`] |
//! | limit concurrency | [`Semaphore`] |
//! | signal, meet or stop | [`Notify`], [`Barrier`], [`CancellationToken`] |
//! | set a value once | [`OnceCell`], [`SetOnce`] |
//!
//! Waiters are served in the order in which they were first polled. A waiter that is dropped after
//! it was chosen passes its turn on. On a wakeline runtime every wait spends the task's budget and
//! shows in task dumps.
//!
//! ```
//! use wakeline_sync::{mpsc, oneshot};
//!
//! let (requests, mut inbox) = mpsc::channel::<(u32, oneshot::Sender<u32>)>(8);
//! let server = std::thread::spawn(move || {
//!     while let Some((n, reply)) = inbox.blocking_recv() {
//!         let _ = reply.send(n * n);
//!     }
//! });
//!
//! futures::executor::block_on(async move {
//!     let (reply, answer) = oneshot::channel();
//!     requests.send((7, reply)).await.unwrap();
//!     assert_eq!(answer.await, Ok(49));
//! });
//! server.join().unwrap();
//! ```

mod barrier;
pub mod broadcast;
mod cancellation;
mod locks;
#[cfg(all(test, wakeline_loom))]
#[path = "../tests/unit/loom_models.rs"]
mod loom_models;
pub mod mpsc;
mod notify;
mod once;
pub mod oneshot;
mod raw;
mod semaphore;
#[cfg(any(test, doctest))]
mod variance;
pub mod watch;

pub use barrier::{Barrier, BarrierWaitResult};
pub use cancellation::{
    CancellationToken, DropGuard, DropGuardRef, WaitForCancellationFuture,
    WaitForCancellationFutureOwned,
};
pub use locks::TryLockError;
pub use locks::mutex::Mutex;
pub use locks::mutex_guards::{
    MappedMutexGuard, MutexGuard, OwnedMappedMutexGuard, OwnedMutexGuard,
};
pub use locks::rwlock::RwLock;
pub use locks::rwlock_guards::{
    OwnedRwLockMappedWriteGuard, OwnedRwLockReadGuard, OwnedRwLockWriteGuard,
    RwLockMappedWriteGuard, RwLockReadGuard, RwLockWriteGuard,
};
pub use notify::Notify;
pub use once::{OnceCell, SetError, SetOnce, SetOnceError};
pub use semaphore::{
    AcquireError, OwnedSemaphorePermit, Semaphore, SemaphorePermit, TryAcquireError,
};

/// The futures of [`Notify`], by name.
pub mod futures {
    pub use crate::notify::{Notified, OwnedNotified};
}
