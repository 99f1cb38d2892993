//! `select!`.

use std::pin::pin;

use futures::channel::{mpsc, oneshot};
use wakeline_combinators::{FutureExt, StreamExt, join, pending, ready, select};
use wakeline_testkit::{DropCount, on_foreign_executors};

use crate::support::{Builder, Log, run, yields};

on_foreign_executors! {
    async fn a_loop_drains_two_channels_and_ends_in_else() {
        let ((left, mut lefts), (right, mut rights)) = (mpsc::unbounded(), mpsc::unbounded());
        let produce = async move {
            for n in 1..=100 {
                [&left, &right][n % 2].unbounded_send(n).unwrap();
                yields(n % 3).await;
            }
        };
        let consume = async {
            let mut sum = 0;
            loop {
                select! {
                    Some(n) = lefts.next() => sum += n,
                    Some(n) = rights.next() => sum += n,
                    else => break sum,
                }
            }
        };
        assert_eq!(join!(consume, produce).0, 5_050);
    }

    async fn ready_branches_all_get_to_win_unless_biased() {
        let mut wins = [0; 3];
        for _ in 0..3_000 {
            wins[select! { n = ready(0) => n, n = ready(1) => n, n = ready(2) => n }] += 1;
            assert_eq!(select! { biased; n = ready(0) => n, n = ready(1) => n }, 0);
        }
        // Nineteen standard deviations below the mean.
        assert!(wins.iter().all(|&wins| wins > 500), "{wins:?}");
    }
}

#[test]
fn every_spelling_is_accepted() {
    run(async || {
        let never = pending::<u8>;
        assert_eq!(select! { n = Builder(1) => n }, 1);
        assert_eq!(select! { n = ready(1), if true => n, }, 1);
        assert_eq!(select! { n = never() => { n } n = ready(1) => { n }, }, 1);
        assert_eq!(
            select! { n = never(), if true => { n } n = ready(1) => { n } },
            1
        );
        assert_eq!(select! { 0 = ready(1) => { 0 } else => 1, }, 1);
        assert_eq!(select! { else => 1 } + select! { biased; else => 1, }, 2);
        assert_eq!(
            select! { n = &mut ready(1) => select! { m = ready(n) => m } },
            1
        );
    });
}

#[test]
fn patterns_may_move_borrow_and_mutate() {
    run(async || {
        let text = || ready(Some(String::from("a")));
        assert_eq!(select! { Some(mut s) = text() => { s.push('b'); s } }, "ab");
        assert_eq!(select! { Some(ref mut s) = text() => s.pop() }, Some('a'));
        assert_eq!(select! { Some(ref s) = text() => s.len() }, 1);
        assert_eq!(select! { Ok(n) | Err(n) = ready(Err::<u8, u8>(2)) => n }, 2);
        assert_eq!(select! { &[n @ 1..=5] = ready(&[3]) => n }, 3);
        assert_eq!(
            select! { [first, ..] = ready(&[4, 5][..]) => *first, else => 0 },
            4
        );
    });
}

#[test]
fn an_output_that_does_not_match_is_dropped_and_disables_its_branch() {
    run(async || {
        let drops = DropCount::default();
        let dropped = select! {
            None = ready(Some(drops.guard())) => unreachable!(),
            n = yields(3).map(|()| drops.drops()) => n,
        };
        assert_eq!(dropped, 1);
    });
}

#[test]
fn conditions_come_first_and_a_disabled_future_is_made_but_not_polled() {
    let log = Log::default();
    let note = |event| {
        log.add(event);
        false
    };
    let task = async {
        select! {
            () = { note("made"); log.on_poll("polled") }, if note("first") || note("or") => {}
            () = log.on_poll("polled"), if note("second") => {}
            else => log.add("else"),
        }
    };
    task.now_or_never().unwrap();
    assert_eq!(log.take(), ["first", "or", "second", "made", "else"]);
}

#[test]
fn futures_are_dropped_in_order_before_the_handler_which_may_use_their_borrows() {
    let (log, mut value) = (Log::default(), 0);
    let task = async {
        select! {
            () = log.on_drop("a") => {}
            () = log.on_drop("b") => {}
            () = async { value += 1 } => {
                log.add("handler");
                value += ready(Some(1)).await?;
            }
        }
        Some(value)
    };
    assert_eq!(task.now_or_never(), Some(Some(2)));
    assert_eq!(log.take(), ["a", "b", "handler"]);
}

#[test]
fn a_future_pinned_outside_the_loop_keeps_its_progress() {
    run(async || {
        let (mut slow, mut rounds) = (pin!(yields(5)), 0);
        loop {
            select! {
                biased;
                () = &mut slow => break,
                () = ready(()) => rounds += 1,
            }
        }
        assert_eq!(rounds, 5);
    });
}

#[test]
fn a_loser_is_not_polled_after_the_winner() {
    let (sender, mut receiver) = oneshot::channel();
    sender.send("kept").unwrap();
    let task = async {
        select! { biased; () = ready(()) => {} _ = &mut receiver => unreachable!() }
        receiver.await
    };
    assert_eq!(task.now_or_never(), Some(Ok("kept")));
}

#[test]
fn a_branch_that_is_configured_out_need_not_compile() {
    run(async || {
        let some_left = select! {
            #[cfg(not(test))]
            Missing(n) = missing(), if missing => missing,
            #[cfg(test)]
            n = ready(1) => { n }
        };
        let none_left = select! {
            #[cfg(not(test))]
            n = missing() => { n }
            else => 2,
        };
        assert_eq!((some_left, none_left), (1, 2));
    });
}

#[test]
fn the_callers_names_are_not_captured() {
    run(async || {
        let (branch, enabled, winner, cx, index, output) = (1, true, 2, 3, 4, 5);
        let sum = select! { matches = ready(branch), if enabled => matches + winner + cx + index };
        assert_eq!(sum + output, 15);
    });
}

#[test]
fn sixty_four_branches_are_accepted() {
    macro_rules! doubled {
        ([] $($future:expr),*) => { select! { $(n @ Some(63) = $future => n,)* } };
        ([x $($more:tt)*] $($future:expr),*) => { doubled!([$($more)*] $($future,)* $($future),*) };
    }
    run(async || {
        let mut numbers = 0..;
        assert_eq!(doubled!([x x x x x x] ready(numbers.next())), Some(63));
    });
}

#[test]
#[should_panic = "all branches are disabled and there is no else branch"]
fn running_out_of_branches_without_else_panics() {
    run(async || select! { Some(()) = ready(None) => {} });
}

/// Nothing but the fallback for diverging code gives these outputs a type.
#[test]
fn a_branch_that_never_returns_needs_no_annotation() {
    let winner = futures::executor::block_on(async {
        let forever = async {
            loop {
                std::future::pending::<()>().await;
            }
        };
        select! {
            _ = forever => 0,
            _ = async { panic!("the branch is disabled") }, if false => 1,
            _ = std::future::poll_fn(|_| panic!("the branch is disabled")), if false => 2,
            _ = std::future::pending() => 4,
            n = async { 3 } => n,
        }
    });
    assert_eq!(winner, 3);
}
