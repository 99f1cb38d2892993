//! The short texts that programs match on.

use std::future::ready;

use tokio::fs::File;
use tokio::io::{copy_bidirectional_with_sizes, duplex};
use tokio::runtime::{Builder, Handle};
use tokio::sync::{Mutex, RwLock, Semaphore, broadcast, mpsc, oneshot, watch};
use wakeline_testkit::panic_message;

use crate::harness::{current_thread, multi_thread, scenarios};
use crate::threads::MILLI;

macro_rules! assert_errors {
    ($($result:expr => $text:literal,)*) => {$(
        assert_eq!($result.unwrap_err().to_string(), $text);
    )*};
}

#[track_caller]
fn assert_panics(text: &str, code: fn()) {
    let message = panic_message(code);
    assert!(message.contains(text), "{message}");
}

scenarios! {
    fn errors_have_tokios_texts() {
        let (sender, mut receiver) = mpsc::channel(1);
        let (news, mut reader) = broadcast::channel(1);
        let (_, done) = oneshot::channel::<u8>();
        let (_, watched) = watch::channel(0);
        let semaphore = Semaphore::new(0);
        let mutex = Mutex::new(());
        let _guard = mutex.try_lock();
        assert_errors! {
            receiver.try_recv() => "receiving on an empty channel",
            sender.try_send(1).and(sender.try_send(2)) => "no available capacity",
            { drop(receiver); sender.try_send(3) } => "channel closed",
            sender.blocking_send(4) => "channel closed",
            reader.try_recv() => "channel empty",
            { (0..3).for_each(|it| _ = news.send(it)); reader.try_recv() } => "channel lagged by 2",
            { drop(reader); news.send(0) } => "channel closed",
            done.blocking_recv() => "channel closed",
            watched.has_changed() => "channel closed",
            semaphore.try_acquire() => "no permits available",
            { semaphore.close(); semaphore.try_acquire() } => "semaphore closed",
            mutex.try_lock() => "operation would block",
        }
    }

    fn panics_begin_as_tokios_do() {
        assert_panics("there is no reactor running", || drop(Handle::current()));
        assert_panics("there is no reactor running", || drop(tokio::spawn(ready(()))));
        assert_panics("timers are disabled", || {
            let runtime = Builder::new_current_thread().build().unwrap();
            runtime.block_on(async { tokio::time::sleep(MILLI).await });
        });
        assert_panics("Cannot start a runtime from within a runtime", || {
            current_thread().block_on(async { Handle::current().block_on(ready(())) });
        });
        assert_panics("Cannot block the current thread from within a runtime", || {
            current_thread().block_on(async { drop(Mutex::new(()).blocking_lock()) });
        });
        assert_panics("`spawn_local` called from outside of a `task::LocalSet`", || {
            multi_thread().block_on(async { drop(tokio::task::spawn_local(ready(()))) });
        });
        assert_panics("`spawn_local` called from outside of a `task::LocalSet`", || {
            current_thread().block_on(async { drop(tokio::task::spawn_local(ready(()))) });
        });
        assert_panics("cannot call `block_in_place` from a `current_thread` runtime", || {
            current_thread().block_on(async { tokio::task::block_in_place(|| ()) });
        });
    }

    fn sizes_of_zero_are_refused() {
        assert_panics("may not be created with 0 readers", || _ = RwLock::with_max_readers((), 0));
        assert_panics("max_io_events_per_tick must be non-zero", || {
            Builder::new_current_thread().max_io_events_per_tick(0);
        });
        assert_panics("`max_buf_size` must be greater than 0", || {
            File::from_std(std::fs::File::open("/dev/null").unwrap()).set_max_buf_size(0);
        });
        assert_panics("`b_to_a_buf_size` must be greater than 0", || {
            let (mut a, mut b) = duplex(1);
            drop(current_thread().block_on(copy_bidirectional_with_sizes(&mut a, &mut b, 1, 0)));
        });
    }
}
