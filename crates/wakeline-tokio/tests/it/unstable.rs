//! What `--cfg tokio_unstable` adds. `cargo xtask drop-in` runs these.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use tokio::runtime::{
    Builder, Handle, HistogramConfiguration, LogHistogram, RngSeed, TaskMeta, UnhandledPanic,
};
use tokio::sync::oneshot;
use tokio::task::{self, JoinSet, LocalSet, coop, yield_now};
use wakeline_testkit::panic_message;

const MILLI: Duration = Duration::from_millis(1);

#[test]
fn names_and_places_show_in_a_dump() {
    Builder::new_current_thread()
        .build()
        .unwrap()
        .block_on(async {
            let mut set = JoinSet::new();
            task::Builder::new()
                .name("alone")
                .spawn(pending::<()>())
                .unwrap();
            set.build_task()
                .name("in a set")
                .spawn(pending::<()>())
                .unwrap();
            let dump = wakeline_runtime::Handle::current().dump().to_string();
            assert!(
                dump.contains("\"alone\"") && dump.contains("\"in a set\""),
                "{dump}"
            );
            assert!(!dump.contains("builder.rs"), "{dump}");
        });
}

#[test]
fn hooks_hear_each_step_of_a_task_and_nothing_of_block_on() {
    let log = Arc::new(Mutex::new(Vec::new()));
    let hook = |step: &'static str| {
        let log = log.clone();
        move |task: &TaskMeta<'_>| log.lock().unwrap().push((step, task.id()))
    };
    let mut builder = Builder::new_current_thread();
    builder
        .on_task_spawn(hook("spawn"))
        .on_task_terminate(hook("end"));
    builder
        .on_before_task_poll(hook("before"))
        .on_after_task_poll(hook("after"));
    let runtime = builder.build().unwrap();
    let task = runtime.spawn(yield_now());
    let id = task.id();
    runtime.block_on(task).unwrap();
    let steps = ["spawn", "before", "after", "before", "after", "end"];
    assert_eq!(*log.lock().unwrap(), steps.map(|step| (step, id)));
}

#[test]
fn polls_and_schedules_are_counted_where_they_happen() {
    let mut builder = Builder::new_current_thread();
    let buckets = HistogramConfiguration::linear(20 * MILLI, 2);
    builder
        .enable_metrics_poll_time_histogram()
        .metrics_poll_time_histogram_configuration(buckets);
    let runtime = builder.build().unwrap();
    let parent = runtime.spawn(async {
        tokio::spawn(async { thread::sleep(20 * MILLI) })
            .await
            .unwrap();
        for _ in 0..200 {
            coop::consume_budget().await;
        }
    });
    runtime.block_on(parent).unwrap();
    let metrics = runtime.metrics();
    assert_eq!(metrics.worker_poll_count(0), 4);
    assert_eq!(metrics.remote_schedule_count(), 1);
    assert_eq!(metrics.worker_local_schedule_count(0), 3);
    assert_eq!(metrics.budget_forced_yield_count(), 1);
    assert_eq!(metrics.worker_thread_id(0), Some(thread::current().id()));
    let [quick, slow] = [0, 1].map(|bucket| metrics.poll_time_histogram_bucket_count(0, bucket));
    assert!(slow >= 1 && quick + slow == 4);
    assert!(metrics.worker_mean_poll_time(0) > MILLI);
}

#[test]
fn a_log_histogram_covers_its_range_within_its_error() {
    let range = LogHistogram::builder()
        .min_value(MILLI)
        .max_value(900 * MILLI);
    let mut builder = Builder::new_current_thread();
    builder.metrics_poll_time_histogram_configuration(HistogramConfiguration::log(
        range.max_error(0.1),
    ));
    let metrics = builder
        .enable_metrics_poll_time_histogram()
        .build()
        .unwrap()
        .metrics();
    let buckets = 0..metrics.poll_time_histogram_num_buckets();
    let buckets = Vec::from_iter(buckets.map(|it| metrics.poll_time_histogram_bucket_range(it)));
    let [first, inner @ .., last] = &buckets[..] else {
        panic!("too few: {buckets:?}");
    };
    assert!(first.start.is_zero() && first.end <= MILLI && last.start >= 900 * MILLI);
    assert!(buckets.windows(2).all(|pair| pair[0].end == pair[1].start));
    assert!(inner.iter().all(|it| it.end - it.start <= it.start / 10));
    assert!(range.max_error(0.1).max_buckets(buckets.len() - 1).is_err());
}

#[test]
#[cfg(unix)]
fn descriptors_and_their_events_are_counted() {
    let runtime = Builder::new_current_thread().enable_io().build().unwrap();
    runtime.block_on(async {
        let (near, far) = tokio::net::UnixDatagram::pair().unwrap();
        let (received, sent) = tokio::join!(biased; near.readable(), far.send(b"x"));
        received.and(sent).unwrap();
    });
    let metrics = runtime.metrics();
    assert!(metrics.io_driver_fd_registered_count() >= 1 && metrics.io_driver_ready_count() >= 1);
    assert_eq!(
        metrics.io_driver_fd_deregistered_count(),
        metrics.io_driver_fd_registered_count()
    );
}

#[test]
fn a_seed_repeats_the_choices_of_select() {
    let choices = |seed: &[u8]| {
        let runtime = Builder::new_current_thread()
            .rng_seed(RngSeed::from_bytes(seed))
            .build()
            .unwrap();
        runtime.block_on(async {
            let mut choices = 0u64;
            for _ in 0..64 {
                choices = choices << 1
                    | tokio::select! { it = async { 0 } => it, it = async { 1 } => it };
                yield_now().await;
            }
            choices
        })
    };
    assert_eq!(choices(b"one"), choices(b"one"));
    assert_ne!(choices(b"one"), choices(b"two"));
}

#[test]
fn an_unhandled_panic_can_stop_the_runtime() {
    let runtime = Builder::new_current_thread()
        .unhandled_panic(UnhandledPanic::ShutdownRuntime)
        .build()
        .unwrap();
    let other = runtime.spawn(pending::<()>());
    runtime.spawn(async { panic!("on purpose") });
    for _ in 0..2 {
        let message = panic_message(|| runtime.block_on(pending::<()>()));
        assert!(message.starts_with("a spawned task panicked"), "{message}");
    }
    assert!(other.is_finished());
}

#[test]
fn an_unhandled_panic_can_stop_a_local_set_and_spare_its_runtime() {
    let runtime = Builder::new_current_thread()
        .unhandled_panic(UnhandledPanic::ShutdownRuntime)
        .build()
        .unwrap();
    let mut set = LocalSet::new();
    set.unhandled_panic(UnhandledPanic::ShutdownRuntime);
    let other = set.spawn_local(pending::<()>());
    set.spawn_local(async { panic!("on purpose") });
    for _ in 0..2 {
        let message = panic_message(|| set.block_on(&runtime, pending::<()>()));
        assert!(message.contains("the LocalSet is configured"), "{message}");
    }
    assert!(runtime.block_on(other).unwrap_err().is_cancelled());
}

#[test]
fn the_time_in_the_queue_reaches_the_hooks_and_the_histogram() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let hook = || {
        let seen = seen.clone();
        move |task: &TaskMeta<'_>| seen.lock().unwrap().push(task.schedule_latency())
    };
    let runtime = Builder::new_current_thread()
        .enable_metrics_schedule_latency_histogram()
        .metrics_schedule_latency_histogram_configuration(HistogramConfiguration::linear(MILLI, 3))
        .on_task_spawn(hook())
        .on_before_task_poll(hook())
        .on_after_task_poll(hook())
        .build()
        .unwrap();
    let task = runtime.spawn(async {});
    thread::sleep(2 * MILLI);
    runtime.block_on(task).unwrap();
    let [at_spawn, before, after] = seen.lock().unwrap()[..].try_into().unwrap();
    assert!(at_spawn.is_none() && before >= Some(2 * MILLI) && before == after);
    let metrics = runtime.metrics();
    let counts = [0, 1, 2].map(|it| metrics.schedule_latency_histogram_bucket_count(0, it));
    assert_eq!(counts, [0, 0, 1]);
    assert_eq!(
        metrics.schedule_latency_histogram_bucket_range(1),
        MILLI..2 * MILLI
    );
}

#[test]
fn a_dump_has_the_line_at_which_a_task_waits() {
    const LINE: u32 = line!() + 2;
    async fn wait_for_reply(reply: oneshot::Receiver<()>) {
        reply.await.unwrap();
    }
    let runtime = Builder::new_current_thread().build().unwrap();
    let (_sender, receiver) = oneshot::channel();
    let waiter = runtime.spawn(wait_for_reply(receiver));
    let dump = runtime.block_on(async {
        yield_now().await;
        Handle::current().dump().await
    });
    let [task] = Vec::from_iter(dump.tasks().iter())[..] else {
        panic!("{dump:?}");
    };
    assert_eq!(task.id(), waiter.id());
    let text = task.trace().to_string();
    let place = format!("unstable.rs:{LINE}");
    assert!(text.contains("oneshot") && text.contains(&place), "{text}");
    let chains = task.trace().resolve_backtraces();
    let mut symbols = chains[0].frames().flat_map(|frame| frame.symbols());
    assert!(symbols.any(|it| it.lineno() == Some(LINE)), "{chains:?}");
}

#[test]
fn a_poll_is_counted_together_with_its_time() {
    let runtime = Builder::new_current_thread()
        .enable_metrics_poll_time_histogram()
        .metrics_poll_time_histogram_configuration(HistogramConfiguration::linear(MILLI, 1))
        .build()
        .unwrap();
    let counts = || {
        let metrics = Handle::current().metrics();
        let timed = metrics.poll_time_histogram_bucket_count(0, 0);
        (metrics.worker_poll_count(0), timed)
    };
    runtime.block_on(async move {
        assert_eq!(tokio::spawn(async move { counts() }).await.unwrap(), (0, 0));
        assert_eq!(counts(), (1, 1));
    });
}
