//! tokio's everyday interfaces, on small and large inputs.
//!
//! With no arguments it lists the workloads, each with the numbers of threads that it runs on.
//! `everyday WORKLOAD THREADS` prints the nanoseconds per item. A light load prints its processor
//! time and its context switches, each per second.

mod channels;
mod copying;
mod files;
#[path = "../harness.rs"]
mod harness;
mod light;
mod locks;
mod processes;
mod runtimes;
mod sockets;
mod tasks;
mod timers;

use std::pin::Pin;
use std::time::Duration;

const SAMPLE: Duration = Duration::from_millis(50);
const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// How a workload is run.
enum Run {
    /// As a task, on either flavour.
    Task(fn() -> Boxed<f64>),
    /// By the main thread, which is told the number of threads.
    Main(fn(usize) -> f64),
    /// As `Main`, on the one number of threads that it makes sense for.
    Only(usize, fn() -> f64),
    /// As a task that never ends, and leaves the runtime mostly idle.
    Light(fn() -> Boxed<()>),
}

type Workloads = &'static [(&'static str, Run)];

const GROUPS: [(&str, Workloads); 10] = [
    ("files", files::ALL),
    ("processes", processes::ALL),
    ("sockets", sockets::ALL),
    ("copying", copying::ALL),
    ("channels", channels::ALL),
    ("locks", locks::ALL),
    ("tasks", tasks::ALL),
    ("timers", timers::ALL),
    ("runtimes", runtimes::ALL),
    ("light", light::ALL),
];

fn main() {
    match &Vec::from_iter(std::env::args().skip(1))[..] {
        [] => list(),
        [name, threads] => sample(name, threads.parse().unwrap()),
        [_, filter, threads] => processes::filter(filter, threads.parse().unwrap()),
        _ => panic!("usage: everyday [WORKLOAD THREADS]"),
    }
}

fn list() {
    for (group, workloads) in GROUPS {
        for (name, run) in workloads {
            match run {
                Run::Only(threads, _) => println!("{group} {name} {threads}"),
                _ => println!("{group} {name} 1 2"),
            }
        }
    }
}

fn sample(name: &str, threads: usize) {
    let mut workloads = GROUPS.iter().flat_map(|group| group.1);
    let Some((_, run)) = workloads.find(|workload| workload.0 == name) else {
        panic!("there is no workload `{name}`");
    };
    match run {
        Run::Task(workload) => {
            let runtime = harness::runtime(threads);
            println!("{}", runtime.block_on(runtime.spawn(workload())).unwrap());
        }
        Run::Main(workload) => println!("{}", workload(threads)),
        Run::Only(_, workload) => println!("{}", workload()),
        Run::Light(load) => {
            let (cpu, switches) = light::observe(harness::runtime(threads), load());
            println!("{cpu} {switches}");
        }
    }
}

/// Measures `step`, which is one item, in passes of `count`.
async fn each<F: Future<Output = ()>>(count: usize, step: impl Fn() -> F) -> f64 {
    let pass = || async {
        for _ in 0..count {
            step().await;
        }
        count
    };
    harness::measure(pass).await
}

/// As [`each`], for a step that is not async.
fn each_call(count: usize, step: impl Fn()) -> f64 {
    futures_util::FutureExt::now_or_never(each(count, || async { step() })).unwrap()
}

/// Lines of 64 bytes.
fn text(len: usize) -> Vec<u8> {
    let byte = |at: usize| {
        if at % 64 == 63 {
            b'\n'
        } else {
            b'a' + (at % 23) as u8
        }
    };
    (0..len).map(byte).collect()
}
