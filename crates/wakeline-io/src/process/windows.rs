//! Exits and pipes on Windows.
//!
//! # Invariants
//!
//! 1. The `Ringer` that the system's callback is given lives until the wait has been unregistered,
//!    and unregistering waits for a callback that is running.
//! 2. The process's handle stays open for as long as the wait is registered: `Child` drops the
//!    watch first.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle};
use std::pin::Pin;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};
use wakeline_core::wait::Wait;
use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Threading::{
    INFINITE, RegisterWaitForSingleObject, UnregisterWaitEx, WT_EXECUTEONLYONCE,
};

use crate::blocking::{Reader, Writer};
use crate::signal::bell::{Bell, Ringer};

/// Says when a child has ended. The system's wait threads each watch many processes.
#[derive(Debug)]
pub(super) struct ExitWatch {
    bell: Bell,
    /// The wait's handle, as a number so that the watch is `Send`.
    wait: usize,
    _ringer: Arc<Ringer>,
}

impl ExitWatch {
    pub(super) fn new(child: &Child) -> io::Result<ExitWatch> {
        let (bell, ringer) = Bell::new()?;
        let ringer = Arc::new(ringer);
        let (process, context) = (child.as_raw_handle(), Arc::as_ptr(&ringer).cast());
        let mut wait: HANDLE = std::ptr::null_mut();
        // SAFETY: invariant 1 covers `context`, and invariant 2 covers `process`.
        let registered = unsafe {
            RegisterWaitForSingleObject(
                &mut wait,
                process,
                Some(ring),
                context,
                INFINITE,
                WT_EXECUTEONLYONCE,
            )
        };
        if registered == 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(ExitWatch {
            bell,
            wait: wait as usize,
            _ringer: ringer,
        })
    }

    /// Ready when it is worth asking for the child's status again.
    pub(super) fn poll_hint(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.bell.poll_rung(cx, Wait::PROCESS)
    }
}

unsafe extern "system" fn ring(ringer: *mut c_void, _timed_out: bool) {
    // SAFETY: invariant 1.
    unsafe { &*ringer.cast::<Ringer>() }.ring();
}

impl Drop for ExitWatch {
    fn drop(&mut self) {
        // SAFETY: the wait is registered. This argument makes the call wait, as invariant 1 needs.
        unsafe { UnregisterWaitEx(self.wait as HANDLE, INVALID_HANDLE_VALUE) };
    }
}

/// Windows has no zombies: closing the handle is all there is to do.
pub(super) fn abandon(_: Child) {}

/// Our end of a pipe to a child. Anonymous pipes cannot be polled, so it uses the blocking pool.
#[derive(Debug)]
pub(super) struct Pipe {
    end: Arc<File>,
    reader: Reader,
    writer: Writer<Arc<File>>,
}

pub(super) fn pipe(end: impl Into<OwnedHandle>) -> io::Result<Pipe> {
    let end = Arc::new(File::from(end.into()));
    Ok(Pipe {
        reader: Reader::default(),
        writer: Writer::new(end.clone()),
        end,
    })
}

pub(super) fn into_stdio(pipe: Pipe) -> io::Result<Stdio> {
    pipe.end.try_clone().map(Stdio::from)
}

impl AsHandle for Pipe {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        self.end.as_handle()
    }
}

impl AsyncRead for Pipe {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let Pipe { end, reader, .. } = self.get_mut();
        reader.poll_read(cx, buf, || end.clone())
    }
}

impl AsyncWrite for Pipe {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.writer.poll_write(cx, buf)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer.poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
