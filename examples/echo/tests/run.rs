//! Runs the echo server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::{Child, Stdio};
use std::thread;

use wakeline_testkit::{example, watchdog};

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn echoes_a_large_stream_while_another_client_is_silent() {
    let mut command = example("echo");
    command
        .args(["--listen", "127.0.0.1:0"])
        .stdout(Stdio::piped());
    let mut server = Server(command.spawn().unwrap());
    let announcements = BufReader::new(server.0.stdout.take().unwrap());

    watchdog(|| {
        let line = announcements.lines().next().unwrap().unwrap();
        let address = line.strip_prefix("listening on ").unwrap();
        let _silent = TcpStream::connect(address).unwrap();
        let client = TcpStream::connect(address).unwrap();

        let sent: Vec<u8> = (0..1 << 20).flat_map(u32::to_le_bytes).collect();
        let mut received = Vec::new();
        thread::scope(|scope| {
            scope.spawn(|| {
                (&client).write_all(&sent).unwrap();
                client.shutdown(Shutdown::Write).unwrap();
            });
            (&client).read_to_end(&mut received).unwrap();
        });
        assert!(received == sent);
    });
}
