//! `select!`, `join!`, `try_join!` and `pin!`, under their names here.

use std::future::{pending, ready};

use futures::executor::block_on;

#[test]
fn a_pinned_future_outlasts_the_selects_that_it_loses() {
    block_on(async {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let mut sender = Some(sender);
        let answer = async { receiver.await.unwrap() };
        tokio::pin!(answer);
        tokio::pin! {
            let never = pending::<u8>();
        }
        let got = loop {
            tokio::select! {
                biased;
                n = &mut answer => break n,
                n = &mut never => break n,
                () = ready(()), if sender.is_some() => sender.take().unwrap().send(7).unwrap(),
            }
        };
        assert_eq!(got, 7);
    });
}

#[test]
fn joins_give_every_output_or_the_first_error() {
    block_on(async {
        assert_eq!(tokio::join!(ready(1), ready("two")), (1, "two"));
        let failed = tokio::try_join!(pending::<Result<u8, _>>(), ready(Err::<u8, _>("no")));
        assert_eq!(failed, Err("no"));
    });
}
