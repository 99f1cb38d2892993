use std::sync::Arc;
use std::task::Poll;

use serde_json::Value;
use wakeline_core::wait::{self, Wait};
use wakeline_executor::{Config, Pool};
use wakeline_testkit::watchdog;
use wakeline_trace::{Format, Timeline};

use crate::{AWKWARD_NAME, child_and_parent, record, yield_times};

fn events<'a>(trace: &'a Value, key: &str, value: &str) -> Vec<&'a Value> {
    let all = trace["traceEvents"].as_array().unwrap();
    all.iter().filter(|event| event[key] == value).collect()
}

/// Each arrow, as the slices at its tail and its head.
fn arrows(trace: &Value) -> Vec<(&Value, &Value)> {
    let (slices, heads) = (events(trace, "ph", "X"), events(trace, "ph", "f"));
    let slice_at = |end: &Value, category: &Value| {
        let here = |slice: &&&Value| slice["tid"] == end["tid"] && slice["ts"] == end["ts"];
        // A coarse clock can start several at once. Of those, it is the last written before `end`.
        let before = |slice: &&&Value| std::ptr::from_ref(**slice) < std::ptr::from_ref(end);
        let mut found = slices.iter().filter(here).filter(before);
        *found.rfind(|slice| slice["cat"] == *category).unwrap()
    };
    let tails = events(trace, "ph", "s");
    assert_eq!(tails.len(), heads.len());
    let join = |tail: &Value| {
        let head = heads.iter().find(|head| head["id"] == tail["id"]).unwrap();
        assert!(tail["ts"].as_f64() <= head["ts"].as_f64());
        (slice_at(tail, &tail["cat"]), slice_at(head, &"poll".into()))
    };
    tails.into_iter().map(join).collect()
}

#[test]
fn each_poll_has_an_arrow_from_its_cause_and_names_stay_text() {
    let (text, (child, parent)) = record(100, Format::Json, child_and_parent);
    let trace = serde_json::from_str(&text).unwrap();
    let arrows = arrows(&trace);
    let story: Vec<_> = (arrows.iter())
        .map(|(cause, poll)| {
            assert_eq!(cause["args"]["task"], poll["args"]["task"]);
            (cause["cat"].as_str().unwrap(), cause["args"]["by"].as_u64())
        })
        .collect();
    let by_child = ("wake", Some(child.as_u64()));
    assert_eq!(
        story,
        [("spawn", None), by_child, ("spawn", None), by_child]
    );
    assert_eq!(
        arrows[0].1["name"],
        format!("{AWKWARD_NAME} (task {child})")
    );
    assert_eq!(arrows[0].1["args"]["waits on"], "socket read");
    assert_eq!(arrows[3].1["name"], format!("task {parent}"));
    assert_eq!(trace["otherData"]["dropped_events"], 0);
}

#[test]
fn polls_on_a_pool_lie_on_named_workers() {
    let trace: Value = watchdog(|| {
        let timeline = Arc::new(Timeline::new());
        let mut config = Config::new();
        config.observer(timeline.clone());
        let starter = wakeline_core::ThreadStarter::named("worker");
        let pool = Pool::with_config(2.try_into().unwrap(), starter, &config).unwrap();
        let tasks = [(); 20].map(|()| pool.handle().spawn(wakeline_core::yield_now()));
        for task in tasks {
            wakeline_executor::block_on(task).unwrap();
        }
        let mut out = Vec::new();
        timeline.write(Format::Json, &mut out).unwrap();
        serde_json::from_slice(&out).unwrap()
    });
    let (arrows, threads) = (arrows(&trace), events(&trace, "name", "thread_name"));
    assert_eq!(arrows.len(), 40);
    for (_, poll) in arrows {
        let thread = threads.iter().find(|thread| thread["tid"] == poll["tid"]);
        let name = &thread.unwrap()["args"]["name"];
        assert!(name == "worker 0" || name == "worker 1", "{name}");
    }
}

#[test]
fn a_full_buffer_says_how_much_it_dropped_wherever_it_begins() {
    // A spawn, then three events for each yield, then a last poll and its end.
    const EVENTS: usize = 1 + 3 * 2 + 2;
    for capacity in 0..EVENTS {
        let (text, ()) = record(capacity, Format::Json, yield_times(2));
        let trace: Value = serde_json::from_str(&text).unwrap();
        let dropped = EVENTS - capacity;
        assert_eq!(trace["otherData"]["dropped_events"], dropped);
        let notice = events(&trace, "s", "g")[0]["name"].as_str().unwrap();
        assert!(notice.contains(&format!("{dropped} earlier ones were dropped")));
        let polls = events(&trace, "cat", "poll");
        assert_eq!(polls.len(), (capacity + 1) / 3);
        assert_eq!(
            events(&trace, "cat", "finish").len(),
            usize::from(capacity > 0)
        );
    }
}

#[test]
fn a_long_run_leaves_its_end_with_no_gap() {
    let (text, ()) = record(3_002, Format::Json, yield_times(30_000));
    let trace: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(trace["otherData"]["dropped_events"], 1 + 3 * 29_000);
    assert_eq!(events(&trace, "cat", "poll").len(), 1_001);
    assert_eq!(events(&trace, "cat", "finish").len(), 1);
}

#[test]
fn a_long_wait_is_a_slice_with_its_most_telling_resource_and_the_tasks_line() {
    let (text, line) = record(100, Format::Json, |handle| {
        let mut has_waited = false;
        let future = std::future::poll_fn(move |cx| {
            if std::mem::replace(&mut has_waited, true) {
                return Poll::Ready(());
            }
            let idle = [
                Wait::CHANNEL_CLOSE,
                Wait::SOCKET_READ.about(9),
                Wait::SIGNAL,
            ];
            idle.into_iter().for_each(wait::note);
            wait::note(Wait::MUTEX.about(3));
            let waker = cx.waker().clone();
            let task = wakeline_core::context::with_task(Clone::clone).unwrap();
            std::thread::spawn(move || {
                wakeline_testkit::eventually("it is suspended", || task.is_suspended());
                std::thread::sleep(std::time::Duration::from_millis(2));
                waker.wake();
            });
            Poll::Pending
        });
        (handle.spawn(future), line!()).1
    });
    let trace: Value = serde_json::from_str(&text).unwrap();
    let is_wait = |event: &&Value| event["name"] == "waits on mutex";
    let wait = events(&trace, "ph", "b")
        .into_iter()
        .find(is_wait)
        .expect(&text);
    let waits = wait["args"]["waits on"].as_str().unwrap();
    assert!(waits.starts_with("mutex 3, socket read 9, "), "{waits}");
    assert_eq!(wait["args"]["location"], format!("{}:{line}", file!()));
}
