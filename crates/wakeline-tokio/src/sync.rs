//! Locks and channels for tasks. They are fair, and work under any executor.
//!
//! | to | use |
//! |---|---|
//! | send one value | [`oneshot`] |
//! | queue values for one consumer | [`mpsc`] |
//! | show every value to every consumer | [`broadcast`] |
//! | publish the latest value | [`watch`] |
//! | hold data across an await | [`Mutex`], [`RwLock`] |
//! | limit concurrency | [`Semaphore`] |
//! | signal or meet | [`Notify`], [`Barrier`] |
//! | set a value once | [`OnceCell`], [`SetOnce`] |
//!
//! A task that owns some state, and answers requests for it:
//!
//! ```
//! use tokio::sync::{mpsc, oneshot};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! let (requests, mut inbox) = mpsc::channel::<oneshot::Sender<u32>>(8);
//! tokio::spawn(async move {
//!     let mut last_ticket = 0;
//!     while let Some(reply) = inbox.recv().await {
//!         last_ticket += 1;
//!         let _ = reply.send(last_ticket);
//!     }
//! });
//!
//! let (reply, ticket) = oneshot::channel();
//! requests.send(reply).await.unwrap();
//! assert_eq!(ticket.await, Ok(1));
//! # }
//! ```

#[doc(inline)]
pub use wakeline_sync::{
    AcquireError, Barrier, BarrierWaitResult, MappedMutexGuard, Mutex, MutexGuard, Notify,
    OnceCell, OwnedMappedMutexGuard, OwnedMutexGuard, OwnedRwLockMappedWriteGuard,
    OwnedRwLockReadGuard, OwnedRwLockWriteGuard, OwnedSemaphorePermit, RwLock,
    RwLockMappedWriteGuard, RwLockReadGuard, RwLockWriteGuard, Semaphore, SemaphorePermit,
    SetError, SetOnce, SetOnceError, TryAcquireError, TryLockError, broadcast, futures, mpsc,
    oneshot, watch,
};
