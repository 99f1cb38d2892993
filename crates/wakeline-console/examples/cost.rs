//! What the console costs the program that it looks into: `cargo xtask console --cost`.
//!
//! Each workload runs in a process of its own: without the variable, with no client, and with the
//! live view attached on a pseudo-terminal. The figure is that process's CPU time, so the console's
//! own is not in it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use cpu_time::ProcessTime;
use wakeline::io::{AsyncReadExt, AsyncWriteExt};
use wakeline::net::{TcpListener, TcpStream};
use wakeline::runtime::Builder;
use wakeline::task::{JoinSet, yield_now};
use wakeline::time::sleep;

/// A workload's name, the unit of its figure, and how many rounds it gets.
const WORKLOADS: [(&str, &str, usize); 4] = [
    ("yield", "ns per poll", 9),
    ("echo", "ns per round trip", 9),
    ("1000", "ms per s, with that many sleeping tasks", 1),
    ("100000", "ms per s, with that many sleeping tasks", 1),
];
const TASKS: u32 = 50;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Unset,
    Idle,
    Attached,
}

fn main() -> Result<()> {
    if let Some(workload) = env::args().nth(1) {
        let runtime = Builder::new_multi_thread().worker_threads(2).build()?;
        return runtime.block_on(work(&workload));
    }
    println!("workload     unset      idle  attached");
    for (workload, unit, rounds) in WORKLOADS {
        let mut figures = [(); 3].map(|()| Vec::new());
        for _ in 0..rounds {
            for mode in [Mode::Unset, Mode::Idle, Mode::Attached] {
                figures[mode as usize].push(measure(workload, mode)?);
            }
        }
        let [unset, idle, attached] = figures.map(|mut figures| {
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2]
        });
        println!("{workload:<8} {unset:>9.1} {idle:>9.1} {attached:>9.1}  {unit}");
    }
    Ok(())
}

fn measure(workload: &str, mode: Mode) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let socket = folder.path().join("socket");
    let mut command = Command::new(env::current_exe()?);
    match mode {
        Mode::Unset => command.env_remove("WAKELINE_CONSOLE"),
        Mode::Idle | Mode::Attached => command.env("WAKELINE_CONSOLE", &socket),
    };
    command.arg(workload).stdin(Stdio::piped());
    let mut program = command.stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(program.stdout.take().context("no pipe")?).lines();
    lines.next().context("it never got ready")??;
    let view = (mode == Mode::Attached)
        .then(|| attach(&socket))
        .transpose()?;
    writeln!(program.stdin.take().context("no pipe")?)?;
    let figure = lines.next().context("it gave no figure")??.parse()?;
    program.wait()?;
    if let Some(mut view) = view {
        ensure!(view.try_wait()?.is_none(), "the console left early");
        view.kill()?;
        view.wait()?;
    }
    Ok(figure)
}

/// Returns once the view has drawn its first snapshot.
fn attach(socket: &Path) -> Result<Child> {
    let (mut pty, pts) = pty_process::blocking::open()?;
    pty.resize(pty_process::Size::new(24, 80))?;
    let examples = env::current_exe()?
        .parent()
        .context("no folder")?
        .to_owned();
    let console = pty_process::blocking::Command::new(examples.with_file_name("wakeline-console"));
    let view = console.arg(socket).spawn(pts)?;
    let (mut screen, mut bytes) = (vt100::Parser::default(), [0; 4096]);
    while !screen.screen().contents().contains("pid ") {
        let len = pty.read(&mut bytes)?;
        ensure!(len > 0, "the console ended");
        screen.process(&bytes[..len]);
    }
    thread::spawn(move || io::copy(&mut pty, &mut io::sink()));
    Ok(view)
}

async fn work(workload: &str) -> Result<()> {
    for _ in 0..workload.parse().unwrap_or(0) {
        wakeline::spawn(sleep(Duration::from_secs(3600)));
    }
    sleep(Duration::from_millis(100)).await;
    println!("ready");
    wakeline::task::spawn_blocking(|| io::stdin().lines().next()).await?;
    let cpu = ProcessTime::now();
    let operations = match workload {
        "yield" => yields().await,
        "echo" => echoes().await?,
        _ => {
            let start = Instant::now();
            sleep(Duration::from_secs(8)).await;
            start.elapsed().as_secs_f64() * 1e6
        }
    };
    println!("{}", cpu.elapsed().as_nanos() as f64 / operations);
    Ok(())
}

async fn yields() -> f64 {
    const EACH: u32 = 100_000;
    let mut tasks = JoinSet::new();
    for _ in 0..TASKS {
        tasks.spawn(async {
            for _ in 0..EACH {
                yield_now().await;
            }
        });
    }
    tasks.join_all().await;
    f64::from(TASKS * EACH)
}

async fn echoes() -> Result<f64> {
    const EACH: u32 = 1_000;
    let (listener, mut tasks) = (TcpListener::bind("127.0.0.1:0").await?, JoinSet::new());
    for _ in 0..TASKS {
        let client = TcpStream::connect(listener.local_addr()?).await?;
        for (mut stream, speaks_first) in [(client, true), (listener.accept().await?.0, false)] {
            tasks.spawn(async move {
                let mut message = [0; 64];
                for turn in 0..2 * EACH {
                    match (turn % 2 == 0) == speaks_first {
                        true => stream.write_all(&message).await?,
                        false => drop(stream.read_exact(&mut message).await?),
                    }
                }
                io::Result::Ok(())
            });
        }
    }
    (tasks.join_all().await.into_iter()).collect::<io::Result<()>>()?;
    Ok(f64::from(TASKS * EACH))
}
