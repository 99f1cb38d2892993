//! The programs that the console looks into, and its commands for scripts.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Lines, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use wakeline_testkit::example;

pub(crate) const CONSOLE: &str = env!("CARGO_BIN_EXE_wakeline-console");

pub(crate) struct Program {
    pub(crate) child: Child,
    pub(crate) socket: PathBuf,
    pub(crate) folder: TempDir,
    output: Lines<BufReader<ChildStdout>>,
}

impl Program {
    fn spawn(mut command: Command, socket: Option<&Path>) -> Self {
        let folder = TempDir::new().unwrap();
        let socket = socket.map_or(folder.path().join("socket"), Path::to_owned);
        // As in a release build.
        command.env("WAKELINE_WARN", "0");
        command.env("WAKELINE_CONSOLE", &socket);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(File::create(folder.path().join("stderr")).unwrap());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap()).lines();
        Self {
            child,
            socket,
            folder,
            output,
        }
    }

    /// The example `scripted`, once it has obeyed `commands`.
    pub(crate) fn scripted(commands: &[&str]) -> Self {
        let mut program = Self::spawn(example("scripted"), None);
        assert_eq!(program.next_line(), "ok");
        commands.iter().for_each(|command| program.tell(command));
        program
    }

    pub(crate) fn scripted_at(socket: &Path) -> Self {
        let mut program = Self::spawn(example("scripted"), Some(socket));
        assert_eq!(program.next_line(), "ok");
        program
    }

    /// The example `bank`, with the two requests that deadlock it, and the line that they end on.
    pub(crate) fn deadlocked_bank() -> (Self, [TcpStream; 2], String) {
        let mut command = bank();
        command.arg("127.0.0.1:0");
        let mut bank = Self::spawn(command, None);
        let address = bank.next_line().replace("listening on ", "");
        let mut requests = [(); 2].map(|()| TcpStream::connect(&address).unwrap());
        for (stream, accounts) in requests.iter_mut().zip(["0/1", "1/0"]) {
            let head = format!("POST /transfer/{accounts} HTTP/1.1\r\nHost: bank\r\n\r\n");
            stream.write_all(head.as_bytes()).unwrap();
        }
        let mut source = include_str!("../../../wakeline-tokio/libraries/examples/bank.rs").lines();
        let line = source.position(|it| it.contains("payee.lock()")).unwrap();
        (bank, requests, format!("bank.rs:{}", line + 1))
    }

    fn next_line(&mut self) -> String {
        let line = self.output.next();
        line.unwrap_or_else(|| panic!("{}", self.stderr())).unwrap()
    }

    pub(crate) fn tell(&mut self, command: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{command}").unwrap();
        assert_eq!(self.next_line(), "ok");
    }

    pub(crate) fn stderr(&self) -> String {
        fs::read_to_string(self.folder.path().join("stderr")).unwrap()
    }

    /// The output of a command that has to succeed.
    #[track_caller]
    pub(crate) fn ask(&self, arguments: &[&str]) -> String {
        console(&self.socket, arguments).unwrap()
    }

    pub(crate) fn dump(&self) -> Value {
        serde_json::from_str(&self.ask(&["dump", "--json"])).unwrap()
    }

    /// The histograms are there only while they are.
    pub(crate) fn polls_are_timed(&self) -> bool {
        self.ask(&["metrics"]).contains("poll_duration")
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The example needs the patch of tokio, so it is built in the workspace that has that.
fn bank() -> Command {
    let target = Path::new(CONSOLE)
        .ancestors()
        .nth(2)
        .unwrap()
        .join("drop-in");
    let mut build = Command::new(env!("CARGO"));
    build.current_dir(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../wakeline-tokio/libraries"
    ));
    build.args([
        "build",
        "--quiet",
        "--no-default-features",
        "--example=bank",
        "--target-dir",
    ]);
    build.arg(&target);
    // For the names of functions in its traces.
    build.arg("--config=profile.dev.package.libraries.debug='limited'");
    assert!(build.status().unwrap().success());
    Command::new(target.join("debug/examples/bank"))
}

/// The console's stdout if it succeeds, and else its stderr.
pub(crate) fn console(socket: &Path, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new(CONSOLE);
    let output = command.arg(socket).args(arguments).output().unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}
