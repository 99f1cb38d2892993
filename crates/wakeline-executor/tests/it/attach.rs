use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use wakeline_core::{Observer, Task};
use wakeline_executor::{Config, Executor, ObserverGuard, Pool, yield_now};
use wakeline_testkit::{eventually, watchdog};

#[derive(Default)]
struct Polls(AtomicUsize);

impl Observer for Polls {
    fn on_poll(&self, _: &Task, _: Option<usize>) {
        self.0.fetch_add(1, SeqCst);
    }
}

#[test]
fn each_observer_hears_exactly_the_polls_while_it_is_attached() {
    let [configured, first, second] = [(); 3].map(|()| Arc::new(Polls::default()));
    let executor = Executor::with_config(Config::new().observer(configured.clone())).unwrap();
    let poll_once = || executor.block_on(async {});
    poll_once();
    let first_guard = executor.handle().attach_observer(first.clone());
    poll_once();
    let second_guard = executor.handle().attach_observer(second.clone());
    poll_once();
    drop(first_guard);
    poll_once();
    poll_once();
    drop(second_guard);
    poll_once();
    let heard = [configured, first, second].map(|polls| polls.0.load(SeqCst));
    assert_eq!(heard, [6, 2, 3]);
}

#[test]
fn a_busy_pool_frees_each_observer_that_was_detached() {
    watchdog(|| {
        let pool = Pool::new(2.try_into().unwrap()).unwrap();
        for _ in 0..4 {
            pool.handle().spawn(async {
                loop {
                    yield_now().await;
                }
            });
        }
        for _ in 0..20 {
            let polls = Arc::new(Polls::default());
            let guard = pool.handle().attach_observer(polls.clone());
            eventually("a poll is heard", || polls.0.load(SeqCst) > 0);
            drop(guard);
            eventually("it is freed", || Arc::strong_count(&polls) == 1);
        }
    });
}

#[test]
fn an_observer_can_detach_itself() {
    struct Once(Mutex<Option<ObserverGuard>>, mpsc::Sender<()>);
    impl Observer for Once {
        fn on_poll(&self, _: &Task, _: Option<usize>) {
            drop(self.0.lock().unwrap().take());
            self.1.send(()).unwrap();
        }
    }
    watchdog(|| {
        let (executor, _spawner) = Executor::new();
        let (heard, calls) = mpsc::channel();
        let once = Arc::new(Once(Mutex::default(), heard));
        *once.0.lock().unwrap() = Some(executor.handle().attach_observer(once.clone()));
        executor.block_on(yield_now());
        assert_eq!(calls.try_iter().count(), 1);
    });
}
