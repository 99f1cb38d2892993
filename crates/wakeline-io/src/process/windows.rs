//! Exits and pipes on Windows.
//!
//! # Invariants
//!
//! 1. The system's callback is given a key of [`WATCHES`], never a pointer, so it may run after its
//!    watch has been dropped.
//! 2. The process's handle stays open for as long as the wait is registered: `Child` drops the
//!    watch first.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::Child;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use wakeline_core::budget;
use wakeline_core::util::lock;
use wakeline_core::wait::Wait;
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Threading::{
    INFINITE, RegisterWaitForSingleObject, UnregisterWait, WT_EXECUTEONLYONCE,
};

use crate::blocking::{MAX_TRANSFER, Reader, Writer};
use crate::event::{Event, Waiter};
use crate::external::ExternalWaiter;

pub(super) const NULL_DEVICE: &str = "NUL";

/// The watches whose child has not ended.
static WATCHES: Mutex<BTreeMap<usize, Event>> = Mutex::new(BTreeMap::new());

/// Says when a child has ended. The system's wait threads each watch many processes.
#[derive(Debug)]
pub(super) struct ExitWatch {
    key: usize,
    /// The wait's handle, as a number so that the watch is `Send`.
    wait: usize,
    waiter: ExternalWaiter,
}

impl ExitWatch {
    pub(super) fn new(child: &Child) -> io::Result<ExitWatch> {
        static NEXT_KEY: AtomicUsize = AtomicUsize::new(0);

        let (key, exited) = (NEXT_KEY.fetch_add(1, Relaxed), Event::default());
        let waiter = ExternalWaiter::new(&exited);
        // Held throughout, so that the callback can't come before the entry.
        let mut watches = lock(&WATCHES);
        let mut wait: HANDLE = ptr::null_mut();
        // SAFETY: invariant 1 covers the context, and invariant 2 the process.
        let registered = unsafe {
            RegisterWaitForSingleObject(
                &mut wait,
                child.as_raw_handle(),
                Some(on_exit),
                ptr::without_provenance(key),
                INFINITE,
                WT_EXECUTEONLYONCE,
            )
        };
        if registered == 0 {
            return Err(io::Error::last_os_error());
        }
        watches.insert(key, exited);
        let wait = wait as usize;
        Ok(ExitWatch { key, wait, waiter })
    }

    /// Ready when it is worth asking for the child's status again.
    pub(super) fn poll_exit(
        &mut self,
        cx: &mut Context<'_>,
        child: &Child,
    ) -> Poll<io::Result<()>> {
        let exited = || !lock(&WATCHES).contains_key(&self.key);
        self.waiter
            .poll_until(cx, Wait::process(child.id()), |_| Ok(()), exited)
    }
}

extern "system" fn on_exit(key: *mut c_void, _timed_out: bool) {
    let exited = lock(&WATCHES).remove(&key.addr());
    exited.iter().for_each(Event::notify_all);
}

impl Drop for ExitWatch {
    fn drop(&mut self) {
        // SAFETY: the wait is registered. By invariant 1 a running callback needs no waiting for.
        unsafe { UnregisterWait(self.wait as HANDLE) };
        let _exited = lock(&WATCHES).remove(&self.key);
    }
}

/// Windows has no zombies: closing the handle is all there is to do.
pub(super) fn abandon(_: Child) {}

/// Our end of a pipe to a child. Anonymous pipes cannot be polled, so it uses the blocking pool.
#[derive(Debug)]
pub(super) struct Pipe {
    end: Arc<File>,
    reader: Reader,
    writer: Writer,
    waiter: Waiter,
}

impl Pipe {
    pub(super) fn new(end: OwnedHandle) -> io::Result<Pipe> {
        let work_ended = Event::default();
        Ok(Pipe {
            end: Arc::new(end.into()),
            reader: Reader::new(work_ended.clone()),
            waiter: work_ended.waiter(),
            writer: Writer::new(work_ended),
        })
    }

    pub(super) fn file(&self) -> &File {
        &self.end
    }

    pub(super) fn into_file(self) -> io::Result<File> {
        Arc::try_unwrap(self.end).or_else(|in_use| in_use.try_clone())
    }

    pub(super) fn poll_read(
        &self,
        cx: &mut Context<'_>,
        bufs: &mut [IoSliceMut<'_>],
    ) -> Poll<io::Result<usize>> {
        let end = || self.end.clone();
        budget::poll_with(cx, |cx| {
            self.reader
                .poll_read(cx, &self.waiter, bufs, MAX_TRANSFER, end)
        })
    }

    pub(super) fn poll_write(
        &self,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let end = self.end.clone();
        budget::poll_with(cx, |cx| {
            self.writer
                .poll_write(cx, &self.waiter, bufs, MAX_TRANSFER, end)
        })
    }

    pub(super) fn poll_flush(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        budget::poll_with(cx, |cx| self.writer.poll_flush(cx, &self.waiter))
    }
}
