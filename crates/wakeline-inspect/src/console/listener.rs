//! Making the socket, and accepting clients.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use socket2::{Domain, SockAddr, Socket, Type};
use wakeline_core::ThreadStarter;

use super::connection::Connection;

const MAX_CLIENTS: usize = 8;
const BACKLOG: i32 = 16;
/// The pause after a failed accept, as when the process is out of descriptors.
const RETRY: Duration = Duration::from_millis(100);

/// Serves the registered runtimes at `path`, for the rest of the process's life.
pub fn listen(path: &Path) -> io::Result<()> {
    let address = SockAddr::unix(path)?;
    let socket = match bind(path, &address) {
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            remove_stale(path, &address)?;
            bind(path, &address)
        }
        bound => bound,
    }?;
    socket.listen(BACKLOG)?;
    let listener = UnixListener::from(OwnedFd::from(socket));
    let starter = wakeline_util::threads::helper("wakeline-console");
    starter.clone().start(move || accept(&listener, &starter))?;
    Ok(())
}

fn bind(path: &Path, address: &SockAddr) -> io::Result<Socket> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    let private = Permissions::from_mode(0o600);
    if cfg!(target_os = "linux") {
        // Linux creates the file with the mode of the socket's own inode.
        let descriptor = OwnedFd::from(socket.try_clone()?);
        fs::File::from(descriptor).set_permissions(private)?;
        socket.bind(address)?;
    } else {
        // Until `listen`, every client is refused.
        socket.bind(address)?;
        fs::set_permissions(path, private)?;
    }
    Ok(socket)
}

fn remove_stale(path: &Path, address: &SockAddr) -> io::Result<()> {
    let taken = |why| Err(io::Error::new(ErrorKind::AddrInUse, why));
    if !fs::symlink_metadata(path)?.file_type().is_socket() {
        return taken("something that is not a socket is there");
    }
    let probe = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    // A listener whose backlog is full would make a blocking connect wait.
    probe.set_nonblocking(true)?;
    match probe.connect(address) {
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path),
        Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
        _ => taken("another process is listening there"),
    }
}

fn accept(listener: &UnixListener, starter: &ThreadStarter) {
    // Each client's thread has a clone.
    let counted = Arc::new(());
    loop {
        let Ok(connection) = listener.accept().and_then(|it| Connection::new(it.0)) else {
            thread::sleep(RETRY);
            continue;
        };
        // An error here, or on a client's thread, only ends that connection.
        if Arc::strong_count(&counted) > MAX_CLIENTS {
            let _ = connection.refuse(format!("{MAX_CLIENTS} clients are connected already"));
        } else {
            let counted = counted.clone();
            let _ = starter.start(move || drop((connection.serve(), counted)));
        }
    }
}
