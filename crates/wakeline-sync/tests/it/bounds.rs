//! `Send` and `Sync` hold where they are sound, and nowhere else.

use std::cell::Cell;
use std::rc::Rc;

use static_assertions::{assert_impl_all as is, assert_not_impl_any as is_not};
use wakeline_sync::futures::{Notified, OwnedNotified};
use wakeline_sync::*;

type Neither = Rc<u8>;
type OnlySend = Cell<u8>;
type OnlySync = std::sync::MutexGuard<'static, u8>;

/// Types that hand their value from thread to thread, and never share it.
macro_rules! need_send {
    ($($kind:ty),* $(,)?) => {$(const _: () = {
        type Of<T> = $kind;
        is!(Of<OnlySend>: Send, Sync);
        is_not!(Of<OnlySync>: Send, Sync);
        is_not!(Of<Neither>: Send, Sync);
    };)*};
}

/// Types that both hand their value over and share it.
macro_rules! need_both {
    ($($kind:ty),* $(,)?) => {$(const _: () = {
        type Of<T> = $kind;
        is!(Of<u8>: Send, Sync);
        is_not!(Of<OnlySend>: Send, Sync);
        is_not!(Of<OnlySync>: Send, Sync);
    };)*};
}

/// Types that act as the value itself.
macro_rules! act_as_value {
    ($($kind:ty),* $(,)?) => {$(const _: () = {
        type Of<T> = $kind;
        is!(Of<u8>: Send, Sync);
        is!(Of<OnlySend>: Send);
        is_not!(Of<OnlySend>: Sync);
        is_not!(Of<OnlySync>: Send);
        is_not!(Of<Neither>: Send, Sync);
    };)*};
}

need_send!(
    Mutex<T>,
    oneshot::Sender<T>,
    oneshot::Receiver<T>,
    mpsc::Sender<T>,
    mpsc::WeakSender<T>,
    mpsc::Receiver<T>,
    mpsc::UnboundedSender<T>,
    mpsc::WeakUnboundedSender<T>,
    mpsc::UnboundedReceiver<T>,
    mpsc::Permit<'static, T>,
    mpsc::PermitIterator<'static, T>,
    mpsc::OwnedPermit<T>,
    broadcast::Sender<T>,
    broadcast::WeakSender<T>,
    broadcast::Receiver<T>,
);

need_both!(
    RwLockWriteGuard<'static, T>,
    OwnedRwLockReadGuard<T>,
    OwnedRwLockReadGuard<T, u8>,
    OwnedRwLockWriteGuard<T>,
    OwnedRwLockMappedWriteGuard<T, u8>,
    watch::Sender<T>,
    watch::Receiver<T>,
);

act_as_value!(
    MutexGuard<'static, T>,
    MappedMutexGuard<'static, T>,
    OwnedMutexGuard<T>,
    OwnedMappedMutexGuard<u8, T>,
    RwLock<T>,
    RwLockMappedWriteGuard<'static, T>,
    OwnedRwLockMappedWriteGuard<u8, T>,
    OnceCell<T>,
    SetOnce<T>,
);

is!(RwLockReadGuard<'static, u8>: Send, Sync);
is_not!(RwLockReadGuard<'static, OnlySend>: Send, Sync);
is_not!(OwnedRwLockReadGuard<u8, OnlySend>: Send, Sync);
is_not!(OwnedMappedMutexGuard<Neither, u8>: Send, Sync);
is_not!(RwLock<OnlySync>: Sync);
is_not!(OnceCell<OnlySync>: Sync);
is_not!(watch::Ref<'static, u8>: Send);

is!(Semaphore: Send, Sync);
is!(OwnedSemaphorePermit: Send, Sync);
is!(Barrier: Send, Sync);
is!(Notify: Send, Sync, std::panic::RefUnwindSafe);
is!(Notified<'static>: Send, Sync);
is!(OwnedNotified: Send, Sync);
is!(CancellationToken: Send, Sync, std::panic::UnwindSafe, std::panic::RefUnwindSafe);
is!(WaitForCancellationFutureOwned: Send, Sync);

/// The futures can be spawned. This only has to compile.
const _: fn() = || {
    fn spawnable(_: impl Future + Send + 'static) {}
    spawnable(async {
        let (mutex, lock) = (Mutex::new(Cell::new(0)), RwLock::new(0));
        let _held = (mutex.lock().await, lock.write().await, lock.read().await);
        let _ = std::sync::Arc::new(RwLock::new(0)).write_owned().await;
        let (sender, mut receiver) = mpsc::channel(1);
        let _ = (sender.send(Cell::new(0)).await, receiver.recv().await);
        let _ = (sender.reserve().await, sender.closed().await);
        let _ = broadcast::channel::<OnlySend>(1).1.recv().await;
        let _ = watch::channel(0).1.wait_for(|&n| n > 0).await;
        OnceCell::new().get_or_init(|| async { 0 }).await;
        SetOnce::<u8>::new().wait().await;
        Barrier::new(1).wait().await;
        CancellationToken::new().run_until_cancelled(async {}).await;
    });
};
