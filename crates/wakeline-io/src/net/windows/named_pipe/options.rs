//! The options with which a named pipe is created or opened.

use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE};
use windows_sys::Win32::Storage::FileSystem as fs;
use windows_sys::Win32::System::Pipes as pipes;
use windows_sys::Win32::System::SystemServices::ACCESS_SYSTEM_SECURITY;

use super::PipeMode;

/// The arguments of `CreateNamedPipe`.
#[derive(Clone, Debug)]
pub struct ServerOptions {
    pub(super) open_mode: u32,
    pub(super) pipe_mode: u32,
    pub(super) max_instances: u32,
    pub(super) out_buffer_size: u32,
    pub(super) in_buffer_size: u32,
}

impl ServerOptions {
    /// Bytes in both directions, for local clients, with any number of instances and buffers of
    /// 64 KiB.
    pub fn new() -> ServerOptions {
        ServerOptions {
            open_mode: fs::PIPE_ACCESS_DUPLEX,
            pipe_mode: pipes::PIPE_REJECT_REMOTE_CLIENTS,
            max_instances: pipes::PIPE_UNLIMITED_INSTANCES,
            out_buffer_size: 1 << 16,
            in_buffer_size: 1 << 16,
        }
    }

    /// Whether the pipe carries bytes or messages.
    pub fn pipe_mode(&mut self, pipe_mode: PipeMode) -> &mut Self {
        let flags = pipes::PIPE_TYPE_MESSAGE | pipes::PIPE_READMODE_MESSAGE;
        set(&mut self.pipe_mode, flags, pipe_mode == PipeMode::Message);
        self
    }

    /// Whether clients may write.
    pub fn access_inbound(&mut self, allowed: bool) -> &mut Self {
        set(&mut self.open_mode, fs::PIPE_ACCESS_INBOUND, allowed);
        self
    }

    /// Whether clients may read.
    pub fn access_outbound(&mut self, allowed: bool) -> &mut Self {
        set(&mut self.open_mode, fs::PIPE_ACCESS_OUTBOUND, allowed);
        self
    }

    /// Fails with `PermissionDenied` if the pipe exists, so that no other process can own the name.
    pub fn first_pipe_instance(&mut self, first: bool) -> &mut Self {
        set(
            &mut self.open_mode,
            fs::FILE_FLAG_FIRST_PIPE_INSTANCE,
            first,
        );
        self
    }

    /// Asks for the right to change the pipe's access control list.
    pub fn write_dac(&mut self, requested: bool) -> &mut Self {
        set(&mut self.open_mode, fs::WRITE_DAC, requested);
        self
    }

    /// Asks for the right to change the pipe's owner.
    pub fn write_owner(&mut self, requested: bool) -> &mut Self {
        set(&mut self.open_mode, fs::WRITE_OWNER, requested);
        self
    }

    /// Asks for the right to change the pipe's auditing.
    pub fn access_system_security(&mut self, requested: bool) -> &mut Self {
        set(&mut self.open_mode, ACCESS_SYSTEM_SECURITY, requested);
        self
    }

    /// Whether clients on other machines are refused.
    pub fn reject_remote_clients(&mut self, reject: bool) -> &mut Self {
        set(
            &mut self.pipe_mode,
            pipes::PIPE_REJECT_REMOTE_CLIENTS,
            reject,
        );
        self
    }

    /// Limits the pipe's instances. The first instance decides.
    ///
    /// # Panics
    ///
    /// If `instances` is above 254.
    #[track_caller]
    pub fn max_instances(&mut self, instances: usize) -> &mut Self {
        assert!(
            instances <= 254,
            "a named pipe's limit is at most 254 instances, not {instances}"
        );
        self.max_instances = instances as u32;
        self
    }

    /// The size of the buffer for outgoing bytes.
    pub fn out_buffer_size(&mut self, buffer: u32) -> &mut Self {
        self.out_buffer_size = buffer;
        self
    }

    /// The size of the buffer for incoming bytes.
    pub fn in_buffer_size(&mut self, buffer: u32) -> &mut Self {
        self.in_buffer_size = buffer;
        self
    }
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// The arguments of `CreateFile`, for a pipe.
#[derive(Clone, Debug)]
pub struct ClientOptions {
    pub(super) access: u32,
    pub(super) qos_flags: u32,
    pub(super) pipe_mode: PipeMode,
}

impl ClientOptions {
    /// Bytes in both directions. The server may identify the client, but not impersonate it.
    pub fn new() -> ClientOptions {
        ClientOptions {
            access: GENERIC_READ | GENERIC_WRITE,
            qos_flags: fs::SECURITY_IDENTIFICATION | fs::SECURITY_SQOS_PRESENT,
            pipe_mode: PipeMode::Byte,
        }
    }

    /// Whether the client reads.
    pub fn read(&mut self, allowed: bool) -> &mut Self {
        set(&mut self.access, GENERIC_READ, allowed);
        self
    }

    /// Whether the client writes.
    pub fn write(&mut self, allowed: bool) -> &mut Self {
        set(&mut self.access, GENERIC_WRITE, allowed);
        self
    }

    /// What the server may do with the client's identity: the `SECURITY_` flags of `CreateFile`.
    pub fn security_qos_flags(&mut self, flags: u32) -> &mut Self {
        self.qos_flags = flags | fs::SECURITY_SQOS_PRESENT;
        self
    }

    /// Whether the client reads bytes or messages.
    pub fn pipe_mode(&mut self, pipe_mode: PipeMode) -> &mut Self {
        self.pipe_mode = pipe_mode;
        self
    }
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self::new()
    }
}

fn set(word: &mut u32, flags: u32, on: bool) {
    *word = if on { *word | flags } else { *word & !flags };
}
