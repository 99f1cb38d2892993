//! A PostgreSQL server that lives as long as a test.

use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::{env, fs};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

pub(crate) const PASSWORD: &str = "only-for-this-test";

pub(crate) struct Postgres {
    pub(crate) address: SocketAddr,
    child: Child,
    folder: TempDir,
}

impl Postgres {
    pub(crate) fn start() -> Self {
        let (programs, folder) = (programs(), tempfile::tempdir().unwrap());
        // PostgreSQL refuses to run as root.
        let user = geteuid().is_root().then(nobody);
        let command = |program: &str| {
            let mut command = Command::new(programs.join(program));
            command.current_dir(&folder).env_clear();
            if let Some((uid, gid)) = user {
                command.uid(uid).gid(gid);
            }
            command
        };
        chown(&folder, user.map(|ids| ids.0), user.map(|ids| ids.1)).unwrap();
        let password = folder.path().join("password");
        fs::write(&password, PASSWORD).unwrap();
        chown(password, user.map(|ids| ids.0), None).unwrap();
        let options = "-D data -U postgres -A scram-sha-256 --pwfile password --no-sync";
        let made = command("initdb").args(options.split(' ')).output().unwrap();
        assert!(made.status.success(), "initdb: {made:?}");

        let free = TcpListener::bind("127.0.0.1:0").and_then(|socket| socket.local_addr());
        let address = free.unwrap();
        let child = command("postgres")
            .args(["-D", "data", "-F", "-k", "", "-h", "127.0.0.1", "-p"])
            .arg(address.port().to_string())
            .stderr(fs::File::create(folder.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        let mut server = Self {
            address,
            child,
            folder,
        };
        wakeline_testkit::eventually("PostgreSQL is ready", || server.is_ready());
        server
    }

    fn is_ready(&mut self) -> bool {
        let exit = self.child.try_wait().unwrap();
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
        assert!(exit.is_none(), "postgres: {log}");
        log.contains("ready to accept connections")
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // A fast shutdown, which takes the server's other processes with it.
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process(Pid::from_child(&self.child), Signal::INT);
            let _ = self.child.wait();
        }
    }
}

/// The folder of `initdb` and `postgres`: on `PATH`, or where Debian puts them.
fn programs() -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
    let debian = versions.flatten().map(|version| version.path().join("bin"));
    env::split_paths(&path)
        .chain(debian)
        .find(|it| it.join("initdb").is_file() && it.join("postgres").is_file())
        .expect("PostgreSQL is neither on PATH nor in /usr/lib/postgresql")
}

/// The user and group ids of `nobody`.
fn nobody() -> (u32, u32) {
    let id = |flag| {
        let output = Command::new("id").args([flag, "nobody"]).output().unwrap();
        let id = String::from_utf8_lossy(&output.stdout).trim().parse();
        id.expect("there is a user called nobody")
    };
    (id("-u"), id("-g"))
}
