use std::future::pending;

use futures::FutureExt;
use futures::channel::oneshot;
use wakeline_executor::{Executor, JoinSet, yield_now};
use wakeline_testkit::{DropCount, watchdog};

fn run(test: impl Future<Output = ()> + Send + 'static) {
    watchdog(|| Executor::new().0.block_on(test));
}

#[test]
fn results_come_in_the_order_of_finishing_even_if_nobody_was_looking() {
    run(async {
        let (senders, receivers): (Vec<_>, Vec<_>) = (0..3).map(|_| oneshot::channel()).unzip();
        let mut set: JoinSet<_> = receivers.into_iter().collect();
        yield_now().await;
        assert!(set.join_next().now_or_never().is_none() && set.try_join_next().is_none());
        for (number, sender) in senders.into_iter().enumerate().rev() {
            sender.send(number).unwrap();
        }
        yield_now().await;
        assert_eq!(set.join_all().await, [Ok(2), Ok(1), Ok(0)]);
    });
}

#[test]
fn each_result_carries_its_task_id() {
    run(async {
        let mut set = JoinSet::new();
        let (completes, aborted) = (set.spawn(async {}), set.spawn(pending()));
        aborted.abort();
        assert_eq!(
            set.join_next_with_id().await.unwrap().unwrap(),
            (completes.id(), ())
        );
        assert_eq!(
            set.join_next().await.unwrap().unwrap_err().id(),
            aborted.id()
        );
        assert!(set.join_next().await.is_none());
    });
}

#[test]
fn a_task_that_has_finished_can_still_be_inserted() {
    run(async {
        let (mut set, task) = (JoinSet::new(), wakeline_executor::spawn(async { 7 }));
        yield_now().await;
        set.insert(task);
        assert_eq!(set.try_join_next().unwrap().unwrap(), 7);
    });
}

#[test]
fn drop_and_shutdown_abort_but_detach_does_not() {
    run(async {
        let count = DropCount::default();
        let stuck = || {
            let guard = count.guard();
            JoinSet::from_iter([async move { (pending::<()>().await, guard) }])
        };
        stuck().detach_all();
        stuck().shutdown().await;
        assert_eq!(count.drops(), 1);
        drop(stuck());
        yield_now().await;
        assert_eq!(count.drops(), 2);
    });
}
