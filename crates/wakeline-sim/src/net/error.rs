//! The errors of simulated sockets. On Unix they carry the system's codes.

use std::io;

macro_rules! errors {
    ($($kind:ident $code:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum Errno {
            $($kind,)*
        }

        impl From<Errno> for io::Error {
            fn from(error: Errno) -> io::Error {
                match error {$(
                    #[cfg(unix)]
                    Errno::$kind => io::Error::from_raw_os_error(libc::$code),
                    #[cfg(not(unix))]
                    Errno::$kind => io::ErrorKind::$kind.into(),
                )*}
            }
        }
    };
}

errors! {
    AddrInUse EADDRINUSE,
    AddrNotAvailable EADDRNOTAVAIL,
    BrokenPipe EPIPE,
    ConnectionAborted ECONNABORTED,
    ConnectionRefused ECONNREFUSED,
    ConnectionReset ECONNRESET,
    HostUnreachable EHOSTUNREACH,
    InvalidData EMSGSIZE,
    InvalidInput EINVAL,
    NotConnected ENOTCONN,
    TimedOut ETIMEDOUT,
    WouldBlock EWOULDBLOCK,
}
