//! Measures what a dump of 10,000 tasks costs an axum service on Linux: the delay to its other
//! requests, and its memory.
//!
//! ```sh
//! ulimit -n 11000
//! cargo run --release --no-default-features --example dump_cost
//! ```
//!
//! The service is a child process, in which each task is a connection whose handler sleeps.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use axum::Router;
use axum::routing::get;
use rustix::process::{Pid, Signal, kill_process};

const TASKS: usize = 10_000;
const DUMPS: usize = 5;
/// Between one quick request's answer and the next request.
const PAUSE: Duration = Duration::from_micros(500);

#[tokio::main(worker_threads = 2)]
async fn serve() -> io::Result<()> {
    async fn wait() {
        tokio::time::sleep(Duration::from_secs(3600)).await;
    }
    let app = Router::new()
        .route("/quick", get(async || ()))
        .route("/wait", get(wait))
        .with_state(());
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(4096)?;
    println!("{}", listener.local_addr()?);
    axum::serve(listener, app).await
}

struct Service(Child);

impl Service {
    /// A field of its status, such as `VmRSS:`, in megabytes.
    fn memory(&self, field: &str) -> io::Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let value = status.lines().find_map(|line| line.strip_prefix(field));
        let kilobytes = value.and_then(|it| it.split_whitespace().next()?.parse::<f64>().ok());
        Ok(kilobytes.ok_or(io::ErrorKind::InvalidData)? / 1e3)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn send(mut stream: &TcpStream, path: &str) -> io::Result<()> {
    stream.write_all(format!("GET /{path} HTTP/1.1\r\nHost: test\r\n\r\n").as_bytes())
}

/// Makes quick requests until `is_over`, and describes their latencies.
fn probe(mut stream: &TcpStream, is_over: impl Fn() -> bool) -> io::Result<String> {
    let mut times = Vec::new();
    while times.is_empty() || !is_over() {
        let start = Instant::now();
        send(stream, "quick")?;
        if stream.read(&mut [0; 1024])? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        times.push(start.elapsed());
        thread::sleep(PAUSE);
    }
    times.sort_unstable();
    let [median, p99, worst] = [50, 99, 100].map(|it| times[(times.len() - 1) * it / 100]);
    Ok(format!(
        "median {median:.1?}, p99 {p99:.1?}, worst {worst:.1?}"
    ))
}

fn main() -> io::Result<()> {
    if env::args().any(|argument| argument == "--serve") {
        return serve();
    }
    let mut command = Command::new(env::current_exe()?);
    command.arg("--serve").env("WAKELINE_DUMP_SIGNAL", "USR1");
    let mut service = Service(
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?,
    );
    let mut address = String::new();
    BufReader::new(service.0.stdout.take().unwrap()).read_line(&mut address)?;
    let stderr = BufReader::new(service.0.stderr.take().unwrap());
    let (sender, dumps) = mpsc::channel();
    thread::spawn(move || {
        let lines = stderr.lines().map_while(Result::ok);
        let mut headlines = lines.filter(|line| line.contains("live tasks"));
        headlines.try_for_each(|line| sender.send(line))
    });

    let mut waiting = Vec::new();
    for index in 0..TASKS {
        waiting.push(TcpStream::connect(address.trim())?);
        send(&waiting[index], "wait")?;
    }
    let quick = TcpStream::connect(address.trim())?;
    thread::sleep(Duration::from_secs(1));
    let before = service.memory("VmRSS:")?;
    println!("{before:.0} MB before the first dump");
    for number in 1..=DUMPS {
        let start = Instant::now();
        kill_process(Pid::from_child(&service.0), Signal::USR1)?;
        let during = probe(&quick, || dumps.try_recv().is_ok())?;
        let length = start.elapsed();
        let without = probe(&quick, || start.elapsed() >= 2 * length)?;
        let peak = service.memory("VmHWM:")? - before;
        let kept = service.memory("VmRSS:")? - before;
        println!("dump {number}: {length:.0?}, {peak:+.0} MB at the peak, {kept:+.0} MB after");
        println!("  requests meanwhile: {during}\n  for as long again:  {without}");
    }
    Ok(())
}
