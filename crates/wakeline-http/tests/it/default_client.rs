//! The client that `get` shares.

use futures::executor::block_on;
use wakeline_runtime::Builder;
use wakeline_testkit::in_own_process;

use crate::server::{OK, Server};
use crate::set_proxy_variables;

async fn text(server: &Server) -> wakeline_http::Result<String> {
    wakeline_http::get(server.url("/")).await?.text().await
}

/// Fetches on a runtime that is then dropped.
fn fetch(server: &Server) -> wakeline_http::Result<String> {
    let runtime = Builder::new_current_thread().build().unwrap();
    runtime.block_on(text(server))
}

#[test]
fn it_outlives_its_first_runtime() {
    in_own_process(|| {
        set_proxy_variables(&[]);
        let server = Server::always(OK);
        for _ in 0..2 {
            assert_eq!(fetch(&server).unwrap(), "ok");
            assert_eq!(block_on(text(&server)).unwrap(), "ok");
        }
        assert_eq!(server.connections(), 1);
    });
}

#[cfg(unix)]
#[test]
#[allow(unsafe_code)]
fn the_child_of_a_fork_neither_uses_nor_closes_its_parents_connection() {
    in_own_process(|| {
        set_proxy_variables(&[]);
        let server = Server::always(OK);
        fetch(&server).unwrap();
        let mut status = -1;
        // SAFETY: the other threads wait in system calls and hold no lock, and the child leaves
        // through `_exit`.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(i32::from(
                    fetch(&server).and(block_on(text(&server))).is_err(),
                )),
                child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
            }
        }
        assert_eq!((status, server.connections()), (0, 2));
        fetch(&server).unwrap();
        assert_eq!((server.connections(), server.requests().len()), (2, 4));
    });
}
