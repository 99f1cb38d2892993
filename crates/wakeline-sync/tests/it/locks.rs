use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use wakeline_sync::*;
use wakeline_testkit::WakeCount;

use crate::{now, waiting};

#[test]
fn a_mutex_goes_to_waiters_in_order_and_nobody_overtakes() {
    static MUTEX: Mutex<u8> = Mutex::const_new(0);
    let held = now(MUTEX.lock());
    let (first, second) = (waiting(MUTEX.lock()), waiting(MUTEX.lock()));
    drop(held);
    assert!(MUTEX.try_lock().is_err());
    assert!(!second.is_woken());
    *first.finish() += 1;
    assert_eq!(*second.finish(), 1);
    assert_eq!(format!("{MUTEX:?}"), "Mutex { data: 1 }");
}

#[test]
fn a_waiter_dropped_after_it_was_chosen_passes_the_lock_on() {
    let mutex = Arc::new(Mutex::new(7));
    let held = mutex.clone().try_lock_owned().unwrap();
    let (chosen, next) = (waiting(mutex.lock()), waiting(mutex.clone().lock_owned()));
    drop(held);
    assert!(chosen.is_woken());
    drop(chosen);
    assert_eq!(*next.finish(), 7);
}

#[test]
fn only_the_latest_waker_is_kept_and_none_after_a_cancellation() {
    let mutex = Mutex::new(());
    let _held = now(mutex.lock());
    let (old, new) = (WakeCount::default(), WakeCount::default());
    let mut lock = Box::pin(mutex.lock());
    assert!(old.poll(&mut lock).is_pending() && new.poll(&mut lock).is_pending());
    assert_eq!((old.held(), new.held()), (0, 1));
    drop(lock);
    assert_eq!(new.held(), 0);
}

#[test]
fn mapped_guards_keep_the_whole_locked() {
    let mutex = Arc::new(Mutex::new((1, vec![2])));
    let guard = MutexGuard::try_map(now(mutex.lock()), |pair| pair.1.get_mut(5)).unwrap_err();
    let part = MutexGuard::map(guard, |pair| &mut pair.1);
    let mut part = MappedMutexGuard::map(part, |list| &mut list[0]);
    *part += 1;
    assert_eq!(format!("{mutex:?}"), "Mutex { data: <locked> }");
    drop(part);
    let owned = OwnedMutexGuard::map(now(mutex.lock_owned()), |pair| &mut pair.1[..]);
    assert_eq!(*owned, [3]);
}

#[test]
fn a_panic_while_mapping_unlocks() {
    let mutex: &Mutex<[u8]> = &Mutex::new([1]);
    let map = || drop(MutexGuard::map(now(mutex.lock()), |bytes| &mut bytes[1]));
    assert!(catch_unwind(AssertUnwindSafe(map)).is_err());
    assert_eq!(*mutex.try_lock().unwrap(), [1]);
}

#[test]
fn a_waiting_writer_holds_up_later_readers() {
    let lock = RwLock::new(0);
    let reader = now(lock.read());
    let (writer, late) = (waiting(lock.write()), waiting(lock.read()));
    assert!(lock.try_read().is_err());
    drop(reader);
    assert!(!late.is_woken());
    *writer.finish() = 1;
    assert_eq!(*late.finish(), 1);
}

#[test]
fn a_cancelled_writer_lets_the_readers_behind_it_in() {
    let lock = RwLock::new(0);
    let first = now(lock.read());
    let (writer, late) = (waiting(lock.write()), waiting(lock.read()));
    drop(writer);
    assert_eq!(*late.finish(), *first);
}

#[test]
fn a_downgrade_admits_readers_but_no_writer() {
    let lock = Arc::new(RwLock::new((1, 2)));
    let guard = now(lock.clone().write_owned());
    let (reader, writer) = (waiting(lock.read()), waiting(lock.write()));
    let guard = OwnedRwLockWriteGuard::try_downgrade_map(guard, |_| None::<&u8>).unwrap_err();
    assert!(!reader.is_woken());
    let part = OwnedRwLockWriteGuard::downgrade_map(guard, |pair| &pair.1);
    assert_eq!(reader.finish().1, *part);
    assert!(!writer.is_woken());
    drop(part);
    assert_eq!(*writer.finish().downgrade(), (1, 2));
    assert!(lock.try_write().is_ok());
}

#[test]
fn the_limit_on_readers_holds() {
    let lock = RwLock::with_max_readers((), 2);
    let _readers = (lock.try_read().unwrap(), lock.try_read().unwrap());
    assert!(lock.try_read().is_err());
    assert!(catch_unwind(|| RwLock::with_max_readers((), 0)).is_err());
}

#[test]
fn permits_split_merge_and_are_forgotten() {
    let semaphore = Arc::new(Semaphore::new(5));
    let mut four = now(semaphore.clone().acquire_many_owned(4)).unwrap();
    assert!(four.split(5).is_none());
    four.split(1).unwrap().forget();
    four.merge(semaphore.clone().try_acquire_owned().unwrap());
    assert_eq!((four.num_permits(), semaphore.available_permits()), (4, 0));
    drop(four);
    assert_eq!(semaphore.forget_permits(9), 4);
}

#[test]
fn misuse_of_a_semaphore_panics_and_leaves_it_working() {
    let (full, other) = (Semaphore::new(Semaphore::MAX_PERMITS), Semaphore::new(1));
    assert!(catch_unwind(|| full.add_permits(1)).is_err());
    assert!(catch_unwind(|| full.add_permits(usize::MAX)).is_err());
    let merge = || {
        full.try_acquire()
            .unwrap()
            .merge(other.try_acquire().unwrap())
    };
    assert!(catch_unwind(merge).is_err());
    assert_eq!(full.available_permits(), Semaphore::MAX_PERMITS);
    assert_eq!(other.available_permits(), 1);
    assert!(catch_unwind(|| Semaphore::new(Semaphore::MAX_PERMITS + 1)).is_err());
}
