//! What may cross threads.

use std::future::Ready;
use std::marker::PhantomPinned;
use std::rc::Rc;

use static_assertions::{assert_impl_all, assert_not_impl_any};
use wakeline_combinators::*;

assert_impl_all!(JoinAll<Ready<u8>>: Send, Sync, Unpin);
assert_impl_all!(JoinAll<Ready<PhantomPinned>>: Unpin);
assert_impl_all!(TryJoinAll<Ready<Result<u8, u8>>>: Send, Sync, Unpin);
assert_impl_all!(Race<PhantomPinned>: Send, Sync, Unpin);
assert_impl_all!(Unordered<PhantomPinned>: Send, Sync, Unpin);
assert_impl_all!(Pending<Rc<u8>>: Send, Sync, Unpin);
assert_impl_all!(Outputs<u8>: Send, Sync, Unpin);
assert_impl_all!(Scope<'static>: Send, Sync, Clone);
assert_impl_all!(ScopedJoinHandle<u8>: Send, Sync, Unpin);
assert_not_impl_any!(JoinAll<Pending<Rc<u8>>>: Send, Sync);
assert_not_impl_any!(Race<Ready<Rc<u8>>>: Send, Sync);
assert_not_impl_any!(Unordered<Ready<Rc<u8>>>: Send, Sync);
assert_not_impl_any!(Unordered<BoxFuture<'static, ()>>: Sync);
assert_not_impl_any!(LocalScope<'static>: Send, Sync);
assert_not_impl_any!(ScopedJoinHandle<Rc<u8>>: Send, Sync);

/// Closures that take references are where the compiler's proof of `Send` tends to give up.
#[test]
fn a_task_that_borrows_through_every_combinator_can_be_sent() {
    async fn length(word: &str) -> usize {
        word.len()
    }
    let task = async {
        let words = vec![String::from("one"), String::from("three")];
        let mut total = 0;
        let lengths = || words.iter().map(|word| length(word));
        total += join_all(lengths()).await.iter().sum::<usize>();
        total += race(lengths()).await;
        bounded(1, words.iter().map(|word| length(word)))
            .consume(async |mut outputs| {
                while let Some(n) = outputs.next().await {
                    total += n + length(&words[0]).await;
                }
            })
            .await;
        let owned = words.clone();
        bounded(1, words.iter().map(|word| length(word)))
            .for_each(async move |n| assert!(n >= length(&owned[0]).await))
            .await;
        scope(async |scope| total += scope.spawn(length(&words[1])).await).await;
        let (first,) = join!(length(&words[0]));
        select! { n = length(&words[1]) => total + first + n }
    };
    let thread = std::thread::spawn(|| futures::executor::block_on(task));
    assert_eq!(thread.join().unwrap(), 8 + 3 + 14 + 5 + 3 + 5);
}
