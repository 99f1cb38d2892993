//! What to run, and how.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{self, ExitStatus, Output, Stdio};

use wakeline_io::raw::os_error;

use super::Child;

/// A program to run, built like a [`std::process::Command`]. No shell is involved.
///
/// [`spawn`](Self::spawn) starts it, [`status`](Self::status) also waits for it, and
/// [`output`](Self::output) also collects what it prints.
///
/// ```
/// use tokio::process::Command;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
/// # #[cfg(unix)] {
/// let status = Command::new("sh").args(["-c", "exit $CODE"]).env("CODE", "3").status().await?;
/// assert_eq!(status.code(), Some(3));
/// # }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Command(wakeline_io::process::Command);

impl Command {
    /// A command for `program`, which inherits our environment and working directory.
    pub fn new<S: AsRef<OsStr>>(program: S) -> Command {
        process::Command::new(program).into()
    }

    /// Adds one argument.
    pub fn arg<S: AsRef<OsStr>>(&mut self, arg: S) -> &mut Command {
        self.0.arg(arg);
        self
    }

    /// Adds several arguments.
    pub fn args<I: IntoIterator<Item = S>, S: AsRef<OsStr>>(&mut self, args: I) -> &mut Command {
        self.0.args(args);
        self
    }

    /// Sets an environment variable.
    pub fn env<K: AsRef<OsStr>, V: AsRef<OsStr>>(&mut self, key: K, val: V) -> &mut Command {
        self.0.env(key, val);
        self
    }

    /// Sets several environment variables.
    pub fn envs<I: IntoIterator<Item = (K, V)>, K: AsRef<OsStr>, V: AsRef<OsStr>>(
        &mut self,
        vars: I,
    ) -> &mut Command {
        self.0.envs(vars);
        self
    }

    /// Removes an environment variable.
    pub fn env_remove<K: AsRef<OsStr>>(&mut self, key: K) -> &mut Command {
        self.0.env_remove(key);
        self
    }

    /// Removes every environment variable.
    pub fn env_clear(&mut self) -> &mut Command {
        self.0.env_clear();
        self
    }

    /// Sets the working directory.
    pub fn current_dir<P: AsRef<Path>>(&mut self, dir: P) -> &mut Command {
        self.0.current_dir(dir);
        self
    }

    /// Sets where standard input comes from. It is inherited by default.
    pub fn stdin<T: Into<Stdio>>(&mut self, cfg: T) -> &mut Command {
        self.0.stdin(cfg);
        self
    }

    /// Sets where standard output goes. It is inherited by default.
    pub fn stdout<T: Into<Stdio>>(&mut self, cfg: T) -> &mut Command {
        self.0.stdout(cfg);
        self
    }

    /// Sets where standard error goes. It is inherited by default.
    pub fn stderr<T: Into<Stdio>>(&mut self, cfg: T) -> &mut Command {
        self.0.stderr(cfg);
        self
    }

    /// Sets the child's user id.
    #[cfg(unix)]
    pub fn uid(&mut self, id: u32) -> &mut Command {
        self.0.uid(id);
        self
    }

    /// Sets the child's group id.
    #[cfg(unix)]
    pub fn gid(&mut self, id: u32) -> &mut Command {
        self.0.gid(id);
        self
    }

    /// Sets the name that the child sees as its own.
    #[cfg(unix)]
    pub fn arg0<S: AsRef<OsStr>>(&mut self, arg: S) -> &mut Command {
        self.0.arg0(arg);
        self
    }

    /// Puts the child in a process group; 0 makes a new one.
    #[cfg(unix)]
    pub fn process_group(&mut self, pgroup: i32) -> &mut Command {
        self.0.process_group(pgroup);
        self
    }

    /// Sets `CreateProcess`'s `dwCreationFlags`.
    #[cfg(windows)]
    pub fn creation_flags(&mut self, flags: u32) -> &mut Command {
        self.0.creation_flags(flags);
        self
    }

    /// Appends text to the command line without quoting it.
    #[cfg(windows)]
    pub fn raw_arg<S: AsRef<OsStr>>(&mut self, text_to_append_as_is: S) -> &mut Command {
        self.0.raw_arg(text_to_append_as_is);
        self
    }

    /// Makes dropping the [`Child`] kill it, and so too dropping the future of `status` or
    /// `output`. Off by default.
    pub fn kill_on_drop(&mut self, kill_on_drop: bool) -> &mut Command {
        self.0.kill_on_drop(kill_on_drop);
        self
    }

    /// Runs `f` in the child, between `fork` and `exec`.
    ///
    /// # Safety
    ///
    /// `f` may do only what is async-signal-safe.
    #[cfg(unix)]
    #[allow(unsafe_code)]
    pub unsafe fn pre_exec<F>(&mut self, f: F) -> &mut Command
    where
        F: FnMut() -> io::Result<()> + Send + Sync + 'static,
    {
        // SAFETY: the caller has made the same promise to us.
        unsafe { self.0.pre_exec(f) };
        self
    }

    /// Whether [`kill_on_drop`](Self::kill_on_drop) is set.
    pub fn get_kill_on_drop(&self) -> bool {
        self.0.get_kill_on_drop()
    }

    /// The standard library's command inside.
    pub fn as_std(&self) -> &process::Command {
        self.0.as_std()
    }

    /// The standard library's command inside, for settings that are missing here.
    pub fn as_std_mut(&mut self) -> &mut process::Command {
        self.0.as_std_mut()
    }

    /// Returns the standard library's command, which has no `kill_on_drop`.
    pub fn into_std(self) -> process::Command {
        self.0.into_std()
    }

    /// Starts the program. Its standard streams are ours, unless they were set.
    ///
    /// ```
    /// use std::process::Stdio;
    /// use tokio::io::AsyncWriteExt;
    /// use tokio::process::Command;
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// # #[cfg(unix)] {
    /// let mut sort = Command::new("sort").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    /// sort.stdin.take().unwrap().write_all(b"pear\nfig\n").await?;
    /// assert_eq!(sort.wait_with_output().await?.stdout, b"fig\npear\n");
    /// # }
    /// # Ok(()) }
    /// ```
    pub fn spawn(&mut self) -> io::Result<Child> {
        self.spawn_with(process::Command::spawn)
    }

    /// Like [`spawn`](Self::spawn), but has `with` start the program.
    pub fn spawn_with(
        &mut self,
        with: impl FnOnce(&mut process::Command) -> io::Result<process::Child>,
    ) -> io::Result<Child> {
        self.0.spawn_with(with).map(Child::new).map_err(os_error)
    }

    /// Starts the program now, and returns a future of its exit status. Any pipes are closed.
    ///
    /// Dropping the future leaves the program running, unless [`kill_on_drop`](Self::kill_on_drop)
    /// is set.
    pub fn status(&mut self) -> impl Future<Output = io::Result<ExitStatus>> + use<> {
        let status = self.0.status();
        async { status.await.map_err(os_error) }
    }

    /// Starts the program now, and returns a future of its exit status and all that it wrote.
    /// Standard output and standard error become pipes, whatever they were set to.
    ///
    /// Dropping the future leaves the program running, unless [`kill_on_drop`](Self::kill_on_drop)
    /// is set.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> std::io::Result<()> {
    /// # #[cfg(unix)] {
    /// let output = tokio::process::Command::new("basename").arg("/srv/app").output().await?;
    /// assert_eq!(output.stdout, b"app\n");
    /// # }
    /// # Ok(()) }
    /// ```
    pub fn output(&mut self) -> impl Future<Output = io::Result<Output>> + use<> {
        let output = self.0.output();
        async { output.await.map_err(os_error) }
    }
}

impl From<process::Command> for Command {
    fn from(std: process::Command) -> Command {
        Command(std.into())
    }
}
