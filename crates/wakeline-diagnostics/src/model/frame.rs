//! A place in the program's code.

use std::sync::Arc;

/// A function on a stack, or one that is suspended at an await.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    /// Its path. An `async` block or a closure has that of the function around it.
    pub function: String,
    /// The crate that the code is in, as far as its file or its name tells.
    pub crate_name: String,
    /// Its file, if the build has line tables. One under the working directory is relative to it.
    pub file: Option<String>,
    /// The line of the call or the await, if the build has line tables.
    pub line: Option<u32>,
    /// The column, likewise.
    pub column: Option<u32>,
    /// It comes from a registry or a git dependency. With no line tables, that is a guess.
    pub is_library: bool,
    /// It is an `async` body. In a chain of awaits a closure counts too, since it may keep a guard.
    pub is_body: bool,
    /// With no line tables, where each of the program's `async` bodies in this function begins, as
    /// `src/main.rs:12`. Inlining can put several in one. Only on Linux on x86-64.
    pub bodies: Vec<String>,
}

/// Where a thread is, in a poll or a blocking job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stack {
    /// What it is doing.
    pub activity: Activity,
    /// The function that the program's innermost frame has called.
    pub call: Option<String>,
    /// Innermost first, without those of the runtime and std.
    pub frames: Arc<[Frame]>,
}

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// It runs, or waits for a core or for memory.
    Computing,
    /// It is asleep in a call that takes a lock.
    Locking,
    /// It is asleep in any other call.
    Blocked,
}

/// The frames of the program's own code, as far as that is known.
pub(crate) fn own(frames: &[Frame]) -> impl Iterator<Item = &Frame> + Clone {
    frames.iter().filter(|frame| !frame.is_library)
}

impl Stack {
    pub(crate) fn own_frames(&self) -> impl Iterator<Item = &Frame> + Clone {
        own(&self.frames)
    }
}
