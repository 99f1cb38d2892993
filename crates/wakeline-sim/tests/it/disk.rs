//! The simulated disk: the same tests on it and on the kernel's, and then what a crash leaves.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::future::pending;
use std::io::{self, ErrorKind, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::rc::Rc;

use wakeline::fs::{self, File};
use wakeline::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt, BufWriter};
use wakeline_sim::{self as sim, DiskState, Sim};

use crate::support::{SECOND, pattern, steady};

/// A directory of the machine's, with `old`, `sub/inner`, and `link`, which leads to `sub`.
fn machine_directory() -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("old"), "old").unwrap();
    std::fs::create_dir(dir.path().join("sub")).unwrap();
    std::fs::write(dir.path().join("sub/inner"), "inner").unwrap();
    std::os::unix::fs::symlink(dir.path().join("sub"), dir.path().join("link")).unwrap();
    dir
}

fn real_names(dir: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(dir).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

async fn names(dir: &Path) -> io::Result<Vec<String>> {
    let mut entries = fs::read_dir(dir).await?;
    let mut names = Vec::new();
    while let Some(entry) = entries.next_entry().await? {
        assert_eq!(entry.path(), dir.join(entry.file_name()));
        entry.metadata().await?;
        names.push(entry.file_name().into_string().unwrap());
    }
    names.sort();
    Ok(names)
}

fn kind<T>(result: io::Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

fn simulate(test: impl AsyncFnOnce(&Path) -> io::Result<()> + 'static) {
    let dir = machine_directory();
    let path = dir.path().to_owned();
    let mut sim = steady().build();
    sim.client("client", async move { Ok(test(&path).await?) });
    sim.run().unwrap();
    assert_eq!(real_names(dir.path()), ["link", "old", "sub"]);
    assert_eq!(real_names(&dir.path().join("sub")), ["inner"]);
    assert_eq!(std::fs::read(dir.path().join("old")).unwrap(), b"old");
    assert_eq!(
        std::fs::read(dir.path().join("sub/inner")).unwrap(),
        b"inner"
    );
}

macro_rules! on_both {
    ($($(#[$cfg:meta])? async fn $name:ident($dir:ident) $body:block)*) => {$(
        $(#[$cfg])?
        mod $name {
            use super::*;

            async fn test($dir: &Path) -> io::Result<()> {
                $body
                Ok(())
            }

            #[test]
            fn on_the_kernel() {
                wakeline::block_on(test(machine_directory().path())).unwrap();
            }

            #[test]
            fn simulated() {
                simulate(test);
            }
        }
    )*};
}

on_both! {
    async fn a_file_is_read_appended_to_and_cut(dir) {
        let mut file = File::options().read(true).append(true).open(dir.join("old")).await?;
        file.write_all(b" and new").await?;
        file.sync_all().await?;
        assert_eq!(fs::read(dir.join("old")).await?, b"old and new");
        file.set_len(7).await?;
        file.seek(SeekFrom::Start(4)).await?;
        let mut rest = String::new();
        file.read_to_string(&mut rest).await?;
        assert_eq!((&*rest, fs::metadata(dir.join("old")).await?.len()), ("and", 7));
    }

    async fn a_listing_follows_every_change_of_a_name(dir) {
        fs::create_dir_all(dir.join("a/b")).await?;
        fs::copy(dir.join("old"), dir.join("copy")).await?;
        fs::rename(dir.join("sub"), dir.join("a/moved")).await?;
        fs::remove_file(dir.join("old")).await?;
        assert_eq!(names(dir).await?, ["a", "copy", "link"]);
        assert_eq!(fs::read(dir.join("a/moved/inner")).await?, b"inner");
        fs::create_dir(dir.join("sub")).await?;
        assert!(names(&dir.join("sub")).await?.is_empty());
        fs::remove_dir_all(dir.join("a")).await?;
        assert!(!fs::try_exists(dir.join("a/moved/inner")).await?);
    }

    async fn links_lead_to_the_same_file(dir) {
        fs::write(dir.join("link/inner"), "changed").await?;
        fs::hard_link(dir.join("sub/inner"), dir.join("hard")).await?;
        fs::symlink("./sub/../hard", dir.join("soft")).await?;
        fs::write(dir.join("soft"), "again").await?;
        assert_eq!(fs::read(dir.join("sub/inner")).await?, b"again");
        assert_eq!(fs::read_link(dir.join("link")).await?, dir.join("sub"));
        let canonical = fs::canonicalize(dir.join("soft")).await?;
        assert_eq!(canonical, dir.canonicalize()?.join("hard"));
        fs::symlink("loop", dir.join("loop")).await?;
        let error = fs::read(dir.join("loop")).await.unwrap_err();
        assert_eq!(error.raw_os_error(), Some(libc::ELOOP));
    }

    async fn a_wrong_path_is_an_error(dir) {
        use ErrorKind::*;
        assert_eq!(kind(File::create_new(dir.join("old")).await), Some(AlreadyExists));
        assert_eq!(kind(fs::create_dir(dir.join("sub")).await), Some(AlreadyExists));
        assert_eq!(kind(fs::remove_dir(dir.join("sub")).await), Some(DirectoryNotEmpty));
        assert_eq!(kind(fs::write(dir.join("none/file"), "").await), Some(NotFound));
        assert_eq!(kind(fs::read(dir.join("none/../old")).await), Some(NotFound));
        assert_eq!(kind(fs::read(dir.join("old/file")).await), Some(NotADirectory));
        assert_eq!(kind(fs::read(dir.join("old/")).await), Some(NotADirectory));
        assert_eq!(kind(fs::write(dir.join("sub"), "").await), Some(IsADirectory));
        assert_eq!(kind(fs::read("").await), Some(NotFound));
        fs::write("/dev/null", "gone").await?;
        assert!(fs::read("/dev/null").await?.is_empty());
    }

    #[cfg(all(feature = "override-libc", target_os = "linux", target_env = "gnu"))]
    async fn the_standard_library_sees_the_same_files(dir) {
        std::fs::create_dir_all(dir.join("a/b"))?;
        std::fs::write(dir.join("a/b/file"), "std")?;
        std::fs::rename(dir.join("a/b/file"), dir.join("link/file"))?;
        std::fs::hard_link(dir.join("old"), dir.join("hard"))?;
        assert_eq!(fs::read(dir.join("sub/file")).await?, b"std");
        assert_eq!(real_names(&dir.join("sub")), ["file", "inner"]);
        assert!(dir.join("link/file").canonicalize()?.ends_with("sub/file"));
        assert!(dir.join("a/b").is_dir() && dir.join("link").is_symlink());
        std::fs::remove_dir_all(dir.join("sub"))?;
        std::fs::remove_file(dir.join("old"))?;
        assert_eq!(names(dir).await?, ["a", "hard", "link"]);
    }
}

const FILE: &str = "/wakeline-test/file";
const DRAFT: &str = "/wakeline-test/draft";

async fn sync(path: &str) -> io::Result<()> {
    File::open(path).await?.sync_all().await
}

/// What `FILE` can hold after `fault`, if it held "old" and the program then ran.
fn outcomes<T: 'static>(
    fault: fn(&mut Sim<'_>),
    program: impl AsyncFn() -> io::Result<T> + Copy + 'static,
) -> BTreeSet<Option<String>> {
    let outcome = |seed| {
        let mut sim = steady().rng_seed(seed).build();
        sim.host("db", move || async move {
            fs::create_dir("/wakeline-test").await?;
            fs::write(FILE, "old").await?;
            for path in [FILE, "/wakeline-test", "/"] {
                sync(path).await?;
            }
            let _alive = program().await?;
            pending().await
        });
        sim.run_for(SECOND).unwrap();
        fault(&mut sim);
        std::fs::read_to_string(sim.real_path("db", FILE).unwrap()).ok()
    };
    (0..40).map(outcome).collect()
}

fn crash(sim: &mut Sim<'_>) {
    sim.crash("db");
}

fn kill(sim: &mut Sim<'_>) {
    sim.kill("db");
}

fn only(texts: &[&str]) -> BTreeSet<Option<String>> {
    texts.iter().map(|&text| Some(text.to_owned())).collect()
}

async fn append() -> io::Result<File> {
    let mut file = File::options().append(true).open(FILE).await?;
    file.write_all(b"ab").await?;
    file.flush().await?;
    Ok(file)
}

#[test]
fn a_power_loss_loses_or_tears_only_what_was_not_synced() {
    let all = only(&["old", "olda", "oldab", "old\0\0"]);
    assert_eq!(outcomes(crash, append), all);
    assert_eq!(
        outcomes(crash, async || append().await?.sync_data().await),
        only(&["oldab"])
    );
    assert!(
        outcomes(crash, async || fs::write(FILE, "new").await)
            .is_superset(&only(&["", "old", "new"]))
    );
}

#[test]
fn a_file_that_is_opened_for_synchronous_writes_needs_no_sync() {
    let program = async || {
        let mut options = std::fs::OpenOptions::new();
        options.append(true).custom_flags(libc::O_DSYNC);
        let mut file = fs::OpenOptions::from(options).open(FILE).await?;
        file.write_all(b"ab").await?;
        file.flush().await
    };
    assert_eq!(outcomes(crash, program), only(&["oldab"]));
}

#[test]
fn a_kill_keeps_what_was_written_until_the_power_fails() {
    assert_eq!(outcomes(kill, append), only(&["oldab"]));
    let both = |sim: &mut Sim<'_>| {
        kill(sim);
        crash(sim);
    };
    assert!(outcomes(both, append).is_superset(&only(&["old", "oldab"])));
}

#[test]
fn a_name_lasts_only_if_its_directory_was_synced() {
    let replace = async || {
        fs::write(DRAFT, "new").await?;
        sync(DRAFT).await?;
        fs::rename(DRAFT, FILE).await
    };
    assert_eq!(outcomes(crash, replace), only(&["old", "new"]));
    let synced = async move || replace().await.and(sync("/wakeline-test").await);
    assert_eq!(outcomes(crash, synced), only(&["new"]));
    let create = async || {
        fs::remove_file(FILE).await?;
        sync("/wakeline-test").await?;
        fs::write(FILE, "new").await?;
        sync(FILE).await
    };
    assert_eq!(
        outcomes(crash, create),
        [None, Some("new".to_owned())].into()
    );
}

#[test]
fn a_crashed_programs_buffers_never_reach_the_disk() {
    let buffered = async || {
        let mut writer = BufWriter::new(File::options().append(true).open(FILE).await?);
        writer.write_all(b"buffered").await?;
        let file = File::options().append(true).open(FILE).await?;
        let mut standard = io::BufWriter::new(file.into_std().await);
        io::Write::write_all(&mut standard, b"flushed by a destructor")?;
        Ok((writer, standard))
    };
    assert_eq!(outcomes(kill, buffered), only(&["old"]));
}

#[cfg(all(feature = "override-libc", target_os = "linux", target_env = "gnu"))]
#[test]
fn the_standard_librarys_files_crash_too() {
    struct Farewell;
    impl Drop for Farewell {
        fn drop(&mut self) {
            assert!(std::fs::remove_file(FILE).is_err());
        }
    }
    assert_eq!(outcomes(kill, async || Ok(Farewell)), only(&["old"]));
    let write = async || std::fs::write(FILE, "new");
    assert!(outcomes(crash, write).is_superset(&only(&["", "old", "new"])));
    let synced = async move || write().await.and(std::fs::File::open(FILE)?.sync_all());
    assert_eq!(outcomes(crash, synced), only(&["new"]));
}

#[test]
fn a_write_that_a_kill_overtakes_reaches_neither_the_disk_nor_the_machine() {
    let dir = machine_directory();
    let path = dir.path().join("old");
    let mut sim = steady().max_disk_latency(10_000 * SECOND).build();
    sim.host("db", || {
        let path = path.clone();
        async move { Ok(fs::write(path, "new").await?) }
    });
    sim.run_for(SECOND).unwrap();
    sim.kill("db");
    for place in [&path, &sim.real_path("db", &path).unwrap()] {
        assert_eq!(std::fs::read(place).unwrap(), b"old");
    }
}

#[test]
fn each_host_has_a_disk_of_its_own() {
    let mut sim = steady().build();
    for name in ["a", "b"] {
        sim.client(name, async move {
            File::create_new("relative")
                .await?
                .write_all(name.as_bytes())
                .await?;
            Ok(())
        });
    }
    sim.run().unwrap();
    let place = sim.real_path("b", "relative").unwrap();
    assert_eq!(std::fs::read(&place).unwrap(), b"b");
    drop(sim);
    assert!(!place.exists() && !Path::new("relative").exists());
}

#[test]
fn a_disk_can_be_full_or_failing() {
    for (state, code) in [
        (DiskState::Full, libc::ENOSPC),
        (DiskState::Failing, libc::EIO),
    ] {
        let mut sim = steady().build();
        let codes = Rc::new(RefCell::new(Vec::new()));
        let seen = codes.clone();
        sim.client("db", async move {
            let mut file = File::create("file").await?;
            wakeline::time::sleep(2 * SECOND).await;
            file.write_all(&pattern(10)).await?;
            let results = [
                file.flush().await,
                fs::write("file", "x").await,
                fs::create_dir("dir").await,
            ];
            *seen.borrow_mut() = results.map(|it| it.err()?.raw_os_error()).into();
            assert!(fs::read("file").await?.is_empty());
            assert_eq!(sync("file").await.is_ok(), state == DiskState::Full);
            assert_eq!(
                fs::remove_file("file").await.is_ok(),
                state == DiskState::Full
            );
            Ok(())
        });
        sim.run_for(SECOND).unwrap();
        sim.set_disk_state("db", state);
        sim.run().unwrap();
        assert_eq!(*codes.borrow(), [Some(code); 3]);
    }
}

#[test]
fn a_disk_can_be_slow() {
    let mut sim = steady().build();
    let took = Rc::new(Cell::new(SECOND));
    let seen = took.clone();
    sim.client("db", async move {
        for _ in 0..20 {
            fs::write("file", "x").await?;
        }
        seen.set(sim::elapsed());
        Ok(())
    });
    sim.set_max_disk_latency("db", SECOND);
    sim.run().unwrap();
    assert!((5 * SECOND..15 * SECOND).contains(&took.get()));
}
