//! Macros that write what a wrapper only hands on. They do not use `Deref`, through which a
//! library's own trait method of the same name would call itself.

/// Methods that call the method of the same name on `self.0`.
macro_rules! forward {
    () => {};
    ($(#[$attr:meta])* fn $name:ident($($arg:ident: $type:ty),*) -> $output:ty; $($rest:tt)*) => {
        $(#[$attr])*
        #[inline]
        pub fn $name(&self, $($arg: $type),*) -> $output {
            self.0.$name($($arg),*)
        }
        forward!($($rest)*);
    };
    ($(#[$attr:meta])* async fn $name:ident($($arg:ident: $type:ty),*) -> $output:ty; $($rest:tt)*) => {
        $(#[$attr])*
        pub async fn $name(&self, $($arg: $type),*) -> $output {
            self.0.$name($($arg),*).await
        }
        forward!($($rest)*);
    };
}

/// `Debug`, and the traits that lend the descriptor of `$inner`.
macro_rules! descriptor {
    ($type:ident, |$this:ident| $inner:expr) => {
        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        #[cfg(unix)]
        impl std::os::fd::AsFd for $type {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                let $this = self;
                $inner.as_fd()
            }
        }

        #[cfg(unix)]
        impl std::os::fd::AsRawFd for $type {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                std::os::fd::AsFd::as_fd(self).as_raw_fd()
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsSocket for $type {
            fn as_socket(&self) -> std::os::windows::io::BorrowedSocket<'_> {
                let $this = self;
                $inner.as_socket()
            }
        }

        #[cfg(windows)]
        impl std::os::windows::io::AsRawSocket for $type {
            fn as_raw_socket(&self) -> std::os::windows::io::RawSocket {
                std::os::windows::io::AsSocket::as_socket(self).as_raw_socket()
            }
        }
    };
}

/// What every socket has: its tie to the runtime, and conversions with the standard library's.
macro_rules! socket {
    ($type:ident, $std:ty) => {
        impl $type {
            /// Ties the layer's socket to this thread's runtime.
            #[track_caller]
            pub(in crate::net) fn attach(made: io::Result<layer::$type>) -> io::Result<Self> {
                crate::runtime::settings::require_io();
                let inner = made.map_err(wakeline_io::raw::os_error)?;
                crate::net::readiness::attach(inner.socket().source())?;
                Ok(Self(inner))
            }

            /// Takes over a socket from the standard library, and makes it non-blocking.
            ///
            /// # Panics
            ///
            /// Outside a runtime, and in one that was built without `enable_io`.
            #[track_caller]
            pub fn from_std(socket: $std) -> io::Result<Self> {
                let inner = layer::$type::from_std(socket)?;
                // It may still be connecting, and some systems then fail a write.
                crate::net::readiness::wait_for_first_event(inner.socket().source());
                Self::attach(Ok(inner))
            }

            /// Returns the standard library's socket, which is still non-blocking.
            pub fn into_std(self) -> io::Result<$std> {
                self.0.into_std()
            }

            forward! {
                /// Returns and clears the socket's pending error (`SO_ERROR`).
                fn take_error() -> io::Result<Option<io::Error>>;
            }
        }

        impl TryFrom<$std> for $type {
            type Error = io::Error;

            #[track_caller]
            fn try_from(socket: $std) -> io::Result<Self> {
                Self::from_std(socket)
            }
        }

        // Not through the layer's own traits, which give up the short-read shortcut. Programs that
        // work on tokio live with that shortcut whatever they do with the descriptor.
        descriptor!($type, |this| this.0.socket().source().get_ref());
    };
}

/// The methods for making a system call of one's own on `$source`, which by default is a socket's.
macro_rules! readiness_methods {
    () => {
        readiness_methods!(|this| this.0.socket().source(), |kind| this
            .0
            .socket()
            .label(kind));
    };
    (|$this:ident| $source:expr, $label:expr) => {
        /// Waits for one of the states that `interest` asks about, and returns those that hold.
        /// They count as holding until an operation finds otherwise. Cancel safe.
        pub async fn ready(&self, interest: crate::io::Interest) -> io::Result<crate::io::Ready> {
            crate::net::readiness::without_budget(self.0.ready(interest)).await
        }

        /// Waits until a read is worth trying, though it may still say `WouldBlock`. Cancel safe.
        pub async fn readable(&self) -> io::Result<()> {
            self.ready(crate::io::Interest::READABLE).await.map(drop)
        }

        /// Waits until a write is worth trying, though it may still say `WouldBlock`. Cancel safe.
        pub async fn writable(&self) -> io::Result<()> {
            self.ready(crate::io::Interest::WRITABLE).await.map(drop)
        }

        /// Calls `f` if this is ready for `interest`, and otherwise fails with `WouldBlock`. When
        /// `f` says `WouldBlock`, it is no longer ready.
        pub fn try_io<R>(
            &self,
            interest: crate::io::Interest,
            f: impl FnOnce() -> io::Result<R>,
        ) -> io::Result<R> {
            let $this = self;
            crate::net::readiness::try_io($source, interest, f)
        }

        /// Calls `f` whenever this is ready for `interest`, until it says anything but
        /// `WouldBlock`. It is for a non-blocking system call of your own.
        ///
        /// Cancel safe: the poll in which `f` has a result returns it.
        pub async fn async_io<R>(
            &self,
            interest: crate::io::Interest,
            f: impl FnMut() -> io::Result<R>,
        ) -> io::Result<R> {
            let $this = self;
            let labels = crate::net::readiness::SOCKET.map($label);
            crate::net::readiness::async_io($source, interest, labels, f).await
        }
    };
}

/// The options that TCP and UDP sockets share.
macro_rules! ip_options {
    () => {
        forward! {
            /// The type of service of outgoing IPv4 packets (`IP_TOS`).
            fn tos_v4() -> io::Result<u32>;
            /// Sets the type of service of outgoing IPv4 packets (`IP_TOS`).
            fn set_tos_v4(tos: u32) -> io::Result<()>;
            /// The traffic class of outgoing IPv6 packets (`IPV6_TCLASS`).
            #[cfg(any(target_os = "linux", target_os = "android", target_os = "macos", target_os = "freebsd"))]
            fn tclass_v6() -> io::Result<u32>;
            /// Sets the traffic class of outgoing IPv6 packets (`IPV6_TCLASS`).
            #[cfg(any(target_os = "linux", target_os = "android", target_os = "macos", target_os = "freebsd"))]
            fn set_tclass_v6(tclass: u32) -> io::Result<()>;
            /// The name of the interface that the socket is tied to (`SO_BINDTODEVICE`).
            #[cfg(any(target_os = "linux", target_os = "android"))]
            fn device() -> io::Result<Option<Vec<u8>>>;
            /// Ties the socket to the interface of this name, or with `None` frees it.
            #[cfg(any(target_os = "linux", target_os = "android"))]
            fn bind_device(interface: Option<&[u8]>) -> io::Result<()>;
        }

        #[doc(hidden)]
        #[deprecated = "use `tos_v4`"]
        pub fn tos(&self) -> io::Result<u32> {
            self.tos_v4()
        }

        #[doc(hidden)]
        #[deprecated = "use `set_tos_v4`"]
        pub fn set_tos(&self, tos: u32) -> io::Result<()> {
            self.set_tos_v4(tos)
        }
    };
}
