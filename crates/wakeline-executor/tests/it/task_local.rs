use std::sync::mpsc;

use futures::FutureExt;
use wakeline_executor::{Executor, spawn, task_local, yield_now};

task_local! {
    static NUMBER: u32;
    /// Several keys may share one invocation.
    pub(crate) static NAME: &'static str
}

#[test]
fn each_task_sees_its_own_value_across_awaits() {
    Executor::new().0.block_on(async {
        let read_later = || async { (yield_now().await, NUMBER.get()).1 };
        let tasks = [1, 2].map(|number| spawn(NUMBER.scope(number, read_later())));
        for (task, number) in tasks.into_iter().zip([1, 2]) {
            assert_eq!(task.await.unwrap(), number);
        }
        assert!(NUMBER.try_get().is_err());
    });
}

#[test]
fn scopes_nest_and_unwind() {
    NAME.sync_scope("outer", || {
        assert_eq!(
            crate::panic_message(|| NAME.sync_scope("inner", || panic!("{}", NAME.get()))),
            "inner"
        );
        assert_eq!(NAME.get(), "outer");
    });
    assert!(crate::panic_message(|| NAME.get()).contains("only inside its `scope`"));
}

#[test]
fn a_cancelled_future_is_dropped_inside_its_scope() {
    struct Tell(mpsc::Sender<u32>);
    impl Drop for Tell {
        fn drop(&mut self) {
            self.0.send(NUMBER.get()).unwrap();
        }
    }
    let (sender, told) = mpsc::channel();
    let future = async { (Tell(sender), std::future::pending::<()>().await) };
    assert!(NUMBER.scope(7, future).now_or_never().is_none());
    assert_eq!(told.recv().unwrap(), 7);
}
