//! What the end of a runtime waits for.

use std::pin::pin;

use wakeline::runtime::Builder;
use wakeline_io::fs;
use wakeline_testkit::watchdog;

/// Polls `call` once on a runtime, and drops both.
fn start_and_shut_down(call: impl Future) {
    let runtime = Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { drop(futures::poll!(pin!(call))) });
}

#[test]
fn shutdown_waits_for_every_change_that_has_started() {
    watchdog(|| {
        let dir = tempfile::tempdir().unwrap();
        let at = |name: &str| dir.path().join(name);
        let len = |name| std::fs::metadata(at(name)).map(|about| about.len()).ok();

        start_and_shut_down(fs::write(at("written"), vec![1; 16 << 20]));
        assert_eq!(len("written"), Some(16 << 20));
        start_and_shut_down(fs::copy(at("written"), at("copied")));
        assert_eq!(len("copied"), Some(16 << 20));
        start_and_shut_down(fs::rename(at("copied"), at("renamed")));
        assert_eq!(len("renamed"), Some(16 << 20));
        start_and_shut_down(fs::File::create(at("renamed")));
        assert_eq!(len("renamed"), Some(0));
        start_and_shut_down(fs::remove_file(at("written")));
        assert_eq!(len("written"), None);
        start_and_shut_down(fs::create_dir_all(at("a/b/c/d/e/f")));
        assert!(at("a/b/c/d/e/f").exists());
        start_and_shut_down(fs::remove_dir_all(at("a")));
        assert!(!at("a").exists());

        let file = fs::File::from_std(std::fs::File::create(at("open")).unwrap());
        start_and_shut_down(file.set_len(5));
        assert_eq!(len("open"), Some(5));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn shutdown_waits_for_no_read() {
    watchdog(|| {
        let dir = tempfile::tempdir().unwrap();
        let fifo = dir.path().join("fifo");
        rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, rustix::fs::Mode::RWXU).unwrap();
        start_and_shut_down(fs::read(&fifo));
        start_and_shut_down(fs::File::open(&fifo));
        // This open returns only if a read is still waiting.
        std::fs::File::create(&fifo).unwrap();
    });
}
