use std::io::ErrorKind;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use futures::future::{join, poll_fn};
use wakeline_io::io::{AsyncReadExt, AsyncWriteExt, Interest};
use wakeline_io::net::unix::pipe::{OpenOptions, Receiver, Sender, pipe};

use crate::support::{cancel, noise};

on_every_executor! {
    async fn more_than_a_pipe_holds_arrives_and_a_close_ends_it() {
        let (mut sender, mut receiver) = pipe().unwrap();
        let (sent, mut received) = (noise(1 << 20), Vec::new());
        let send = async {
            sender.write_all(&sent).await.unwrap();
            sender.close().await.unwrap();
        };
        join(send, receiver.read_to_end(&mut received)).await.1.unwrap();
        assert!(received == sent);
        assert_eq!(sender.write(b"late").await.unwrap_err().kind(), ErrorKind::BrokenPipe);
    }

    async fn a_read_into_uninitialised_memory_returns_what_it_filled() {
        let (mut sender, receiver) = pipe().unwrap();
        sender.write_all(b"abc").await.unwrap();
        let mut buf = [MaybeUninit::uninit(); 8];
        let read = poll_fn(|cx| receiver.poll_read_uninit(cx, &mut buf).map_ok(|read| read.to_vec()));
        assert_eq!(read.await.unwrap(), b"abc");
    }

    async fn a_dropped_sender_shows_as_a_closed_direction() {
        let (sender, receiver) = pipe().unwrap();
        cancel(receiver.ready(Interest::READABLE)).await;
        drop(sender);
        assert!(receiver.ready(Interest::READABLE).await.unwrap().is_read_closed());
    }

    async fn the_wrong_end_or_a_plain_file_is_refused() {
        let (reader, writer) = std::io::pipe().unwrap();
        let errors = [
            Sender::from_owned_fd(OwnedFd::from(reader)).unwrap_err(),
            Receiver::from_owned_fd(OwnedFd::from(writer)).unwrap_err(),
            Receiver::from_file(tempfile::tempfile().unwrap()).unwrap_err(),
        ];
        assert_eq!(errors.map(|error| error.kind()), [ErrorKind::InvalidInput; 3]);
    }

    async fn a_fifo_that_has_had_no_sender_has_not_ended() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("fifo");
        assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
        let error = OpenOptions::new().open_sender(&path).unwrap_err();
        assert!(error.to_string().contains("fifo"), "{error}");

        let mut receiver = OpenOptions::new().open_receiver(&path).unwrap();
        cancel(receiver.read(&mut [0])).await;
        assert_eq!(receiver.try_read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
        OpenOptions::new().open_sender(&path).unwrap().write_all(b"hi").await.unwrap();
        let mut text = String::new();
        receiver.read_to_string(&mut text).await.unwrap();
        assert_eq!(text, "hi");
    }
}
