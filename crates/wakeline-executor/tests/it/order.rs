//! The order of tasks on one thread: with a backlog, without one, and with priorities.
//!
//! The tests count the polls that come between two others, and time nothing.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use futures::channel::oneshot;
use wakeline_core::Park;
use wakeline_executor::{
    Config, Executor, Handle, Priority, TaskBuilder, spawn, spawn_local, yield_now,
};
use wakeline_testkit::watchdog;

const FLOOD: usize = 128;
const BATCH: Duration = Duration::from_micros(300);
const SMALL: Duration = Duration::from_micros(40);

pub(crate) fn compute(time: Duration) {
    let start = Instant::now();
    while start.elapsed() < time {}
}

struct PausedClock;

impl Park for PausedClock {
    fn park(&self, _: Option<Duration>) {}

    fn unpark(&self) {}

    fn is_paused(&self) -> bool {
        true
    }
}

fn paused() -> Executor {
    Executor::unwatched(Config::new().park(PausedClock))
}

/// Spawns tasks that compute and yield for ever. Returns the count of their polls.
fn flood(tasks: usize, priority: Priority, cost: Duration) -> Rc<Cell<usize>> {
    let polls = Rc::new(Cell::new(0));
    for polls in vec![polls.clone(); tasks] {
        Handle::current().spawn_local_with(TaskBuilder::new().priority(priority), async move {
            loop {
                compute(cost);
                polls.set(polls.get() + 1);
                yield_now().await;
            }
        });
    }
    polls
}

/// Is woken by another thread, some time after it has begun to wait.
async fn outside_event() {
    let (sender, event) = oneshot::channel();
    let mut sender = Some(sender);
    let send_later = std::future::poll_fn(move |_| {
        let sender = sender.take().unwrap();
        thread::spawn(move || (thread::sleep(Duration::from_millis(1)), sender.send(())));
        std::task::Poll::Ready(())
    });
    futures::join!(event, send_later).0.unwrap();
}

/// Under a flood, the fewest of its polls that came between the six hops of a request, in ten tries.
fn polls_during_a_request(executor: &Executor, cost: Duration, is_from_outside: bool) -> usize {
    executor.block_on(async {
        let polls = flood(FLOOD, Priority::Normal, cost);
        let request = async move {
            while polls.get() < 4 * FLOOD {
                yield_now().await;
            }
            let mut fewest = usize::MAX;
            for _ in 0..if cost == BATCH { 3 } else { 10 } {
                if is_from_outside {
                    outside_event().await;
                }
                let before = polls.get();
                for _ in 0..3 {
                    spawn(async {}).await.unwrap();
                }
                fewest = fewest.min(polls.get() - before);
            }
            fewest
        };
        spawn_local(request).await.unwrap()
    })
}

#[test]
fn under_a_backlog_cheap_tasks_go_ahead_of_costly_ones_at_every_hop() {
    watchdog(|| assert!(polls_during_a_request(&Executor::new().0, BATCH, false) < FLOOD));
}

#[test]
fn under_a_backlog_the_answer_to_an_event_goes_ahead_of_tasks_that_cost_no_more() {
    watchdog(|| assert!(polls_during_a_request(&Executor::new().0, SMALL, true) < FLOOD));
}

#[test]
fn under_a_paused_clock_real_time_has_no_say() {
    watchdog(|| assert_eq!(polls_during_a_request(&paused(), SMALL, true), 6 * FLOOD));
}

#[test]
fn a_few_slow_polls_do_not_change_the_order() {
    let log = Rc::new(RefCell::new(Vec::new()));
    let task = async |index: usize, log: Rc<RefCell<Vec<_>>>| {
        for round in 0..5 {
            if index == 0 && round < 3 {
                compute(Duration::from_millis(20));
            }
            log.borrow_mut().push(index);
            yield_now().await;
        }
    };
    let (executor, spawner) = Executor::new();
    (0..3).for_each(|index| drop(spawner.spawn_local(task(index, log.clone()))));
    drop(spawner);
    executor.run();
    assert_eq!(log.take(), [0, 1, 2].repeat(5));
}

#[test]
fn no_flood_starves_another() {
    watchdog(|| {
        Executor::new().0.block_on(async {
            let floods = [
                flood(32, Priority::High, BATCH),
                flood(32, Priority::Normal, SMALL),
                flood(32, Priority::Normal, BATCH),
                flood(32, Priority::Low, SMALL),
            ];
            while floods.iter().any(|polls| polls.get() < 128) {
                yield_now().await;
            }
            assert!(Handle::current().metrics().wait_time > Duration::ZERO);
        });
    });
}

#[test]
fn priorities_share_the_polls_as_two_to_one_to_one() {
    watchdog(|| {
        let [high, normal, low] = paused().block_on(async {
            let priorities = [Priority::High, Priority::Normal, Priority::Low];
            let floods = priorities.map(|priority| flood(100, priority, Duration::ZERO));
            while floods[0].get() < 40_000 {
                yield_now().await;
            }
            floods.map(|polls| polls.get() as f64)
        });
        assert!(
            (0.48..0.52).contains(&(normal / high)),
            "{normal} to {high}"
        );
        assert!((0.48..0.52).contains(&(low / high)), "{low} to {high}");
    });
}

#[test]
fn children_inherit_a_priority() {
    let log = Rc::new(RefCell::new(Vec::new()));
    let (executor, spawner) = Executor::new();
    for priority in [Priority::Low, Priority::Normal, Priority::High] {
        let log = log.clone();
        let parent = async move {
            spawn_local(async move { log.borrow_mut().push(priority) });
        };
        let task = TaskBuilder::new().priority(priority);
        executor.handle().spawn_local_with(task, async {
            spawn_local(parent);
        });
    }
    drop(spawner);
    executor.run();
    assert_eq!(
        log.take(),
        [Priority::High, Priority::Normal, Priority::Low]
    );
}
