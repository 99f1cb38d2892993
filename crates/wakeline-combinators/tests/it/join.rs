//! `join!` and `try_join!`.

use futures::channel::oneshot;
use wakeline_combinators::{FutureExt, join, ready, try_join};
use wakeline_testkit::{WakeCount, on_foreign_executors};

use crate::support::{Builder, Log, run, yields};

on_foreign_executors! {
    async fn branches_run_concurrently() {
        let (sender, receiver) = oneshot::channel();
        let send = async { sender.send("hello") };
        assert_eq!(join!(receiver, send, yields(3)), (Ok("hello"), Ok(()), ()));
    }
}

#[test]
fn every_spelling_is_accepted() {
    run(async || {
        let ((), ()) = (join!(), join!(biased;));
        assert_eq!(join!(Builder(1)), (1,));
        assert_eq!(
            join!(biased; ready(1), async { join!(ready(2)) },),
            (1, (2,))
        );
        assert_eq!(try_join!(), Ok::<(), u8>(()));
        let inferred = try_join!(biased; async { Ok(1) }, Builder(Ok::<_, u8>("two")),);
        assert_eq!(inferred, Ok((1, "two")));
    });
}

#[test]
fn sixty_four_branches_are_accepted() {
    macro_rules! doubled {
        ([] $($future:expr),*) => { join!($($future),*) };
        ([x $($more:tt)*] $($future:expr),*) => { doubled!([$($more)*] $($future,)* $($future),*) };
    }
    run(async || {
        let mut numbers = 0..;
        let all = doubled!([x x x x x x] ready(numbers.next()));
        assert_eq!((all.0, all.63), (Some(0), Some(63)));
    });
}

#[test]
fn the_first_branch_rotates_unless_biased() {
    let (log, parent) = (Log::default(), WakeCount::default());
    let mut fair = Box::pin(async { join!(log.on_poll("a"), log.on_poll("b"), log.on_poll("c")) });
    let mut biased = Box::pin(async { join!(biased; log.on_poll("a"), log.on_poll("b")) });
    for order in ["abc", "bca", "cab", "abc"] {
        assert!(parent.poll(&mut fair).is_pending());
        assert_eq!(log.take().concat(), order);
        assert!(parent.poll(&mut biased).is_pending());
        assert_eq!(log.take().concat(), "ab");
    }
}

#[test]
fn an_error_drops_the_other_branches_in_order_before_the_next_statement() {
    let log = Log::default();
    let task = async {
        let slow = |name| log.on_drop::<Result<(), _>>(name);
        let result = try_join!(slow("a"), slow("b"), ready(Err::<(), _>("failed")));
        (result, log.take())
    };
    assert_eq!(task.now_or_never(), Some((Err("failed"), vec!["a", "b"])));
}

#[test]
fn a_branch_is_stored_once() {
    let large = async || {
        let buffer = [0_u8; 1_000];
        yields(1).await;
        buffer[0]
    };
    let joined = async { join!(large(), large()) };
    let selected = async {
        wakeline_combinators::select! { n = large() => n, n = large() => n }
    };
    assert!(size_of_val(&joined) < 2_300, "{}", size_of_val(&joined));
    assert!(size_of_val(&selected) < 2_300, "{}", size_of_val(&selected));
}
