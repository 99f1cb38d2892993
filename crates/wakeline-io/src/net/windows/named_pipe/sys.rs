//! The system's calls for named pipes.
//!
//! # Invariants
//!
//! 1. A handle has one owner, and is open while it is owned or borrowed.
//! 2. Each pointer that the system gets is null, or to a local of the right type. Names end in NUL.
//! 3. Security attributes come from the caller of an unsafe function, who vouches for them.

#![allow(unsafe_code)]

use std::ffi::{OsStr, c_void};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{
    AsRawHandle, BorrowedHandle, FromRawHandle, HandleOrInvalid, IntoRawHandle, OwnedHandle,
    RawHandle,
};
use std::ptr;

use mio::windows::NamedPipe;
use windows_sys::Win32::Storage::FileSystem as fs;
use windows_sys::Win32::System::Pipes as pipes;

use super::{
    ClientOptions, NamedPipeClient, NamedPipeServer, PipeEnd, PipeInfo, PipeMode, ServerOptions,
};
use crate::error::during;

impl ServerOptions {
    /// Creates an instance of the pipe at `addr`, such as `\\.\pipe\name`.
    pub fn create(&self, addr: impl AsRef<OsStr>) -> io::Result<NamedPipeServer> {
        // SAFETY: null is allowed.
        unsafe { self.create_with_security_attributes_raw(addr, ptr::null_mut()) }
    }

    /// Like [`create`](Self::create), with security attributes.
    ///
    /// # Safety
    ///
    /// `attrs` is null, or points to a valid `SECURITY_ATTRIBUTES`.
    pub unsafe fn create_with_security_attributes_raw(
        &self,
        addr: impl AsRef<OsStr>,
        attrs: *mut c_void,
    ) -> io::Result<NamedPipeServer> {
        let addr = addr.as_ref();
        let create = |name: Vec<u16>| {
            // SAFETY: invariants 2 and 3. By invariant 1 the new handle is ours.
            unsafe {
                own(pipes::CreateNamedPipeW(
                    name.as_ptr(),
                    self.open_mode | fs::FILE_FLAG_OVERLAPPED,
                    self.pipe_mode,
                    self.max_instances,
                    self.out_buffer_size,
                    self.in_buffer_size,
                    0,
                    attrs.cast(),
                ))
            }
        };
        let created = wide(addr)
            .and_then(create)
            .and_then(NamedPipeServer::from_handle);
        created.map_err(|error| during(format_args!("create the pipe {}", addr.display()), error))
    }
}

impl ClientOptions {
    /// Connects to the pipe at `addr`. While every instance has a client it fails, with
    /// `ERROR_PIPE_BUSY` as the error's source: sleep briefly, and try again.
    pub fn open(&self, addr: impl AsRef<OsStr>) -> io::Result<NamedPipeClient> {
        // SAFETY: null is allowed.
        unsafe { self.open_with_security_attributes_raw(addr, ptr::null_mut()) }
    }

    /// Like [`open`](Self::open), with security attributes.
    ///
    /// # Safety
    ///
    /// `attrs` is null, or points to a valid `SECURITY_ATTRIBUTES`.
    pub unsafe fn open_with_security_attributes_raw(
        &self,
        addr: impl AsRef<OsStr>,
        attrs: *mut c_void,
    ) -> io::Result<NamedPipeClient> {
        let addr = addr.as_ref();
        let open = |name: Vec<u16>| {
            let access = self.access;
            let flags = self.qos_flags | fs::FILE_FLAG_OVERLAPPED;
            let (name, attrs, template) = (name.as_ptr(), attrs.cast(), ptr::null_mut());
            // SAFETY: invariants 2 and 3. By invariant 1 the new handle is ours.
            let handle = unsafe {
                own(fs::CreateFileW(
                    name,
                    access,
                    0,
                    attrs,
                    fs::OPEN_EXISTING,
                    flags,
                    template,
                ))
            }?;
            if self.pipe_mode == PipeMode::Message {
                let pipe = handle.as_raw_handle();
                let mode = pipes::PIPE_READMODE_MESSAGE;
                // SAFETY: invariants 1 and 2.
                check(unsafe {
                    pipes::SetNamedPipeHandleState(pipe, &mode, ptr::null(), ptr::null())
                })?;
            }
            NamedPipeClient::from_handle(handle)
        };
        let opened = wide(addr).and_then(open);
        opened.map_err(|error| during(format_args!("open the pipe {}", addr.display()), error))
    }
}

pub(super) fn wrap(handle: OwnedHandle) -> NamedPipe {
    // SAFETY: invariant 1: the pipe becomes the owner.
    unsafe { NamedPipe::from_raw_handle(handle.into_raw_handle()) }
}

pub(super) fn borrow(pipe: &NamedPipe) -> BorrowedHandle<'_> {
    // SAFETY: invariant 1: the pipe owns the handle for as long as it is borrowed.
    unsafe { BorrowedHandle::borrow_raw(pipe.as_raw_handle()) }
}

pub(super) fn info(pipe: BorrowedHandle<'_>) -> io::Result<PipeInfo> {
    let [
        mut flags,
        mut out_buffer_size,
        mut in_buffer_size,
        mut max_instances,
    ] = [0; 4];
    // SAFETY: invariants 1 and 2.
    check(unsafe {
        pipes::GetNamedPipeInfo(
            pipe.as_raw_handle(),
            &mut flags,
            &mut out_buffer_size,
            &mut in_buffer_size,
            &mut max_instances,
        )
    })?;
    let has = |flag| flags & flag != 0;
    Ok(PipeInfo {
        mode: if has(pipes::PIPE_TYPE_MESSAGE) {
            PipeMode::Message
        } else {
            PipeMode::Byte
        },
        end: if has(pipes::PIPE_SERVER_END) {
            PipeEnd::Server
        } else {
            PipeEnd::Client
        },
        max_instances,
        out_buffer_size,
        in_buffer_size,
    })
}

/// # Safety
///
/// `handle` is what a call that opens one has just returned.
unsafe fn own(handle: RawHandle) -> io::Result<OwnedHandle> {
    // SAFETY: invariant 1: it is invalid, or has no owner yet.
    let handle = unsafe { HandleOrInvalid::from_raw_handle(handle) };
    handle.try_into().map_err(|_| io::Error::last_os_error())
}

fn check(succeeded: i32) -> io::Result<()> {
    match succeeded {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

fn wide(name: &OsStr) -> io::Result<Vec<u16>> {
    if name.encode_wide().any(|unit| unit == 0) {
        let why = "a pipe's name must not contain a NUL";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    Ok(name.encode_wide().chain([0]).collect())
}
