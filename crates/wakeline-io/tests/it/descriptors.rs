//! What happens to the process's descriptors and threads. Each test has a process to itself.

use std::cell::Cell;
use std::io::Write;
use std::pin::pin;

use futures::future::join;
use futures::poll;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use wakeline_io::io::AsyncReadExt;
use wakeline_io::net::TcpStream;
use wakeline_testkit::peers::on_futures;
use wakeline_testkit::{WakeCount, in_own_process};

use crate::support::{cancel, listener, silent, tcp_pair, tcp_with_std_peer};

pub(crate) fn open_descriptors() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}

pub(crate) fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

#[test]
fn cancelled_accepts_and_connects_leak_no_descriptor() {
    in_own_process(|| {
        on_futures(async {
            let ((listener, _), (_port, dead)) = (listener().await, silent());
            cancel(listener.accept()).await;
            let before = open_descriptors();
            for _ in 0..50 {
                cancel(listener.accept()).await;
                cancel(TcpStream::connect(&[dead, dead][..])).await;
            }
            assert_eq!(open_descriptors(), before);
        });
    });
}

#[test]
fn the_losers_of_a_staggered_connect_are_closed() {
    in_own_process(|| {
        on_futures(async {
            let ((listener, live), (_port, dead)) = (listener().await, silent());
            cancel(listener.accept()).await;
            let before = open_descriptors();
            let _winner = TcpStream::connect(&[dead, live][..]).await.unwrap();
            assert_eq!(open_descriptors(), before + 1);
        });
    });
}

#[test]
fn accept_at_the_descriptor_limit_fails_and_lets_others_run() {
    in_own_process(|| {
        on_futures(async {
            let (listener, address) = listener().await;
            cancel(listener.accept()).await;
            let _client = std::net::TcpStream::connect(address).unwrap();
            let maximum = getrlimit(Resource::Nofile).maximum;
            setrlimit(
                Resource::Nofile,
                Rlimit {
                    current: Some(64),
                    maximum,
                },
            )
            .unwrap();
            let hoard: Vec<_> = std::iter::from_fn(|| rustix::io::dup(&listener).ok()).collect();

            let failed = Cell::new(false);
            let stubborn_server = async {
                while let Err(error) = listener.accept().await {
                    assert_eq!(error.raw_os_error(), Some(libc::EMFILE));
                    failed.set(true);
                }
            };
            let neighbour = async {
                while !failed.get() {
                    wakeline_core::yield_now().await;
                }
                drop(hoard);
            };
            join(stubborn_server, neighbour).await;
        });
    });
}

#[test]
fn an_event_for_a_closed_socket_does_not_reach_the_heir_of_its_number() {
    in_own_process(|| {
        on_futures(async {
            for _ in 0..100 {
                let (mut old, mut old_peer) = tcp_with_std_peer().await;
                // A duplicate keeps the old socket alive, and able to cause events.
                let _duplicate = rustix::io::dup(&old).unwrap();
                cancel(old.read(&mut [0])).await;
                old_peer.write_all(b"x").unwrap();
                drop(old);

                let (heir, _quiet_peer) = tcp_pair().await;
                assert!(heir.try_read(&mut [0]).is_err());
                let (task, mut buf) = (WakeCount::default(), [0]);
                let mut peek = pin!(heir.peek(&mut buf));
                assert!(task.poll(&mut peek).is_pending());
                old_peer.write_all(b"y").unwrap();
                crate::short_reads::deliver_earlier_events().await;
                assert_eq!(task.wakes(), 0);
                assert!(poll!(peek).is_pending());
            }
        });
    });
}

#[test]
fn waiting_sockets_take_no_threads() {
    in_own_process(|| {
        on_futures(async {
            let mut pairs = vec![tcp_pair().await];
            cancel(pairs[0].0.read(&mut [0])).await;
            let before = threads();
            for _ in 0..100 {
                let mut pair = tcp_pair().await;
                cancel(pair.0.read(&mut [0])).await;
                pairs.push(pair);
            }
            assert_eq!(threads(), before);
        });
    });
}
