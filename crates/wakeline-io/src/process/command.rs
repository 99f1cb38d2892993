//! What to run, and how.

use std::ffi::OsStr;
use std::io;
#[cfg(unix)]
use std::os::unix::process::CommandExt;
#[cfg(windows)]
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{self, ExitStatus, Output, Stdio};

use super::Child;
use crate::error::during;

/// A program to run. It is built like a [`std::process::Command`], and no shell is involved.
#[derive(Debug)]
pub struct Command {
    std: process::Command,
    kill_on_drop: bool,
}

/// Methods that hand their arguments to the standard library's method of the same name.
macro_rules! setters {
    ($($(#[$doc:meta])* fn $name:ident[$($generics:tt)*]($($arg:ident: $type:ty),*);)*) => {$(
        $(#[$doc])*
        pub fn $name<$($generics)*>(&mut self, $($arg: $type),*) -> &mut Command {
            self.std.$name($($arg),*);
            self
        }
    )*};
}

impl Command {
    /// A command for `program`, which inherits our environment and working directory.
    pub fn new<S: AsRef<OsStr>>(program: S) -> Command {
        process::Command::new(program).into()
    }

    setters! {
        /// Adds one argument.
        fn arg[S: AsRef<OsStr>](arg: S);
        /// Adds several arguments.
        fn args[I: IntoIterator<Item = S>, S: AsRef<OsStr>](args: I);
        /// Sets an environment variable.
        fn env[K: AsRef<OsStr>, V: AsRef<OsStr>](key: K, val: V);
        /// Sets several environment variables.
        fn envs[I: IntoIterator<Item = (K, V)>, K: AsRef<OsStr>, V: AsRef<OsStr>](vars: I);
        /// Removes an environment variable.
        fn env_remove[K: AsRef<OsStr>](key: K);
        /// Removes every environment variable.
        fn env_clear[]();
        /// Sets the working directory.
        fn current_dir[P: AsRef<Path>](dir: P);
        /// Sets where standard input comes from. It is inherited by default.
        fn stdin[T: Into<Stdio>](cfg: T);
        /// Sets where standard output goes. It is inherited by default.
        fn stdout[T: Into<Stdio>](cfg: T);
        /// Sets where standard error goes. It is inherited by default.
        fn stderr[T: Into<Stdio>](cfg: T);
        /// Sets the child's user id.
        #[cfg(unix)]
        fn uid[](id: u32);
        /// Sets the child's group id.
        #[cfg(unix)]
        fn gid[](id: u32);
        /// Sets the name that the child sees as its own.
        #[cfg(unix)]
        fn arg0[S: AsRef<OsStr>](arg: S);
        /// Puts the child in a process group; 0 makes a new one.
        #[cfg(unix)]
        fn process_group[](pgroup: i32);
        /// Sets `CreateProcess`'s `dwCreationFlags`.
        #[cfg(windows)]
        fn creation_flags[](flags: u32);
        /// Appends text to the command line without quoting it.
        #[cfg(windows)]
        fn raw_arg[S: AsRef<OsStr>](text_to_append_as_is: S);
    }

    /// Runs `f` in the child, between `fork` and `exec`.
    ///
    /// # Safety
    ///
    /// As for [`CommandExt::pre_exec`]: `f` may do only what is async-signal-safe.
    #[cfg(unix)]
    #[allow(unsafe_code)]
    pub unsafe fn pre_exec<F>(&mut self, f: F) -> &mut Command
    where
        F: FnMut() -> io::Result<()> + Send + Sync + 'static,
    {
        // SAFETY: the caller has made the same promise to us.
        unsafe { self.std.pre_exec(f) };
        self
    }

    /// Makes dropping the [`Child`] kill it. Off by default.
    pub fn kill_on_drop(&mut self, kill_on_drop: bool) -> &mut Command {
        self.kill_on_drop = kill_on_drop;
        self
    }

    /// Whether [`kill_on_drop`](Self::kill_on_drop) is set.
    pub fn get_kill_on_drop(&self) -> bool {
        self.kill_on_drop
    }

    /// The standard library's command inside.
    pub fn as_std(&self) -> &process::Command {
        &self.std
    }

    /// The standard library's command inside, for settings that are missing here.
    pub fn as_std_mut(&mut self) -> &mut process::Command {
        &mut self.std
    }

    /// Returns the standard library's command, which has no `kill_on_drop`.
    pub fn into_std(self) -> process::Command {
        self.std
    }

    /// Starts the program. An error names it.
    pub fn spawn(&mut self) -> io::Result<Child> {
        let child = self
            .std
            .spawn()
            .and_then(|child| Child::new(child, self.kill_on_drop));
        child.map_err(|error| during(format_args!("run {:?}", self.std.get_program()), error))
    }

    /// Starts the program now, and returns a future of its exit status. Any pipes are closed.
    ///
    /// Dropping the future is dropping the [`Child`].
    pub fn status(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + use<> {
        let child = self.spawn();
        async {
            let mut child = child?;
            // Nobody can read these, and a child that filled one would never end.
            (child.stdout, child.stderr) = (None, None);
            child.wait().await
        }
    }

    /// Starts the program now, and returns a future of its exit status and all that it wrote.
    /// Standard output and standard error become pipes, whatever they were set to.
    ///
    /// Dropping the future is dropping the [`Child`].
    pub fn output(&mut self) -> impl Future<Output = io::Result<Output>> + use<> {
        let child = self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        async { child?.wait_with_output().await }
    }
}

impl From<process::Command> for Command {
    fn from(std: process::Command) -> Command {
        Command {
            std,
            kill_on_drop: false,
        }
    }
}
