use std::future::pending;
use std::rc::Rc;
use std::sync::{Mutex, mpsc};
use std::thread::{self, ThreadId};

use futures::task::LocalSpawnExt;
use wakeline_executor::{AbortHandle, Executor, block_on, spawn_local, yield_now};
use wakeline_testkit::watchdog;

use crate::panic_message;

struct TellThread(mpsc::Sender<ThreadId>, #[allow(dead_code)] Rc<()>);

impl Drop for TellThread {
    fn drop(&mut self) {
        self.0.send(thread::current().id()).unwrap();
    }
}

fn local_future() -> (impl Future<Output = ()>, mpsc::Receiver<ThreadId>) {
    let (sender, dropped_on) = mpsc::channel();
    let tell = TellThread(sender, Rc::new(()));
    (
        async move { drop((pending::<()>().await, tell)) },
        dropped_on,
    )
}

#[test]
fn local_tasks_share_what_is_not_send() {
    let (executor, spawner) = Executor::new();
    let first = spawner
        .spawn_local_with_handle(async { Rc::new(1) })
        .unwrap();
    let sum = executor.block_on(async { spawn_local(async { Rc::new(*first.await + 1) }).await });
    assert_eq!(*sum.unwrap(), 2);
}

#[test]
fn a_local_task_aborted_from_another_thread_is_dropped_on_its_own() {
    watchdog(|| {
        let ((executor, spawner), (future, dropped_on)) = (Executor::new(), local_future());
        let task = spawner.spawn_local(future);
        executor.block_on(yield_now());
        let abort = task.abort_handle();
        thread::spawn(move || abort.abort()).join().unwrap();
        assert!(executor.block_on(task).unwrap_err().is_cancelled());
        assert_eq!(dropped_on.recv().unwrap(), thread::current().id());
    });
}

#[test]
fn a_tied_executor_refuses_to_run_elsewhere_and_leaks_if_dropped_there() {
    // Keeps the leak reachable, so that LeakSanitizer takes it as meant.
    static KEPT: Mutex<Option<AbortHandle>> = Mutex::new(None);
    watchdog(|| {
        let ((executor, spawner), (future, dropped_on)) = (Executor::new(), local_future());
        let task = spawner.spawn_local(future);
        *KEPT.lock().unwrap() = Some(task.abort_handle());
        let elsewhere = thread::spawn(move || {
            assert!(
                panic_message(|| executor.block_on(async {})).contains("tied to another thread")
            );
            assert!(
                panic_message(|| spawner.spawn_local(async {})).contains("tied to another thread")
            );
        });
        elsewhere.join().unwrap();
        assert!(block_on(task).unwrap_err().is_cancelled());
        assert_eq!(dropped_on.try_recv(), Err(mpsc::TryRecvError::Empty));
    });
}

#[test]
fn spawn_local_is_refused_while_another_thread_runs_the_executor() {
    let (executor, spawner) = Executor::new();
    let refusal = executor.block_on(async {
        thread::spawn(move || panic_message(|| spawner.spawn_local(async {})))
            .join()
            .unwrap()
    });
    assert!(refusal.contains("another is running"), "{refusal}");
}
