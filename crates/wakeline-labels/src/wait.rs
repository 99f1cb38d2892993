//! One thing that a task waits on, packed into a word.

use core::fmt;

use crate::TaskId;

/// Bits 0 to 52 hold an id, a count or a deadline.
const DETAIL: u64 = (1 << KIND_SHIFT) - 1;
/// Bits 53 to 58 hold the kind: an index into `NAMES`.
const KIND_SHIFT: u32 = 53;
/// The waker that was stored is the task's own.
const DIRECT: u64 = 1 << 59;
/// The bits from here up are free for whoever stores the label.
pub(crate) const BITS: u32 = 60;

/// What a pending task waits on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wait(pub(crate) u64);

macro_rules! kinds {
    ($($visibility:vis $kind:ident $name:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Kind { $($kind,)* }

        const NAMES: &[&str] = &[$($name,)*];

        #[cfg_attr(not(feature = "std"), allow(dead_code))]
        impl Wait {$(
            #[doc = concat!("Shown as \"", $name, "\".")]
            $visibility const $kind: Self = Self((Kind::$kind as u64) << KIND_SHIFT);
        )*}
    };
}

kinds! {
    pub(crate) MORE "more",
    TIMER "timer",
    TASK "task",
    pub(crate) MUTEX "mutex",
    CHILDREN "child futures",
    pub RWLOCK "read-write lock",
    pub SEMAPHORE "semaphore",
    pub NOTIFY "notification",
    pub BARRIER "barrier",
    pub ONCE_CELL "once cell",
    pub CANCELLATION "cancellation",
    pub CHANNEL_SEND "channel send",
    pub CHANNEL_RECEIVE "channel receive",
    pub SOCKET_READ "socket read",
    pub SOCKET_WRITE "socket write",
    pub ACCEPT "socket accept",
    pub CONNECT "socket connect",
    pub DESCRIPTOR_READ "descriptor read",
    pub DESCRIPTOR_WRITE "descriptor write",
    pub BLOCKING_JOB "blocking job",
    pub BLOCK_IN_PLACE "block_in_place",
    pub PROCESS "child process",
    pub SIGNAL "signal",
    pub JOIN_SET "join set",
    pub FOREVER "nothing, on purpose",
    pub CHANNEL_CLOSE "channel close",
}

impl Wait {
    /// A timer that is due this many nanoseconds after the `epoch`. `u64::MAX` means never.
    #[inline]
    pub const fn timer(nanos: u64) -> Self {
        Self::TIMER.with_detail(nanos.saturating_add(999) / 1_000)
    }

    /// A set of futures that have wakers of their own.
    #[inline]
    pub const fn children(count: usize) -> Self {
        Self::CHILDREN.with_detail(count as u64)
    }

    /// The end of the child process with this id.
    #[inline]
    pub const fn process(id: u32) -> Self {
        Self::PROCESS.with_detail(id as u64)
    }

    /// The end of the task with this id.
    #[doc(hidden)]
    #[inline]
    pub fn task(id: TaskId) -> Self {
        Self::TASK.with_detail(id.as_u64())
    }

    #[inline]
    pub(crate) const fn with_detail(self, detail: u64) -> Self {
        Self(self.0 | if detail < DETAIL { detail } else { DETAIL })
    }

    #[inline]
    pub(crate) fn direct_if(self, direct: bool) -> Self {
        Self(self.0 & !DIRECT | if direct { DIRECT } else { 0 })
    }

    /// Adds to a socket's label the number by which its addresses are looked up.
    #[doc(hidden)]
    #[inline]
    pub const fn on_socket(self, number: u64) -> Self {
        self.with_detail(number + 1)
    }

    /// The label without that number, so that a socket's equals its constant.
    #[doc(hidden)]
    pub fn without_socket(self) -> Self {
        self.socket().map_or(self, |_| self.kind())
    }

    fn socket(self) -> Option<u64> {
        let kinds = [
            Self::SOCKET_READ,
            Self::SOCKET_WRITE,
            Self::ACCEPT,
            Self::CONNECT,
        ];
        kinds
            .into_iter()
            .find_map(|kind| self.detail_of(kind))?
            .checked_sub(1)
    }

    /// The label without its deadline, id or count, for grouping like waits.
    pub fn kind(self) -> Self {
        Self(self.0 & !(DETAIL | DIRECT))
    }

    fn detail_of(self, kind: Self) -> Option<u64> {
        (self.kind() == kind).then_some(self.0 & DETAIL)
    }

    /// The task whose `JoinHandle` is awaited.
    pub fn joined_task(self) -> Option<TaskId> {
        TaskId::from_u64(self.detail_of(Self::TASK)?)
    }
}

#[cfg(feature = "std")]
pub use with_std::{DESCRIBE_SOCKET, epoch};

#[cfg(feature = "std")]
mod with_std {
    use std::string::String;
    use std::sync::{LazyLock, OnceLock};
    use std::time::{Duration, Instant};

    use super::{DETAIL, DIRECT, TaskId, Wait};
    use crate::holder;

    /// Turns the number in a socket's label into its addresses. The I/O layer sets it.
    #[doc(hidden)]
    pub static DESCRIBE_SOCKET: OnceLock<fn(u64) -> Option<String>> = OnceLock::new();

    /// The moment that the deadlines in labels count from. It is the same across the process.
    #[doc(hidden)]
    #[inline]
    pub fn epoch() -> Instant {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
        *EPOCH
    }

    impl Wait {
        /// When the timer is due, to the microsecond, unless that is never.
        pub fn deadline(self) -> Option<Instant> {
            let micros = self
                .detail_of(Self::TIMER)
                .filter(|&micros| micros < DETAIL)?;
            epoch().checked_add(Duration::from_micros(micros))
        }

        /// The addresses of the awaited socket. They are looked up by this call.
        #[doc(hidden)]
        pub fn socket_addresses(self) -> Option<String> {
            DESCRIBE_SOCKET.get()?(self.socket()?)
        }

        /// The number of the awaited mutex.
        #[doc(hidden)]
        pub fn mutex_number(self) -> Option<u64> {
            self.detail_of(Self::MUTEX)
        }

        /// The task that locked the awaited mutex, if it is still locked.
        pub fn lock_holder(self) -> Option<TaskId> {
            holder::look_up(self.detail_of(Self::MUTEX)?).map(|held| held.task)
        }

        /// The one task that has to run for this wait to end, where that is certain.
        pub fn blocker(self) -> Option<TaskId> {
            if self.0 & DIRECT == 0 {
                return None;
            }
            self.joined_task().or_else(|| {
                let held = holder::look_up(self.detail_of(Self::MUTEX)?)?;
                (!held.may_travel).then_some(held.task)
            })
        }
    }
}

/// The kind of wait, with the id of a task or a process, or the number of children.
impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(count @ 1..) = self.detail_of(Self::CHILDREN) {
            let plural = if count == 1 { "" } else { "s" };
            return write!(f, "{count} child future{plural}");
        }
        f.write_str(NAMES[(self.kind().0 >> KIND_SHIFT) as usize])?;
        if let Some(id @ 1..) = self.detail_of(Self::PROCESS) {
            return write!(f, " {id}");
        }
        self.joined_task().map_or(Ok(()), |id| write!(f, " {id}"))
    }
}

impl fmt::Debug for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wait({self})")
    }
}

/// A step of a traced poll.
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations, missing_docs)]
pub enum Event<'a> {
    /// A leaf stores the waker.
    WakerCloned,
    /// A leaf has labelled its wait.
    Wait(Wait),
    /// What that leaf waits for. `record` is the number under which its holders are recorded.
    Resource {
        name: &'a dyn fmt::Display,
        state: &'a dyn fmt::Display,
        record: Option<u64>,
    },
    /// A label of the user's begins to apply.
    EnterLabel(&'a dyn fmt::Display),
    /// It ends.
    LeaveLabel { pending: bool },
}
