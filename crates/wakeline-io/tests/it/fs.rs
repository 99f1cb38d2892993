use std::io::{Cursor, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::pin::pin;

use futures::{TryStreamExt, poll};
use tempfile::TempDir;
use wakeline_io::fs::{self, DirBuilder, File};
use wakeline_io::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use wakeline_testkit::peers::on_futures;
use wakeline_testkit::watchdog;

use crate::support::noise;

fn scratch() -> (TempDir, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("file");
    (dir, path)
}

on_every_executor! {
    async fn a_large_file_is_written_and_read_back() {
        let (_dir, path) = scratch();
        let (written, mut read) = (noise(5 << 20), Vec::new());
        let mut file = File::create_new(&path).await.unwrap();
        file.write_all(&written).await.unwrap();
        assert_eq!(file.metadata().await.unwrap().len(), 5 << 20);
        file.seek(SeekFrom::Start(0)).await.unwrap();
        file.read_to_end(&mut read).await.unwrap();
        assert!(read == written);
    }

    async fn accepted_bytes_are_in_the_file_once_drop_returns() {
        let (_dir, path) = scratch();
        let written = noise(1 << 20);
        let mut file = File::create(&path).await.unwrap();
        for piece in written.chunks(1000) {
            file.write_all(piece).await.unwrap();
        }
        drop(file);
        assert!(std::fs::read(&path).unwrap() == written);
    }

    async fn a_failed_write_is_reported_and_never_cleared() {
        let (_dir, path) = scratch();
        fs::write(&path, "text").await.unwrap();
        let mut read_only = File::open(&path).await.unwrap();
        read_only.write_all(b"refused in the background").await.unwrap();

        assert_eq!(read_only.seek(SeekFrom::End(0)).await.unwrap(), 4);
        assert_eq!(read_only.read(&mut [0; 8]).await.unwrap(), 0);
        read_only.metadata().await.unwrap();

        let code = read_only.sync_all().await.unwrap_err().raw_os_error();
        assert!(code.is_some());
        assert_eq!(read_only.flush().await.unwrap_err().raw_os_error(), code);
        assert_eq!(read_only.write(b"x").await.unwrap_err().raw_os_error(), code);
        assert_eq!(read_only.sync_data().await.unwrap_err().raw_os_error(), code);
        assert_eq!(read_only.close().await.unwrap_err().raw_os_error(), code);
        assert!(read_only.try_into_std().is_err());
    }

    async fn paths_are_created_moved_and_removed() {
        let (dir, _) = scratch();
        let at = |name: &str| dir.path().join(name);
        DirBuilder::new().recursive(true).create(at("a/b")).await.unwrap();
        fs::write(at("a/b/one"), "text").await.unwrap();
        assert_eq!(fs::copy(at("a/b/one"), at("a/two")).await.unwrap(), 4);
        fs::rename(at("a/two"), at("three")).await.unwrap();
        fs::remove_dir_all(at("a")).await.unwrap();
        assert!(!fs::try_exists(at("a")).await.unwrap());
        assert_eq!(fs::read_to_string(at("three")).await.unwrap(), "text");
        assert_eq!(File::open(at("a")).await.unwrap_err().kind(), ErrorKind::NotFound);
        let exists = File::create_new(at("three")).await.unwrap_err();
        assert_eq!(exists.kind(), ErrorKind::AlreadyExists);
    }
}

#[test]
fn a_directory_is_listed_whole_whatever_its_size() {
    for size in [0, 1, 128, 300] {
        let (dir, _) = scratch();
        let mut names: Vec<_> = (0..size).map(|number| format!("{number:03}")).collect();
        for name in &names {
            std::fs::write(dir.path().join(name), "").unwrap();
        }
        let listing = on_futures(fs::read_dir(dir.path())).unwrap();
        for entry in on_futures(listing.try_collect::<Vec<_>>()).unwrap() {
            assert!(on_futures(entry.file_type()).unwrap().is_file());
            let place = names.iter().position(|name| entry.file_name() == **name);
            names.swap_remove(place.expect("each entry comes once"));
        }
        assert!(names.is_empty());
    }
}

/// Pushes the file out of the page cache, so that the next read goes to the pool.
fn evict(_file: &File) {
    #[cfg(target_os = "linux")]
    {
        rustix::fs::fdatasync(_file).unwrap();
        rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    }
}

/// Does one random thing to both, and checks that they agree.
async fn step(random: &mut fastrand::Rng, file: &mut File, model: &mut Cursor<Vec<u8>>) {
    let len = random.usize(1..6000);
    let (mut got, mut expected) = (vec![0; len], vec![0; len]);
    match random.u8(..6) {
        0 | 1 => {
            file.write_all(&noise(len)).await.unwrap();
            model.write_all(&noise(len)).unwrap();
        }
        2 => {
            let read = file.read(&mut got).await.unwrap();
            model.read_exact(&mut expected[..read]).unwrap();
            assert!(got == expected);
            assert!(
                read > 0 || model.read(&mut [0]).unwrap() == 0,
                "a false end"
            );
        }
        3 => {
            if random.u8(..8) == 0 {
                evict(file);
            }
            if let std::task::Poll::Ready(read) = poll!(file.read(&mut got)) {
                model.read_exact(&mut expected[..read.unwrap()]).unwrap();
                assert!(got == expected);
            }
        }
        4 => {
            let size = model.get_ref().len() as u64;
            let target = match random.u8(..3) {
                0 => SeekFrom::Start(random.u64(..=size)),
                1 => SeekFrom::End(-(random.u64(..=size) as i64)),
                _ => SeekFrom::Current(-(random.u64(..=model.position()) as i64)),
            };
            assert_eq!(
                file.seek(target).await.unwrap(),
                model.seek(target).unwrap()
            );
        }
        _ => {
            let _ = poll!(file.seek(SeekFrom::End(0)));
            file.seek(SeekFrom::Start(model.position())).await.unwrap();
        }
    }
}

#[test]
fn a_file_behaves_like_a_cursor_under_random_cancellation() {
    watchdog(|| {
        for seed in 0..4 {
            let (_dir, path) = scratch();
            let (mut random, mut model) = (fastrand::Rng::with_seed(seed), Cursor::default());
            let mut std = on_futures(async {
                let mut file = File::create_new(&path).await.unwrap();
                for _ in 0..300 {
                    step(&mut random, &mut file, &mut model).await;
                }
                file.into_std().await
            });
            assert_eq!(
                std.stream_position().unwrap(),
                model.position(),
                "seed {seed}"
            );
            assert!(
                std::fs::read(&path).unwrap() == model.into_inner(),
                "seed {seed}"
            );
        }
    });
}

#[test]
fn a_cancelled_truncation_never_cuts_a_later_write() {
    watchdog(|| {
        on_futures(async {
            let (_dir, path) = scratch();
            let mut file = File::options()
                .create(true)
                .append(true)
                .open(&path)
                .await
                .unwrap();
            for _ in 0..200 {
                let _ = poll!(pin!(file.set_len(0)));
                file.write_all(b"kept").await.unwrap();
                assert_ne!(file.metadata().await.unwrap().len(), 0);
            }
        });
    });
}

#[cfg(target_os = "linux")]
mod linux {
    use wakeline_testkit::{eventually, in_own_process};

    use super::*;
    use crate::support::cancel;

    fn fifo() -> (TempDir, PathBuf) {
        let (dir, path) = scratch();
        rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
        (dir, path)
    }

    #[test]
    fn a_cached_read_is_ready_at_once_where_the_kernel_offers_that() {
        use rustix::io::{IoSliceMut, ReadWriteFlags, preadv2};

        in_own_process(|| {
            let (_dir, path) = scratch();
            std::fs::write(&path, noise(8192)).unwrap();
            let (std, mut buf) = (std::fs::File::open(&path).unwrap(), [0; 4096]);
            let offered = preadv2(
                &std,
                &mut [IoSliceMut::new(&mut [0])],
                0,
                ReadWriteFlags::NOWAIT,
            );

            let threads = crate::descriptors::threads();
            on_futures(File::from_std(std).read_exact(&mut buf)).unwrap();
            assert_eq!(buf, noise(8192)[..4096]);
            assert_eq!(crate::descriptors::threads() == threads, offered.is_ok());
        });
    }

    #[test]
    fn a_cancelled_open_leaks_no_descriptor() {
        watchdog(|| {
            let (_dir, path) = fifo();
            on_futures(cancel(File::open(&path)));
            // This open returns when the cancelled one does. Writes fail once that one is closed.
            let mut writer = std::fs::File::create(&path).unwrap();
            eventually("the close", || writer.write(b"x").is_err());
        });
    }

    #[test]
    fn a_cancelled_read_of_a_pipe_keeps_its_bytes_for_smaller_reads() {
        watchdog(|| {
            let (_dir, path) = fifo();
            on_futures(async {
                let mut file = File::options()
                    .read(true)
                    .write(true)
                    .open(&path)
                    .await
                    .unwrap();
                cancel(file.read(&mut [0; 64])).await;
                std::fs::write(&path, "abcd").unwrap();
                let mut buf = [0; 2];
                for expected in [b"ab", b"cd"] {
                    file.read_exact(&mut buf).await.unwrap();
                    assert_eq!(&buf, expected);
                }
            });
        });
    }

    #[test]
    fn a_full_pipe_holds_back_the_writer_but_not_its_drop() {
        watchdog(|| {
            let (mut reader, writer) = std::io::pipe().unwrap();
            let mut file = File::from_std(std::os::fd::OwnedFd::from(writer).into());
            let mut accepted = 0;
            on_futures(async {
                while let std::task::Poll::Ready(len) = poll!(file.write(&[7; 4096])) {
                    accepted += len.unwrap() as u64;
                    assert!(accepted < 8 << 20, "the queue has no bound");
                }
            });
            drop(file);
            assert_eq!(
                std::io::copy(&mut reader, &mut std::io::sink()).unwrap(),
                accepted
            );
        });
    }
}
