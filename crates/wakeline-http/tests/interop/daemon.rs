//! A server process that lives as long as a test.

use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{env, fs};

use socket2::{Domain, Socket, Type};
use tempfile::TempDir;

pub(crate) struct Daemon {
    pub(crate) address: SocketAddr,
    child: Child,
    _folder: TempDir,
}

impl Daemon {
    /// Runs `program` in a new folder, once `prepare` has filled it and set the arguments.
    pub(crate) fn start(program: &str, prepare: impl FnOnce(&mut Command, &Path, u16)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (_reserved, address) = reserve_port();
        let log = folder.path().join("output.log");
        let output = fs::File::create(&log).unwrap();
        let mut command = Command::new(find(program));
        command
            .current_dir(&folder)
            .stdout(output.try_clone().unwrap())
            .stderr(output);
        prepare(&mut command, folder.path(), address.port());
        let mut daemon = Self {
            address,
            child: command.spawn().unwrap(),
            _folder: folder,
        };
        wakeline_testkit::eventually("the server listens", || {
            let exit = daemon.child.try_wait().unwrap();
            assert!(
                exit.is_none(),
                "{program}: {}",
                fs::read_to_string(&log).unwrap()
            );
            TcpStream::connect(address).is_ok()
        });
        daemon
    }

    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        let _ = Command::new("sh").args(["-c", &kill]).status();
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Not SIGKILL, which would leave gunicorn's worker behind.
        if let Ok(None) = self.child.try_wait() {
            self.signal("TERM");
            let _ = self.child.wait();
        }
    }
}

/// Keeps a port from other tests, while a server that sets `SO_REUSEADDR` can still listen on it.
fn reserve_port() -> (Option<Socket>, SocketAddr) {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.set_reuse_address(true).unwrap();
    socket
        .bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())
        .unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap();
    // Only Linux lets the two share it.
    (cfg!(target_os = "linux").then_some(socket), address)
}

fn find(program: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    let found = folders
        .map(|folder| folder.join(program))
        .find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("{program} is neither on PATH nor in /usr/sbin"))
}
