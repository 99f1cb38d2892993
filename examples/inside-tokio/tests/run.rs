//! Runs the example, which serves itself on loopback.

use wakeline_testkit::{example, watchdog};

#[test]
fn requests_and_timers_work_under_tokio() {
    let output = watchdog(|| example("inside-tokio").output().unwrap());
    assert!(output.status.success(), "{output:?}");
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "1: hello from tokio\n2: hello from tokio\n3: hello from tokio\n/never: timed out\n"
    );
}
