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
    pub MUTEX "mutex",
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
    /// A timer that is due this many nanoseconds after the zero of its reactor's clock. `u64::MAX` means never.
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
    #[inline]
    pub(crate) fn task(id: TaskId) -> Self {
        Self::TASK.with_detail(id.as_u64())
    }

    #[inline]
    const fn with_detail(self, detail: u64) -> Self {
        Self(self.0 | if detail < DETAIL { detail } else { DETAIL })
    }

    #[inline]
    pub(crate) fn direct_if(self, direct: bool) -> Self {
        Self(self.0 & !DIRECT | if direct { DIRECT } else { 0 })
    }

    /// Adds the [`subject`](Self::subject) to one of the constants.
    #[inline]
    pub const fn about(self, subject: u64) -> Self {
        self.with_detail(subject.saturating_add(1))
    }

    /// Which one of its kind is awaited, such as a descriptor or the number of a lock. Only the
    /// leaf and whoever shows the label know what the number means.
    pub fn subject(self) -> Option<u64> {
        match self.kind() {
            Self::TIMER | Self::TASK | Self::CHILDREN | Self::PROCESS => None,
            _ => (self.0 & DETAIL).checked_sub(1),
        }
    }

    /// The label without its subject, so that it equals its constant.
    pub fn bare(self) -> Self {
        self.subject().map_or(self, |_| self.kind())
    }

    /// Whether this is a join that has stored the task's own waker, and not a combinator's.
    pub fn is_direct(self) -> bool {
        self.0 & DIRECT != 0
    }

    /// The argument of [`timer`](Self::timer), rounded up to a microsecond, unless that was never.
    pub fn due_nanos(self) -> Option<u64> {
        let micros = self.detail_of(Self::TIMER)?;
        (micros < DETAIL).then_some(micros * 1_000)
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
