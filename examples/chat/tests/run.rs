//! Runs the chat server.

#![cfg(unix)]

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use wakeline_testkit::{eventually, example};

/// Only a hang makes a read or write wait this long.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));

struct Server {
    process: Child,
    output: BufReader<ChildStdout>,
    address: String,
}

impl Server {
    fn start(options: &[&str]) -> Server {
        let mut command = example("chat");
        command.args(["--listen", "127.0.0.1:0"]).args(options);
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let address = line(&mut output).unwrap().replace("listening on ", "");
        Server {
            process,
            output,
            address,
        }
    }

    fn join(&self) -> Client {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(PATIENCE).unwrap();
        stream.set_write_timeout(PATIENCE).unwrap();
        stream.set_nodelay(true).unwrap();
        let mut stream = BufReader::new(stream);
        let welcome = line(&mut stream).unwrap();
        let name = welcome.strip_prefix("* welcome, ").unwrap().to_owned();
        Client { stream, name }
    }

    fn interrupt(&self) {
        kill_process(Pid::from_child(&self.process), Signal::INT).unwrap();
    }

    fn assert_clean_exit(&mut self) {
        eventually("the exit", || self.process.try_wait().unwrap().is_some());
        assert!(self.process.wait().unwrap().success());
        assert_eq!(line(&mut self.output).unwrap(), "closed");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

struct Client {
    stream: BufReader<TcpStream>,
    name: String,
}

impl Client {
    fn send(&self, bytes: impl AsRef<[u8]>) {
        self.stream.get_ref().write_all(bytes.as_ref()).unwrap();
    }

    /// Sends a line, and returns it as the room should hear it.
    fn say(&self, text: &str) -> String {
        self.send(format!("{text}\n"));
        format!("{}: {text}", self.name)
    }

    fn hear(&mut self) -> String {
        line(&mut self.stream).expect("the connection is open")
    }

    fn assert_dismissed(mut self, notice: &str) {
        assert_eq!(self.hear(), notice);
        assert_eq!(line(&mut self.stream), None);
    }
}

fn line(reader: impl BufRead) -> Option<String> {
    reader.lines().next().map(Result::unwrap)
}

#[test]
fn a_line_reaches_everybody_as_plain_text() {
    let server = Server::start(&[]);
    let mut clients = [server.join(), server.join(), server.join()];
    clients[1].send(b"hello\x1b[2J\xff\r\n");
    for client in &mut clients {
        assert_eq!(client.hear(), "guest2: hello [2J\u{fffd}");
    }
}

#[test]
fn a_line_over_the_limit_ends_only_its_sender() {
    let server = Server::start(&["--max-line", "8"]);
    let (mut polite, mut rude) = (server.join(), server.join());
    let longest = rude.say("12345678");
    assert_eq!(rude.hear(), longest);
    rude.send("x".repeat(50_000));
    rude.assert_dismissed("* disconnected: line too long");

    let after = polite.say("peace");
    assert_eq!([polite.hear(), polite.hear()], [longest, after]);
}

#[test]
fn an_idle_client_is_disconnected() {
    let server = Server::start(&["--idle-timeout", "1"]);
    server
        .join()
        .assert_dismissed("* disconnected: idle for too long");
}

#[test]
fn ctrl_c_delivers_what_was_said_and_then_a_farewell() {
    let mut server = Server::start(&[]);
    let (mut speaker, mut listener) = (server.join(), server.join());
    let last_words = speaker.say("last words");
    assert_eq!(speaker.hear(), last_words);
    server.interrupt();
    assert_eq!(listener.hear(), last_words);
    listener.assert_dismissed("* the server is closing");
    speaker.assert_dismissed("* the server is closing");
    server.assert_clean_exit();
}

#[cfg(target_os = "linux")]
mod load {
    use std::time::Instant;

    use rustix::process::{Resource, getrlimit, setrlimit};

    use super::*;

    const CLIENTS: usize = 9_000;
    const MESSAGES: usize = 100;
    /// Lines of 1,000 bytes in each half of the flood. The first half fills the stalled client's
    /// socket and the room's history, and the second would then show any growth.
    const FLOOD: usize = 64_000;

    fn resident_kib(server: &Server) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.id()));
        let status = status.unwrap();
        let (_, rest) = status.split_once("VmRSS:").unwrap();
        rest.split_whitespace().next().unwrap().parse().unwrap()
    }

    fn assert_all_hear(clients: &mut [Client], said: &[String]) {
        for client in clients {
            said.iter()
                .for_each(|line| assert_eq!(&client.hear(), line));
        }
    }

    fn flood(clients: &mut [Client], numbers: std::ops::Range<usize>) {
        for first in numbers.step_by(50) {
            let burst =
                (first..first + 50).map(|number| clients[0].say(&format!("{number:01000}")));
            let said: Vec<_> = burst.collect();
            assert_all_hear(clients, &said);
        }
    }

    /// Reads the unbroken start of the flood, up to the notice. Returns how many lines that was.
    fn wake_up(mut stalled: Client, speaker: &str) -> usize {
        for number in 0.. {
            let heard = stalled.hear();
            if heard != format!("{speaker}: {number:01000}") {
                assert_eq!(heard, "* disconnected: too far behind");
                return number;
            }
        }
        unreachable!("the flood has an end")
    }

    #[test]
    #[ignore = "needs over 9,000 descriptors"]
    fn load_9000_clients_hear_everything_while_one_stops_reading() {
        let mut limit = getrlimit(Resource::Nofile);
        limit.current = Some(CLIENTS as u64 + 100);
        setrlimit(Resource::Nofile, limit).expect("the hard limit allows 9,100 descriptors");
        let mut server = Server::start(&[]);
        let stalled = server.join();

        let mut clients: Vec<_> = (0..3).map(|_| server.join()).collect();
        flood(&mut clients, 0..FLOOD);
        let filled = resident_kib(&server);
        flood(&mut clients, FLOOD..2 * FLOOD);
        let flooded = resident_kib(&server);
        println!(
            "one stalled client: {filled} KiB after 64 MB of chat, {flooded} KiB after 128 MB"
        );
        assert!(flooded < filled + 1024, "memory grows with the backlog");

        clients.resize_with(CLIENTS, || server.join());
        let start = Instant::now();
        for turn in 0..MESSAGES {
            let said = clients[turn * CLIENTS / MESSAGES].say(&format!("message {turn}"));
            assert_all_hear(&mut clients, &[said]);
        }
        let (elapsed, resident) = (start.elapsed(), resident_kib(&server));
        println!("{MESSAGES} messages to {CLIENTS} clients in {elapsed:.1?}; {resident} KiB");

        let heard = wake_up(stalled, &clients[0].name);
        println!("the stalled client got {heard} of {} lines", 2 * FLOOD);
        assert!(
            heard < FLOOD,
            "it had not stalled when memory was first measured"
        );

        server.interrupt();
        for client in clients {
            client.assert_dismissed("* the server is closing");
        }
        server.assert_clean_exit();
    }
}
