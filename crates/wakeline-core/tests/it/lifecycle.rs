use std::collections::BTreeSet;
use std::future::pending;
use std::panic::panic_any;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::thread;

use wakeline_core::{JoinError, JoinHandle, TaskBuilder, context};
use wakeline_testkit::{DropCount, DropGuard, WakeCount};

use crate::Queue;

fn result<T>(handle: &mut JoinHandle<T>) -> Result<T, JoinError> {
    match WakeCount::default().poll(handle) {
        Poll::Ready(result) => result,
        Poll::Pending => panic!("the task has not ended"),
    }
}

/// Counts its drop, and then panics if told to.
struct Noisy(#[allow(dead_code)] DropGuard, bool);

impl Drop for Noisy {
    fn drop(&mut self) {
        if self.1 {
            // Not `panic!`, whose hook would print a backtrace for each of hundreds of cases.
            std::panic::resume_unwind(Box::new("in a destructor"));
        }
    }
}

/// Yields once, and then panics or returns its output.
struct Subject {
    yielded: bool,
    poll_panics: bool,
    outputs: DropCount,
    output_panics: bool,
    _state: Noisy,
}

impl Future for Subject {
    type Output = Noisy;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Noisy> {
        if !std::mem::replace(&mut self.yielded, true) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        if self.poll_panics {
            std::panic::resume_unwind(Box::new("in the poll"));
        }
        Poll::Ready(Noisy(self.outputs.guard(), self.output_panics))
    }
}

/// Before the first poll, between the two, after the second, or never.
const MOMENTS: std::ops::Range<usize> = 0..4;

#[test]
fn panics_aborts_and_detaches_in_any_order_drop_everything_once() {
    for panics in 0..8 {
        for abort_at in MOMENTS {
            for detach_at in MOMENTS {
                check([1, 2, 4].map(|bit| panics & bit != 0), abort_at, detach_at);
            }
        }
    }
}

fn check([poll_panics, drop_panics, output_panics]: [bool; 3], abort_at: usize, detach_at: usize) {
    let (queue, futures, outputs) = (Queue::default(), DropCount::default(), DropCount::default());
    let handle = queue.spawn(Subject {
        yielded: false,
        poll_panics,
        outputs: outputs.clone(),
        output_panics,
        _state: Noisy(futures.guard(), drop_panics),
    });
    let (abort, mut handle) = (handle.abort_handle(), Some(handle));
    for moment in 0..3 {
        if moment == abort_at {
            abort.abort();
        }
        handle.take_if(|_| moment == detach_at);
        queue.pop().into_iter().for_each(|task| task.run());
    }
    assert!(abort.is_finished());
    assert_eq!(futures.drops(), 1);

    let cancelled = abort_at < 2;
    let expected = match () {
        () if poll_panics && !cancelled => "in the poll",
        () if drop_panics => "in a destructor",
        () if cancelled => "cancelled",
        () => "completed",
    };
    if let Some(mut handle) = handle {
        let ended = match result(&mut handle).map_err(JoinError::try_into_panic) {
            Ok(mut output) => {
                output.1 = false;
                "completed"
            }
            Err(Ok(payload)) => *payload.downcast::<&str>().unwrap(),
            Err(Err(_)) => "cancelled",
        };
        assert_eq!(ended, expected);
    }
    drop(abort);
    assert_eq!(outputs.drops(), usize::from(!cancelled && !poll_panics));
    assert_eq!(queue.allocated(), 0);
}

#[test]
fn a_payload_whose_destructor_panics_is_contained() {
    let (queue, count) = (Queue::default(), DropCount::default());
    let payload = Noisy(count.guard(), true);
    drop(queue.spawn(async { panic_any(payload) }));
    queue.drain();
    assert_eq!((count.drops(), queue.allocated()), (1, 0));
}

#[test]
fn an_error_names_the_task_and_the_message() {
    let queue = Queue::default();
    let mut handle = queue.spawn(async { panic!("no {}", "luck") });
    queue.drain();
    let expected = format!("task {} panicked with message \"no luck\"", handle.id());
    assert_eq!(result::<()>(&mut handle).unwrap_err().to_string(), expected);
}

#[test]
fn dropping_a_runnable_cancels_its_task_and_wakes_the_handle() {
    let (queue, joiner) = (Queue::default(), WakeCount::default());
    let mut handle = queue.spawn(async {});
    assert!(joiner.poll(&mut handle).is_pending());
    drop(queue.pop());
    assert_eq!((joiner.wakes(), joiner.held()), (1, 0));
    assert!(result(&mut handle).unwrap_err().is_cancelled());
}

#[test]
fn a_task_that_nobody_can_reach_is_dropped_by_its_executor() {
    let (queue, count) = (Queue::default(), DropCount::default());
    let guard = count.guard();
    let handle = queue.spawn(async move { (pending::<()>().await, guard) });
    queue.drain();
    drop(handle);
    assert_eq!(count.drops(), 0);
    queue.drain();
    assert_eq!((count.drops(), queue.allocated()), (1, 0));
}

#[test]
fn a_destructor_knows_its_task() {
    struct Tell(std::sync::mpsc::Sender<Option<wakeline_core::TaskId>>);
    impl Drop for Tell {
        fn drop(&mut self) {
            self.0.send(context::task_id()).unwrap();
        }
    }
    let (queue, (sender, told)) = (Queue::default(), std::sync::mpsc::channel());
    let tell = Tell(sender);
    let handle = queue.spawn(async move { drop(tell) });
    handle.abort();
    queue.drain();
    assert_eq!(told.recv().unwrap(), Some(handle.id()));
    assert_eq!(context::task_id(), None);
}

#[test]
fn a_local_future_is_leaked_rather_than_touched_on_another_thread() {
    for touch in [wakeline_core::Runnable::run, drop] {
        let local = Rc::new(());
        let held = local.clone();
        let (task, mut handle) =
            TaskBuilder::new().build_local(async move { drop(held) }, Queue::default());
        // Keeps the leak reachable, so that LeakSanitizer takes it as meant.
        static KEPT: std::sync::Mutex<Vec<wakeline_core::Task>> = std::sync::Mutex::new(Vec::new());
        KEPT.lock().unwrap().push(task.task().clone());
        thread::spawn(move || touch(task)).join().unwrap();
        assert!(result(&mut handle).unwrap_err().is_cancelled());
        drop(handle);
        assert_eq!(Rc::strong_count(&local), 2);
    }
}

#[test]
fn an_over_aligned_future_keeps_its_alignment() {
    #[repr(align(256))]
    struct Aligned(u8);
    let queue = Queue::default();
    let value = Aligned(7);
    let mut handle = queue.spawn(async move {
        let kept = &value;
        wakeline_core::yield_now().await;
        (std::ptr::from_ref(kept).addr() % 256, kept.0)
    });
    queue.drain();
    assert_eq!(result(&mut handle).unwrap(), (0, 7));
}

#[test]
fn ids_count_up_on_each_thread_and_never_repeat() {
    let draw = || {
        let queue = Queue::default();
        let ids: Vec<_> = (0..5000).map(|_| queue.spawn(async {}).id()).collect();
        queue.drain();
        assert!(ids.is_sorted());
        ids
    };
    let threads = [(); 3].map(|()| thread::spawn(draw));
    let ids: BTreeSet<_> = threads
        .into_iter()
        .flat_map(|it| it.join().unwrap())
        .collect();
    assert_eq!(ids.len(), 15_000);
}
