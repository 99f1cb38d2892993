use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc as std_mpsc};
use std::task::Poll;
use std::thread;
use std::time::Instant;

use wakeline_combinators::{join_all, select};
use wakeline_core::context::set_task_name;
use wakeline_core::wait::Wait;
use wakeline_executor::{Config, TaskState, block_on};
use wakeline_inspect::{Options, TraceStatus, dump, label};
use wakeline_sync::{Mutex, Notify, RwLock, Semaphore, mpsc, oneshot};
use wakeline_testkit::watchdog;
use wakeline_timer::sleep;

use crate::{HOUR, MILLI, Program, lines, named, pool, settle};

fn line(mark: &str) -> u32 {
    crate::line_of(include_str!("traces.rs"), mark)
}

async fn foreign() {
    let (_sender, receiver) = futures::channel::oneshot::channel::<()>();
    let _ = receiver.await; // <foreign>
}

async fn nap() {
    sleep(HOUR).await; // <nap>
}

async fn outer() {
    foreign().await; // <outer>
}

#[test]
fn a_trace_has_each_await_innermost_first_for_any_librarys_future() {
    watchdog(|| {
        let program = Program::new(HOUR);
        program.spawn("task", outer());
        let dump = program.dump();
        let [chain] = &named(&dump, "task").awaits[..] else {
            panic!("{dump}")
        };
        assert_eq!(lines(chain), [line("foreign"), line("outer")], "{dump}");
        let text = dump.to_string();
        let frame = format!("traces.rs:{})", line("foreign"));
        assert!(text.contains("at it::traces::foreign ("), "{text}");
        assert!(text.contains(&frame) && text.contains("inside futures_"));
        assert!(!text.contains("wakeline_") && !text.contains("core::"));
        assert!(!text.contains("line-tables-only"), "{text}");
    });
}

#[test]
fn each_branch_of_a_select_has_its_chain() {
    watchdog(|| {
        let program = Program::new(HOUR);
        program.spawn("task", async {
            select! { () = nap() => {}, () = outer() => {} }
        });
        let dump = program.dump();
        let chains = named(&dump, "task").awaits.iter();
        let innermost: Vec<_> = chains.map(|chain| lines(chain)[0]).collect();
        assert_eq!(innermost, [line("foreign"), line("nap")], "{dump}");
    });
}

#[test]
fn the_children_of_a_collection_are_traced_and_counted() {
    watchdog(|| {
        let program = Program::new(HOUR);
        let child = async |number| match number % 4 {
            0 => nap().await,
            _ => foreign().await,
        };
        program.spawn("task", join_all((0..100).map(child)));
        let dump = program.dump();
        let chains = named(&dump, "task").awaits.iter();
        let seen: Vec<_> = chains.map(|it| (lines(it)[0], it.count)).collect();
        assert_eq!(seen, [(line("foreign"), 75), (line("nap"), 25)], "{dump}");
    });
}

#[test]
fn a_trace_changes_neither_the_polls_nor_the_time_waited_and_the_oldest_comes_first() {
    watchdog(|| {
        let program = Program::new(HOUR);
        let wake = Arc::new(Notify::new());
        let woken = wake.clone();
        let young = async move { (woken.notified().await, nap().await) };
        program.spawn("young", young);
        program.spawn("old", nap());
        program.dump();
        thread::sleep(200 * MILLI);
        let woken_at = Instant::now();
        wake.notify_one();
        program.dump();
        let dump = program.dump();
        let [old, young] = [0, 1].map(|index| &dump.tasks()[index]);
        assert_eq!((old.name.as_deref(), old.polls), (Some("old"), 1));
        assert!(old.waited.unwrap() >= 190 * MILLI, "{dump}");
        assert!(young.waited.unwrap() <= woken_at.elapsed() + 100 * MILLI);
        settle(program.handle());
        let plain = program.handle().dump().to_string();
        assert!(plain.find("\"old\"") < plain.find("\"young\""), "{plain}");
        assert!(plain.contains("left), for "), "{plain}");
    });
}

#[test]
fn no_wake_is_lost_to_dumps_that_race_with_it() {
    watchdog(|| {
        let pool = pool(2, &Config::new());
        let (ping, mut pinged) = mpsc::channel(1);
        let (pong, mut ponged) = futures::channel::mpsc::unbounded();
        let handle = pool.handle();
        handle.spawn(async move {
            while let Some(number) = pinged.recv().await {
                pong.unbounded_send(number).unwrap();
            }
        });
        let traced = Arc::new(AtomicUsize::new(0));
        let seen = traced.clone();
        let player = handle.spawn(join_all([async move {
            for number in (0..).take_while(|_| seen.load(SeqCst) < 300) {
                ping.send(number).await.unwrap();
                assert_eq!(futures::StreamExt::next(&mut ponged).await, Some(number));
            }
        }]));
        while !player.is_finished() {
            let dump = dump(handle, &Options::new());
            let is_traced = dump
                .tasks()
                .iter()
                .any(|it| it.trace == TraceStatus::Traced);
            traced.fetch_add(is_traced.into(), SeqCst);
        }
        block_on(player).unwrap();
    });
}

#[test]
fn a_dump_returns_while_the_only_worker_is_blocked_and_the_task_goes_on_later() {
    watchdog(|| {
        let pool = pool(1, &Config::new());
        let (handle, (reply, answer)) = (pool.handle(), oneshot::channel());
        let waiter = handle.spawn(answer);
        settle(handle);
        let ((entered, has_entered), (release, released)) =
            (std_mpsc::channel(), std_mpsc::channel::<()>());
        handle.spawn(async move { (entered.send(()), released.recv()) });
        has_entered.recv().unwrap();
        // The second finds the task still queued for the first.
        for _ in 0..2 {
            let dump = dump(handle, &Options::new().timeout(20 * MILLI));
            let seen = dump.tasks().iter().map(|it| (it.state, it.trace));
            let expected = [
                (TaskState::Running, TraceStatus::NotAsked),
                (TaskState::Waiting, TraceStatus::TimedOut),
            ];
            assert_eq!(Vec::from_iter(seen), expected);
            assert!(dump.to_string().contains("1 task could not be traced"));
        }
        reply.send(7).unwrap();
        drop(release);
        assert_eq!(block_on(waiter).unwrap(), Ok(7));
    });
}

#[test]
fn a_task_with_no_waker_is_not_polled_and_shows_its_type() {
    watchdog(|| {
        let program = Program::new(HOUR);
        let polls = Arc::new(AtomicUsize::new(0));
        let counted = polls.clone();
        let forgetful = move |_: &mut std::task::Context<'_>| {
            (counted.fetch_add(1, SeqCst), Poll::<()>::Pending).1
        };
        program.spawn("lost", poll_fn(forgetful));
        let text = program.dump().to_string();
        assert!(
            text.contains("is a core::future::poll_fn::PollFn<"),
            "{text}"
        );
        assert_eq!(polls.load(SeqCst), 1);
    });
}

#[test]
fn like_tasks_are_grouped_and_a_sample_has_each_kind() {
    watchdog(|| {
        let program = Program::new(HOUR);
        (0..9_999).for_each(|_| drop(program.handle().spawn(outer())));
        settle(program.handle());
        let rare = program.spawn("rare", nap()).id();
        settle(program.handle());
        let start = Instant::now();
        let text = dump(program.handle(), &Options::new().timeout(HOUR)).to_string();
        println!("the dump took {:?}", start.elapsed());
        assert!(text.contains("9999 tasks with the same trace"), "{text}");
        assert!(text.lines().count() <= 12, "{text}");

        let sample = program.dump_with(Options::new().max_traced(10));
        let is_traced = |task: &&wakeline_executor::TaskInfo| task.trace == TraceStatus::Traced;
        assert_eq!(sample.tasks().iter().filter(is_traced).count(), 10);
        assert!(is_traced(&named(&sample, "rare")));
        assert!(sample.to_string().contains("a sample of 10 of the 10000"));

        let one = program.dump_with(Options::new().only(rare));
        assert_eq!(one.tasks().len(), 1);
        assert_eq!(lines(&one.tasks()[0].awaits[0]), [line("nap")]);
    });
}

#[test]
fn a_wait_names_its_resource_and_who_has_it() {
    watchdog(|| {
        let program = Program::new(HOUR);
        let all = Arc::new((Mutex::new(()), RwLock::new(()), Semaphore::new(3)));
        let ((sender, mut receiver), made_at) = (mpsc::channel::<u8>(2), line!());
        sender.try_send(0).unwrap();
        let it = all.clone();
        let holder = program.spawn("holder", async move {
            let _held = (it.0.lock().await, it.1.read().await, it.2.acquire().await);
            receiver.recv().await;
            nap().await;
        });
        settle(program.handle());
        let [a, b, c] = [(); 3].map(|()| all.clone());
        program.spawn("mutex", async move { drop(a.0.lock().await) });
        program.spawn("writer", async move { drop(b.1.write().await) });
        program.spawn("permits", async move { drop(c.2.acquire_many(3).await) });
        program.spawn("send", async move { while sender.send(1).await.is_ok() {} });
        let (_reply, answer) = oneshot::channel::<u16>();
        program.spawn("oneshot", answer);

        let traced = program.dump();
        let summary = |name| named(&traced, name).awaits[0].summary();
        let id = holder.id();
        let channel = format!(
            "traces.rs:{made_at}), to send, 2 of 2 queued, last received from by task {id}"
        );
        for (name, start, end) in [
            ("mutex", "mutex ", format!(", held by task {id}")),
            (
                "writer",
                "read-write lock ",
                format!("to write, held by task {id}"),
            ),
            (
                "permits",
                "semaphore ",
                format!("for 3 permits, held by task {id}"),
            ),
            ("send", "mpsc channel ", channel),
            ("oneshot", "oneshot channel of u16", ", to receive".into()),
        ] {
            let text = summary(name);
            assert!(text.starts_with(start) && text.ends_with(&end), "{text}");
        }
        assert_eq!(named(&traced, "holder").holds.len(), 4, "{traced}");

        let untraced = program.dump_with(Options::new().max_traced(0));
        for name in ["mutex", "writer", "permits", "send"] {
            let resource = named(&untraced, name).awaits[0].resource.as_ref();
            assert_eq!(resource.unwrap().holders, [id]);
        }
    });
}

#[test]
fn labels_and_names_are_shown_and_stay_text() {
    watchdog(|| {
        let program = Program::new(HOUR);
        program.spawn("spawned as", async {
            set_task_name(Some(Arc::new("GET /\n\x1b[2J")));
            label("finished", async {}).await;
            label("request\n\u{202e}", label(7, nap())).await;
        });
        program.spawn("restored", async {
            set_task_name(Some(Arc::new("for a while")));
            set_task_name(None);
            nap().await;
        });
        let dump = program.dump();
        let chain = &named(&dump, "GET /\n\x1b[2J").awaits[0];
        assert_eq!(chain.labels, ["request\n\u{202e}", "7"]);
        assert_eq!(chain.wait.unwrap().label.kind(), Wait::timer(0));
        assert!(named(&dump, "restored").awaits[0].labels.is_empty());
        let text = dump.to_string();
        assert!(
            text.contains(r#"awaits "request\n\u{202e}": "7": timer"#),
            "{text}"
        );
        assert!(!text.contains(['\x1b', '\u{202e}']), "{text}");
    });
}
