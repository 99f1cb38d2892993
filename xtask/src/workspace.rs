//! The checkout that the commands work on.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Metadata, MetadataCommand, Package};
use xshell::{Cmd, Shell};

/// The second TLS provider. It is a long C build, and goes unused whenever the first is on too.
pub(crate) const TLS_RING: &str = "tls-ring";

/// Its terminal library is a long build, so only `cargo xtask console` checks it.
pub(crate) const CONSOLE: &str = "wakeline-console";

pub(crate) struct Workspace {
    /// Starts in the root of the checkout.
    pub(crate) sh: Shell,
    metadata: Metadata,
}

impl Workspace {
    pub(crate) fn load() -> Result<Self> {
        let metadata = MetadataCommand::new().no_deps().exec()?;
        let sh = Shell::new()?;
        sh.change_dir(&metadata.workspace_root);
        Ok(Self { sh, metadata })
    }

    pub(crate) fn root(&self) -> &Utf8Path {
        &self.metadata.workspace_root
    }

    pub(crate) fn target_dir(&self) -> &Utf8Path {
        &self.metadata.target_directory
    }

    /// A build directory for other compiler flags, which would otherwise evict the usual build.
    pub(crate) fn side_target_dir(&self, name: &str) -> Utf8PathBuf {
        self.target_dir().join(name)
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = &Package> {
        self.metadata.packages.iter()
    }

    /// The package named `tokio`.
    pub(crate) fn drop_in(&self) -> &Package {
        let found = self.members().find(|package| package.name == "tokio");
        found.expect("the drop-in is a member")
    }

    /// The members that are published.
    pub(crate) fn libraries(&self) -> impl Iterator<Item = &Package> {
        self.members().filter(|package| package.publish.is_none())
    }

    /// What users depend on: the libraries and the drop-in.
    pub(crate) fn products(&self) -> impl Iterator<Item = &Package> {
        self.libraries().chain([self.drop_in()])
    }
}

pub(crate) fn directory(package: &Package) -> &Utf8Path {
    let manifest = &package.manifest_path;
    manifest.parent().expect("a manifest is in a directory")
}

/// Cargo's arguments to select `packages`.
pub(crate) fn select<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Vec<String> {
    let argument = |package: &Package| format!("--package={}@{}", package.name, package.version);
    packages.into_iter().map(argument).collect()
}

/// The features of `package` that a user may name.
pub(crate) fn public_features(package: &Package) -> impl Iterator<Item = &str> {
    let names = package.features.keys().map(String::as_str);
    names.filter(|name| *name != "default" && !name.starts_with("__"))
}

/// Cargo's argument to turn on the features of `packages`, apart from those in `except`.
pub(crate) fn features<'a>(
    packages: impl IntoIterator<Item = &'a Package>,
    except: &[&str],
) -> String {
    let mut list = Vec::new();
    for package in packages {
        // That one changes the C library of every program in the build. `cargo xtask sim` tests it.
        let is_wanted = |name: &&str| !except.contains(name) && !name.ends_with("override-libc");
        let wanted = public_features(package).filter(is_wanted);
        list.extend(wanted.map(|name| format!("{}/{name}", package.name)));
    }
    format!("--features={}", list.join(","))
}

/// Runs a `cargo test` that picks tests by a filter, and fails if the filter picked none.
pub(crate) fn run_some_tests(command: Cmd<'_>) -> Result<()> {
    let text = command.to_string();
    eprintln!("$ {text}");
    let mut child = Command::from(command).stdout(Stdio::piped()).spawn()?;
    let stdout = child.stdout.take().context("no pipe from cargo")?;
    let mut any_passed = false;
    for line in BufReader::new(stdout).split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        println!("{line}");
        any_passed |= line.starts_with("test result: ") && !line.contains(" 0 passed");
    }
    ensure!(child.wait()?.success(), "`{text}` failed");
    ensure!(any_passed, "`{text}` ran no test");
    Ok(())
}
