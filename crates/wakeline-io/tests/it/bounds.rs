//! Every type, and the futures that tasks hold, can cross threads.

use static_assertions::assert_impl_all;
use wakeline_io::io::{self, AsyncRead, AsyncWrite};
use wakeline_io::net::{self, tcp};

assert_impl_all!(net::TcpStream: Send, Sync, Unpin, AsyncRead, AsyncWrite);
assert_impl_all!(&net::TcpStream: AsyncRead, AsyncWrite);
assert_impl_all!(net::TcpListener: Send, Sync, Unpin, futures::Stream);
assert_impl_all!(net::UdpSocket: Send, Sync, Unpin);
assert_impl_all!(tcp::OwnedReadHalf: Send, Sync, Unpin, AsyncRead);
assert_impl_all!(tcp::OwnedWriteHalf: Send, Sync, Unpin, AsyncWrite);
assert_impl_all!(io::Stdin: Send, Sync, Unpin);
assert_impl_all!(io::Stdout: Send, Sync, Unpin);
#[cfg(feature = "fs")]
assert_impl_all!(wakeline_io::fs::File: Send, Sync, Unpin);
#[cfg(feature = "fs")]
assert_impl_all!(wakeline_io::fs::ReadDir: Send, Sync, Unpin);
#[cfg(feature = "process")]
assert_impl_all!(wakeline_io::process::Child: Send, Sync, Unpin);
#[cfg(unix)]
static_assertions::assert_not_impl_any!(io::unix::AsyncFd<std::rc::Rc<std::fs::File>>: Send, Sync);

const _: fn(&net::TcpListener, &net::UdpSocket) = |listener, socket| {
    fn spawnable(_: impl Future + Send) {}
    spawnable(net::TcpStream::connect("localhost:1"));
    spawnable(net::lookup_host(("localhost", 1)));
    spawnable(net::TcpListener::bind("localhost:1"));
    spawnable(listener.accept());
    spawnable(socket.send_to(&[], "localhost:1"));
    spawnable(socket.ready(io::Interest::READABLE));
};

#[cfg(feature = "process")]
const _: fn(wakeline_io::process::Child) = |child| {
    fn shareable(_: impl Future + Send + Sync) {}
    shareable(child.wait_with_output());
};
