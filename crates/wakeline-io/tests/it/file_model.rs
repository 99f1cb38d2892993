//! `File` against `std::fs::File`: the same random calls on twin files, any of them cancelled.

use std::fs::{self, FileTimes};
use std::io::{IoSlice, IoSliceMut, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::pin::pin;
use std::task::Poll;
use std::thread;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use wakeline_io::fs::File;
use wakeline_io::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use wakeline_testkit::peers::on_futures;
use wakeline_testkit::{WakeCount, watchdog};

use crate::support::noise;

/// The times that the test sets are before this, and those that the system sets are after it.
const SET_TIMES_END: Duration = Duration::from_secs(1_000_000_000);

/// Runs `call` to its end, or drops it after a few polls: before, while or after the pool runs it.
fn maybe_cancelled<T>(random: &mut Rng, call: impl Future<Output = T>) -> Option<T> {
    if random.bool() {
        return Some(on_futures(call));
    }
    let (mut call, task) = (pin!(call), WakeCount::default());
    for _ in 0..random.u8(1..3) {
        let wakes = task.wakes();
        if let Poll::Ready(output) = task.poll(&mut call) {
            return Some(output);
        }
        let let_it_finish = random.bool();
        while let_it_finish && task.wakes() == wakes {
            thread::yield_now();
        }
    }
    None
}

struct Twins {
    random: Rng,
    file: File,
    model: fs::File,
}

impl Twins {
    fn step(mut self) -> Self {
        match self.random.u8(..100) {
            0..25 => self.write(),
            25..55 => self.read(),
            55..72 => self.seek(),
            72..84 => self.change(),
            84..94 => self.query(),
            _ => self.file = Self::convert(&mut self.random, self.file, &mut self.model),
        }
        self
    }

    fn write(&mut self) {
        let (random, file) = (&mut self.random, &mut self.file);
        let bytes = noise(random.usize(1..6000));
        let (head, tail) = bytes.split_at(random.usize(..bytes.len()));
        let slices = [IoSlice::new(head), IoSlice::new(tail)];
        let expected = bytes.len().min(file.max_buf_size());
        let written = match random.bool() {
            true => maybe_cancelled(random, file.write(&bytes)),
            false => maybe_cancelled(random, file.write_vectored(&slices)),
        };
        if let Some(written) = written {
            assert_eq!(written.unwrap(), expected);
            self.model.write_all(&bytes[..expected]).unwrap();
        }
    }

    fn read(&mut self) {
        let (random, file) = (&mut self.random, &mut self.file);
        let mut got = vec![0; random.usize(1..6000)];
        let read = match random.u8(..8) {
            0 => {
                got.clear();
                let ended = maybe_cancelled(random, file.read_to_end(&mut got));
                self.expect_bytes(&got);
                ended
                    .map(|len| assert_eq!(len.unwrap(), got.len()))
                    .map(|()| Ok(0))
            }
            1..3 => {
                let middle = random.usize(..got.len());
                let (head, tail) = got.split_at_mut(middle);
                let mut slices = [IoSliceMut::new(head), IoSliceMut::new(tail)];
                maybe_cancelled(random, file.read_vectored(&mut slices))
            }
            _ => maybe_cancelled(random, file.read(&mut got)),
        };
        match read.map(Result::unwrap) {
            Some(0) => assert_eq!(self.model.read(&mut [0]).unwrap(), 0, "a false end"),
            Some(len) => self.expect_bytes(&got[..len]),
            None => {}
        }
    }

    fn expect_bytes(&mut self, got: &[u8]) {
        let mut expected = vec![0; got.len()];
        (self.model.read_exact(&mut expected)).expect("no bytes from beyond the end");
        assert!(got == expected, "other bytes than the file holds");
    }

    fn seek(&mut self) {
        let random = &mut self.random;
        let target = match random.u8(..5) {
            0 | 1 => SeekFrom::Start(random.u64(..10_000)),
            2 => SeekFrom::End(0),
            3 => SeekFrom::End(random.i64(-5000..100)),
            _ => SeekFrom::Current(random.i64(-5000..100)),
        };
        if let Some(position) = maybe_cancelled(random, self.file.seek(target)) {
            assert_eq!(position.ok(), self.model.seek(target).ok(), "{target:?}");
        }
    }

    /// A change that has been polled takes effect, whether or not it is cancelled.
    fn change(&mut self) {
        let Twins {
            random,
            file,
            model,
        } = self;
        let time =
            SystemTime::UNIX_EPOCH + Duration::from_secs(random.u64(..SET_TIMES_END.as_secs()));
        let (ours, theirs) = match random.u8(..6) {
            0 => (
                maybe_cancelled(random, file.set_modified(time)),
                model.set_modified(time),
            ),
            1 => {
                let times = FileTimes::new().set_modified(time);
                (
                    maybe_cancelled(random, file.set_times(times)),
                    model.set_times(times),
                )
            }
            2 => {
                #[cfg_attr(windows, allow(unused_mut))]
                let mut permissions = model.metadata().unwrap().permissions();
                #[cfg(unix)]
                std::os::unix::fs::PermissionsExt::set_mode(
                    &mut permissions,
                    0o600 | random.u32(..0o100),
                );
                let ours = maybe_cancelled(random, file.set_permissions(permissions.clone()));
                (ours, model.set_permissions(permissions))
            }
            _ => {
                let len = random.u64(..10_000);
                (
                    maybe_cancelled(random, file.set_len(len)),
                    model.set_len(len),
                )
            }
        };
        // Windows refuses to truncate a file in append mode.
        assert!(ours.is_none_or(|ours| ours.is_ok() == theirs.is_ok()));
    }

    fn query(&mut self) {
        let Twins {
            random,
            file,
            model,
        } = self;
        let result = match random.u8(..24) {
            0 => maybe_cancelled(random, file.sync_all()),
            1 => maybe_cancelled(random, file.sync_data()),
            2..5 => on_futures(file.flush()).map(|()| evict(file)).into(),
            5..8 => maybe_cancelled(random, file.flush()),
            8..10 => maybe_cancelled(random, file.close()),
            10..12 => return file.set_max_buf_size(random.usize(1000..20_000)),
            _ => maybe_cancelled(random, file.metadata()).map(|ours| {
                let (ours, theirs) = (ours?, model.metadata()?);
                assert_eq!(ours.len(), theirs.len());
                assert_eq!(ours.permissions(), theirs.permissions());
                let set = |time: SystemTime| time.min(SystemTime::UNIX_EPOCH + SET_TIMES_END);
                assert_eq!(set(ours.modified()?), set(theirs.modified()?));
                Ok(())
            }),
        };
        result.transpose().unwrap();
    }

    fn convert(random: &mut Rng, file: File, model: &mut fs::File) -> File {
        let mut std = match random.u8(..3) {
            0 => return maybe_cancelled(random, file.try_clone()).map_or(file, Result::unwrap),
            1 => on_futures(file.into_std()),
            _ => match file.try_into_std() {
                Ok(std) => std,
                Err(busy) => return busy,
            },
        };
        assert_eq!(
            std.stream_position().unwrap(),
            model.stream_position().unwrap()
        );
        File::from_std(std)
    }
}

/// Pushes the file out of the page cache, so that the next read goes to the pool.
pub(crate) fn evict(_file: &File) {
    #[cfg(target_os = "linux")]
    {
        rustix::fs::fdatasync(_file).unwrap();
        rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    }
}

fn agree_in(directory: &Path, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        println!("seed {seed}");
        let dir = tempfile::tempdir_in(directory).unwrap();
        let paths = ["file", "model"].map(|name| dir.path().join(name));
        let mut options = fs::File::options();
        options
            .read(true)
            .write(true)
            .create(true)
            .append(seed % 4 == 3);
        let [file, model] = paths.each_ref().map(|path| options.open(path).unwrap());
        let twins = Twins {
            random: Rng::with_seed(seed),
            file: File::from_std(file),
            model,
        };
        drop((0..400).fold(twins, |twins, _| twins.step()));
        let [ours, theirs] = paths.map(|path| fs::read(path).unwrap());
        assert!(ours == theirs, "the files differ");
    }
}

#[test]
fn every_method_agrees_with_std_under_cancellation() {
    watchdog(|| agree_in(&std::env::temp_dir(), 0..8));
}

/// tmpfs refuses `RWF_NOWAIT`, so its reads take the path that they take on other systems.
#[cfg(target_os = "linux")]
#[test]
fn every_method_agrees_with_std_where_all_reads_use_the_pool() {
    watchdog(|| agree_in(Path::new("/dev/shm"), 8..24));
}
