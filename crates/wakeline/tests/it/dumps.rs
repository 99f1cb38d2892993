use std::sync::{Arc, mpsc as std_mpsc};
use std::thread;

use wakeline::io::AsyncReadExt;
use wakeline::net::{TcpListener, TcpStream};
use wakeline::runtime::{Builder, Handle, TaskState};
use wakeline::sync::{Mutex, mpsc};
use wakeline::task::{self, JoinHandle, yield_now};
use wakeline::time::sleep;
use wakeline::{future, select, spawn};
use wakeline_testkit::watchdog;

use crate::{HOUR, paused, until};

#[track_caller]
pub(crate) fn named<F: Future<Output: Send> + Send + 'static>(
    name: &str,
    future: F,
) -> JoinHandle<F::Output> {
    task::Builder::new().name(name).spawn(future)
}

/// What the current dump says that the task is doing.
fn activity(name: &str) -> String {
    let dump = Handle::current().dump();
    let task = dump
        .tasks()
        .iter()
        .find(|task| task.name.as_deref() == Some(name))
        .unwrap();
    task.to_string().split_once(": ").unwrap().1.to_owned()
}

#[test]
fn a_line_has_the_id_the_name_the_place_the_polls_and_the_time_left() {
    paused().block_on(async {
        let (task, line) = (named("nap\n", sleep(HOUR)), line!());
        sleep(HOUR / 4).await;
        let (id, file) = (task.id(), file!());
        let expected = format!(
            "task {id} \"nap\\n\" (spawned at {file}:{line}), 1 poll: waiting on timer (2700.0s left)"
        );
        let dump = Handle::current().dump().to_string();
        assert!(dump.starts_with("2 live tasks\n") && dump.contains(&expected), "{dump}");
        assert!(dump.contains(&format!("(block_on at {file}:")), "{dump}");
    });
}

#[test]
fn each_kind_of_wait_is_named() {
    paused().block_on(async {
        let (_sender, mut receiver) = mpsc::channel::<()>(1);
        let selecting = named("select", async move {
            select! { biased; _ = receiver.recv() => {}, () = sleep(HOUR) => {} }
        });
        let joined = selecting.id();
        named("join", selecting);
        named("after a select", async {
            select! { biased; () = sleep(HOUR) => {}, () = async {} => {} }
            future::pending::<()>().await;
        });
        let (_foreign, receiver) = futures::channel::oneshot::channel::<()>();
        named("foreign", receiver);
        named("lost", std::future::pending::<()>());
        yield_now().await;
        named("fresh", async {});

        assert_eq!(
            activity("select"),
            "waiting on channel receive, timer (3600.0s left)"
        );
        assert_eq!(activity("join"), format!("waiting on task {joined}"));
        assert_eq!(activity("after a select"), "waiting on nothing, on purpose");
        assert_eq!(
            activity("foreign"),
            "waiting on a future from another library"
        );
        assert_eq!(activity("lost"), "pending with no waker left");
        assert_eq!(activity("fresh"), "ready to run");
    });
}

#[test]
fn a_mutex_is_shown_with_its_current_holder() {
    paused().block_on(async {
        let mutex = Arc::new(Mutex::new(()));
        let hold = |name, mutex: Arc<Mutex<()>>| {
            named(name, async move {
                drop((mutex.lock().await, sleep(HOUR).await))
            })
        };
        for holder in ["first", "second", "third"]
            .map(|name| hold(name, mutex.clone()))
            .into_iter()
            .take(2)
        {
            sleep(HOUR / 2).await;
            assert_eq!(
                activity("third"),
                format!("waiting on mutex (held by task {})", holder.id())
            );
            holder.await.unwrap();
        }
    });
}

#[test]
fn many_like_tasks_read_as_a_few_lines() {
    paused().block_on(async {
        (0..100_000).for_each(|_| drop(spawn(sleep(HOUR))));
        yield_now().await;
        (0..5).for_each(|_| drop(spawn(async {})));
        let dump = Handle::current().dump();
        assert_eq!((dump.tasks().len(), dump.unpolled()), (100_001, 5));
        let text = dump.to_string();
        assert!(
            text.lines().count() == 6 && text.contains("100000 like tasks"),
            "{text}"
        );
    });
}

#[test]
fn a_task_in_block_in_place_is_listed() {
    watchdog(|| {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .build()
            .unwrap();
        let task = runtime.spawn(async { task::block_in_place(|| Handle::current().dump()) });
        let dump = runtime.block_on(task).unwrap().to_string();
        assert!(dump.contains("running in block_in_place"), "{dump}");
    });
}

on_both_flavours! {
    fn a_socket_read_is_named(builder) {
        builder.build().unwrap().block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let mut socket = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            named("reader", async move { socket.read(&mut [0]).await });
            until(|| activity("reader") == "waiting on socket read").await;
        });
    }

    fn a_dump_from_another_thread_shows_a_task_stuck_in_its_first_poll(builder) {
        let runtime = builder.on_warning(|_| {}).build().unwrap();
        let ((entered, has_entered), (release, released)) = (std_mpsc::channel(), std_mpsc::channel::<()>());
        let (stuck, line) = (runtime.spawn(async move { (entered.send(()), released.recv()) }), line!());
        let (handle, id) = (runtime.handle().clone(), stuck.id());
        let dumper = thread::spawn(move || (has_entered.recv(), handle.dump(), drop(release)).1);
        let _ = runtime.block_on(stuck).unwrap();

        let dump = dumper.join().unwrap();
        let task = dump.tasks().iter().find(|task| task.id == id).unwrap();
        assert_eq!((task.state, task.location.line(), dump.unpolled()), (TaskState::Running, line, 0));
    }
}

#[cfg(feature = "inspect")]
on_both_flavours! {
    fn a_traced_dump_has_the_line_and_a_sockets_addresses(builder) {
        builder.build().unwrap().block_on(async {
            let listener = wakeline::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let socket = format!("awaits socket {}, to accept", listener.local_addr().unwrap());
            let (_task, line) = (named("server", async move { drop(listener.accept().await) }), line!());
            let mut text = String::new();
            while !text.contains(&format!("dumps.rs:{line})\n")) || !text.contains("awaits") {
                text = format!("{}\n", wakeline::runtime::Handle::current().traced_dump().await);
            }
            assert!(text.contains(&socket), "{text}");
        });
    }
}
