//! The I/O half of the adapter, for the runtimes that read into a borrowed buffer.

use std::path::Path;

use super::{AsyncReadExt, AsyncWriteExt, File, TcpListener, TcpStream};
use crate::load::LOOPBACK;

pub(super) async fn listen() -> TcpListener {
    TcpListener::bind(LOOPBACK).await.unwrap()
}

pub(super) async fn echo(mut stream: TcpStream) {
    let mut buffer = vec![0; 1024];
    while let count @ 1.. = stream.read(&mut buffer).await.unwrap() {
        stream.write_all(&buffer[..count]).await.unwrap();
    }
}

pub(super) async fn open(path: &Path) -> File {
    File::open(path).await.unwrap()
}

pub(super) async fn read_next(file: &mut File, _offset: u64, mut block: Vec<u8>) -> Vec<u8> {
    file.read_exact(&mut block).await.unwrap();
    block
}
