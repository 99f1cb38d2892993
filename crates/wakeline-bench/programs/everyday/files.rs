//! Files and folders, all in the kernel's cache.

use std::io::SeekFrom;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;
use tokio::fs::{self, File};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, AsyncWriteExt, BufReader};

use crate::Run::Task;
use crate::harness::{in_tasks, measure};
use crate::{KIB, MIB, Workloads, each, text};

pub const ALL: Workloads = &[
    ("metadata", Task(|| Box::pin(metadata()))),
    ("open", Task(|| Box::pin(open()))),
    ("read_1k", Task(|| Box::pin(read(KIB)))),
    ("read_4m", Task(|| Box::pin(read(4 * MIB)))),
    ("read_in_32_tasks", Task(|| Box::pin(read_in_tasks()))),
    ("read_lines", Task(|| Box::pin(read_lines()))),
    ("seek_and_read", Task(|| Box::pin(seek_and_read()))),
    ("write_remove_1k", Task(|| Box::pin(write_and_remove(KIB)))),
    (
        "write_remove_4m",
        Task(|| Box::pin(write_and_remove(4 * MIB))),
    ),
    ("append_and_flush", Task(|| Box::pin(append_and_flush()))),
    ("write_in_64k", Task(|| Box::pin(write_in_chunks()))),
    ("read_dir", Task(|| Box::pin(read_dir()))),
    (
        "create_remove_dir",
        Task(|| Box::pin(create_and_remove_dir())),
    ),
];

/// A file of `len` bytes, in a folder of its own.
pub fn file_of(len: usize) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("file");
    std::fs::write(&path, text(len)).unwrap();
    (folder, path)
}

async fn metadata() -> f64 {
    let (_folder, path) = file_of(KIB);
    each(100, || async {
        assert_eq!(fs::metadata(&path).await.unwrap().len(), KIB as u64);
    })
    .await
}

async fn open() -> f64 {
    let (_folder, path) = file_of(KIB);
    each(100, || async { drop(File::open(&path).await.unwrap()) }).await
}

async fn read(len: usize) -> f64 {
    let (_folder, path) = file_of(len);
    each(5, || async {
        assert_eq!(fs::read(&path).await.unwrap().len(), len);
    })
    .await
}

async fn read_in_tasks() -> f64 {
    let (_folder, path) = file_of(16 * KIB);
    let path = Arc::new(path);
    let task = || {
        let path = path.clone();
        async move {
            for _ in 0..10 {
                assert_eq!(fs::read(&*path).await.unwrap().len(), 16 * KIB);
            }
            10
        }
    };
    measure(|| in_tasks(32, task)).await
}

async fn read_lines() -> f64 {
    let (_folder, path) = file_of(MIB);
    measure(|| async {
        let mut lines = BufReader::new(File::open(&path).await.unwrap()).lines();
        let mut count = 0;
        while lines.next_line().await.unwrap().is_some() {
            count += 1;
        }
        assert_eq!(count, MIB / 64);
        count
    })
    .await
}

async fn seek_and_read() -> f64 {
    let (_folder, path) = file_of(MIB);
    measure(|| async {
        let (mut file, mut page) = (File::open(&path).await.unwrap(), [0; 4 * KIB]);
        for turn in 0..100 {
            let offset = turn * 37 % 256 * page.len() as u64;
            file.seek(SeekFrom::Start(offset)).await.unwrap();
            file.read_exact(&mut page).await.unwrap();
            assert_eq!(page[0], b'a' + (offset % 23) as u8);
        }
        100
    })
    .await
}

async fn write_and_remove(len: usize) -> f64 {
    let (folder, contents) = (TempDir::new().unwrap(), text(len));
    let path = folder.path().join("file");
    each(3, || async {
        fs::write(&path, &contents).await.unwrap();
        fs::remove_file(&path).await.unwrap();
    })
    .await
}

async fn append_and_flush() -> f64 {
    let ((_folder, path), line) = (file_of(0), text(64));
    measure(|| async {
        let mut log = File::options().append(true).open(&path).await.unwrap();
        let before = log.metadata().await.unwrap().len();
        for _ in 0..200 {
            log.write_all(&line).await.unwrap();
            log.flush().await.unwrap();
        }
        assert_eq!(std::fs::metadata(&path).unwrap().len(), before + 200 * 64);
        200
    })
    .await
}

async fn write_in_chunks() -> f64 {
    let (folder, chunk) = (TempDir::new().unwrap(), text(64 * KIB));
    let path = folder.path().join("file");
    measure(|| async {
        let mut file = File::create(&path).await.unwrap();
        for _ in 0..64 {
            file.write_all(&chunk).await.unwrap();
        }
        file.flush().await.unwrap();
        assert_eq!(std::fs::metadata(&path).unwrap().len(), 4 * MIB as u64);
        std::fs::remove_file(&path).unwrap();
        64
    })
    .await
}

/// With each entry's metadata.
async fn read_dir() -> f64 {
    let folder = TempDir::new().unwrap();
    for name in 0..200 {
        std::fs::write(folder.path().join(name.to_string()), "x").unwrap();
    }
    measure(|| async {
        let (mut entries, mut bytes) = (fs::read_dir(folder.path()).await.unwrap(), 0);
        while let Some(entry) = entries.next_entry().await.unwrap() {
            bytes += entry.metadata().await.unwrap().len();
        }
        assert_eq!(bytes, 200);
        200
    })
    .await
}

async fn create_and_remove_dir() -> f64 {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("folder");
    each(10, || async {
        fs::create_dir(&path).await.unwrap();
        fs::remove_dir(&path).await.unwrap();
    })
    .await
}
