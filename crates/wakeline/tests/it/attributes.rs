use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use wakeline::runtime::{Handle, RuntimeFlavor};
use wakeline::time::{Instant, sleep};

use crate::HOUR;

#[wakeline::main]
async fn default_main(argument: u32) -> (RuntimeFlavor, u32) {
    (Handle::current().runtime_flavor(), argument)
}

#[test]
fn main_is_multi_thread_by_default() {
    assert_eq!(default_main(7), (RuntimeFlavor::MultiThread, 7));
}

#[wakeline::test]
async fn a_test_is_current_thread_by_default() -> Result<(), wakeline::task::JoinError> {
    assert_eq!(
        *wakeline::task::spawn_local(async { std::rc::Rc::new(7) }).await?,
        7
    );
    Ok(())
}

#[wakeline::test(flavor = "multi_thread", worker_threads = 3)]
async fn worker_threads_is_passed_on() {
    assert_eq!(Handle::current().metrics().num_workers(), 3);
}

#[wakeline::test(start_paused = true)]
async fn start_paused_is_passed_on() {
    let start = Instant::now();
    sleep(HOUR).await;
    assert_eq!(start.elapsed(), HOUR);
}

#[wakeline::test(seeds = 1000)]
#[should_panic = "the second task ran first"]
async fn seeds_find_an_order_that_first_come_first_served_never_takes() {
    static LAST: AtomicU32 = AtomicU32::new(0);
    let tasks = [1, 2].map(|number| wakeline::spawn(async move { LAST.store(number, SeqCst) }));
    wakeline::future::join_all(tasks).await;
    assert!(LAST.load(SeqCst) == 2, "the second task ran first");
}
