//! Calls on paths that the kernel's caches can answer.

use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use futures::FutureExt;
use rustix::fs::{Advice, CWD, Mode, OFlags, ResolveFlags, fadvise, fcntl_getfl};
use wakeline::runtime::Builder;
use wakeline_io::fs::{self, File};
use wakeline_testkit::in_own_process;
use wakeline_testkit::peers::on_futures;

use crate::support::noise;

fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

fn text<T>(result: io::Result<T>) -> Result<T, String> {
    result.map_err(|error| error.to_string())
}

async fn assert_same_as_std(path: &Path) {
    let identity = |about: std::fs::Metadata| (about.ino(), about.mode(), about.len());
    assert_eq!(
        text(fs::metadata(path).await.map(identity)),
        text(std::fs::metadata(path).map(identity))
    );
    assert_eq!(
        text(fs::symlink_metadata(path).await.map(identity)),
        text(std::fs::symlink_metadata(path).map(identity))
    );
    assert_eq!(
        text(fs::try_exists(path).await),
        text(std::fs::exists(path))
    );
    assert!(
        text(fs::read(path).await) == text(std::fs::read(path)),
        "{path:?}"
    );
    assert_eq!(
        text(fs::read_to_string(path).await),
        text(std::fs::read_to_string(path))
    );
    assert_eq!(
        text(File::open(path).await.map(fcntl_getfl)),
        text(std::fs::File::open(path).map(fcntl_getfl))
    );
}

#[test]
fn every_answer_is_the_standard_librarys() {
    in_own_process(|| {
        let dir = scratch();
        let at = |name: &str| dir.path().join(name);
        std::fs::write(at("empty"), "").unwrap();
        std::fs::write(at("text"), "é").unwrap();
        std::fs::write(at("binary"), noise(100_000)).unwrap();
        std::fs::write(at("large"), noise(300_000)).unwrap();
        symlink("text", at("link")).unwrap();
        symlink("missing", at("dangling")).unwrap();
        symlink("loop", at("loop")).unwrap();
        let names = "empty text binary large link dangling loop missing . text/ text/x a\0b";
        on_futures(async {
            // The first round fills the caches.
            for name in names.split(' ').chain(names.split(' ')) {
                assert_same_as_std(&at(name)).await;
            }
            assert_same_as_std("".as_ref()).await;
            assert_same_as_std("/proc/version".as_ref()).await;
        });
    });
}

#[test]
fn a_file_that_is_only_partly_cached_is_read_whole() {
    in_own_process(|| {
        let dir = scratch();
        let path = dir.path().join("file");
        std::fs::write(&path, noise(200_000)).unwrap();
        on_futures(fs::metadata(&path)).unwrap();
        let mut std = std::fs::File::open(&path).unwrap();
        std.sync_data().unwrap();
        fadvise(&std, 0, None, Advice::DontNeed).unwrap();
        fadvise(&std, 0, None, Advice::Random).unwrap();
        std.read_exact(&mut [0]).unwrap();
        assert!(on_futures(fs::read(&path)).unwrap() == noise(200_000));
    });
}

#[test]
fn a_cached_file_on_ext4_needs_no_thread_unless_threads_have_a_hook() {
    in_own_process(|| {
        let dir = scratch();
        let path = dir.path().join("file");
        std::fs::write(&path, "text").unwrap();
        let lookup = rustix::fs::openat2(
            CWD,
            &path,
            OFlags::PATH,
            Mode::empty(),
            ResolveFlags::CACHED,
        );
        let is_offered = lookup.is_ok() && rustix::fs::statfs(&path).unwrap().f_type == 0xef53;
        on_futures(fs::metadata(&path)).unwrap();
        let in_place = || {
            let file = File::open(&path).now_or_never()?.unwrap();
            file.metadata().now_or_never()?.unwrap();
            fs::read(&path).now_or_never()?.ok()
        };
        assert!(!is_offered || in_place().unwrap() == b"text");

        // A hook may give the pool's threads other rights than the caller has.
        let (started, has_started) = std::sync::mpsc::channel();
        let mut builder = Builder::new_current_thread();
        builder.on_thread_start(move || _ = started.send(()));
        let runtime = builder.build().unwrap();
        runtime.block_on(fs::metadata(&path)).unwrap();
        has_started.try_recv().unwrap();
    });
}
