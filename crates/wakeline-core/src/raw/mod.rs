//! The crate's unsafe code. Most of it is the task: one allocation, reached through untyped pointers.
//!
//! ```text
//! Runnable ───┐    ┌────────────────────────────────────────────────────────┐
//! JoinHandle ─┤    │ Header     state, vtable, id, labels, the join waker   │
//! Waker ──────┼──> │ scheduler  where to queue the task                     │
//! Task ───────┘    │ stage      the future, then its result, then nothing   │
//!                  └────────────────────────────────────────────────────────┘
//! ```
//!
//! # Invariants
//!
//! The `SAFETY` comments in this module cite these by number.
//!
//! 1. Each of the four pointer types is a *holder*, recorded in the state word. The allocation
//!    lives until the last holder leaves, and the transition that sees that says `Next::Free`.
//! 2. Until `DONE`, only the holder of `CLAIMED`, the `Runnable`, touches the stage. The future
//!    is never moved, and is dropped in place before `DONE` is set.
//! 3. From `DONE` on, the stage is the `JoinHandle`'s if `HANDLE` was set at that moment, and
//!    otherwise the finisher's. That party empties it before it leaves.
//! 4. The join waker's slot is the `JoinHandle`'s while `JOIN_WAKER` is clear. If `JOIN_WAKER` is
//!    set when `DONE` is, the slot is the finisher's for good. Otherwise nobody touches it.
//! 5. The vtable, a `Runnable<S>` and a `JoinHandle<T>` agree with the types that the cell was
//!    built with. The cell is `repr(C)`, so the header and the scheduler are found without `F`.
//! 6. A future that is not `Send` is touched only on the thread that built its task. Elsewhere the
//!    task is marked `LEAKED`, and its stage is then never touched, or freed. An output that is not
//!    `Send` stays on that thread too: it is dropped by the finisher, or goes to a `JoinHandle`
//!    that is not `Send` either.
//! 7. A thread's frame points to a task only while that thread has the task's claim, or is dropping
//!    its result as a holder.
//! 8. An `AnyBox` and a slot's view have the address of a `&'static TypeTag` of their value's type,
//!    which no other tag can have. A view borrows from the scope of its entry or of an outer one,
//!    which is held by an `Arc`, is only ever shared, and leaves the stack no sooner than the view.
//! 9. The header's `holds` says which field of the stage is alive, if any. It belongs to whoever may
//!    touch the stage.
//!
//! Everything else in the header is atomic or never changes.

mod builder;
mod cell;
pub(crate) mod frame;
mod header;
mod join;
mod polling;
mod runnable;
#[cfg(feature = "std")]
pub(crate) mod slots;
pub(crate) mod stamped;
mod task;
pub(crate) mod thread;
mod waker;

pub use builder::TaskBuilder;
pub use join::JoinHandle;
pub use polling::{Polling, PollingSlot};
pub use runnable::Runnable;
pub use task::Task;
pub(crate) use waker::is_task_waker;
