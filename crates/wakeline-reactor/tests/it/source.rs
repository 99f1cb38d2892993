use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use wakeline_core::Park;
use wakeline_core::wait::Wait;
use wakeline_reactor::{Alarm, Direction, Reactor, Source};
use wakeline_testkit::WakeCount;

fn pair() -> (Source<UnixStream>, UnixStream) {
    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.set_nonblocking(true).unwrap();
    (Source::new(ours), theirs)
}

fn read_byte(source: &Source<UnixStream>) -> impl Future<Output = u8> + Unpin {
    let read = |mut socket: &UnixStream| {
        let mut byte = [0];
        socket.read_exact(&mut byte).map(|()| byte[0])
    };
    Box::pin(async move {
        source
            .io(Direction::Read, Wait::SOCKET_READ, read)
            .await
            .unwrap()
    })
}

#[test]
fn a_source_binds_only_when_it_has_to_wait() {
    let (reactor, (source, mut peer), waker) =
        (Reactor::new().unwrap(), pair(), WakeCount::default());
    let _entered = reactor.enter();
    peer.write_all(&[7]).unwrap();
    assert_eq!(
        (waker.poll(&mut read_byte(&source)), reactor.sources()),
        (Poll::Ready(7), 0)
    );
    assert_eq!(
        (waker.poll(&mut read_byte(&source)), reactor.sources()),
        (Poll::Pending, 1)
    );
    assert_eq!(waker.held(), 0, "a cancelled wait leaves no waker");
    drop(source);
    assert_eq!(reactor.sources(), 0);
}

#[test]
fn every_waiter_is_woken() {
    let (reactor, (source, mut peer), waker) =
        (Reactor::new().unwrap(), pair(), WakeCount::default());
    let _entered = reactor.enter();
    let mut reads = [read_byte(&source), read_byte(&source)];
    assert!(reads.iter_mut().all(|read| waker.poll(read).is_pending()));
    peer.write_all(&[1, 2]).unwrap();
    reactor.park(Some(Duration::ZERO));
    assert_eq!(waker.wakes(), 2);
    assert_eq!(
        reads.each_mut().map(|read| waker.poll(read)),
        [1, 2].map(Poll::Ready)
    );
}

#[test]
fn an_event_that_the_first_reactor_never_fetched_reaches_the_second() {
    let [first, second] = [(); 2].map(|()| Reactor::new().unwrap());
    let ((source, mut peer), waker) = (pair(), WakeCount::default());
    let mut read = read_byte(&source);
    let _first = first.enter();
    assert!(waker.poll(&mut read).is_pending());
    peer.write_all(&[7]).unwrap();
    first.close();
    assert_eq!(waker.wakes(), 1);

    let _second = second.enter();
    assert!(waker.poll(&mut read).is_pending());
    second.park(Some(Duration::ZERO));
    assert_eq!(
        (waker.poll(&mut read), first.sources()),
        (Poll::Ready(7), 0)
    );
}

#[test]
fn a_waiter_is_woken_when_its_reactor_closes_while_another_joins() {
    /// A closing reactor wakes its timers before its sources, so this runs between the two.
    struct WaitElsewhere(Arc<Source<UnixStream>>, Reactor);

    impl Wake for WaitElsewhere {
        fn wake(self: Arc<Self>) {
            let (_entered, cx) = (self.1.enter(), &mut Context::from_waker(Waker::noop()));
            assert!(
                self.0
                    .poll_ready(cx, Direction::Write, Wait::SOCKET_WRITE)
                    .is_pending()
            );
        }
    }

    let [first, second] = [(); 2].map(|()| Reactor::new().unwrap());
    let ((source, _peer), reader) = (pair(), WakeCount::default());
    let (source, _entered) = (Arc::new(source), first.enter());
    let mut read = read_byte(&source);
    assert!(reader.poll(&mut read).is_pending());
    let writer = Waker::from(Arc::new(WaitElsewhere(source.clone(), second.clone())));
    let mut alarm = Alarm::after(Duration::MAX);
    assert!(
        Pin::new(&mut alarm)
            .poll(&mut Context::from_waker(&writer))
            .is_pending()
    );

    first.close();
    assert_eq!((second.sources(), reader.wakes()), (1, 1));
}
