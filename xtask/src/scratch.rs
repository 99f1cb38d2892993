//! A user's project: a package outside the checkout that depends on our crates.

use anyhow::Result;
use cargo_metadata::camino::Utf8Path;
use xshell::{Cmd, TempDir, cmd};

use crate::workspace::Workspace;

/// With the workspace's profile and build directory, it reuses the workspace's build of aws-lc.
const HEADER: &str = r#"
[workspace]
[package]
name = "scratch"
edition = "2024"
[profile.dev.package."*"]
debug = false
"#;

pub(crate) struct Scratch<'a> {
    workspace: &'a Workspace,
    directory: TempDir,
}

impl<'a> Scratch<'a> {
    /// A package with `source` as `src/<file>`, and `tables` at the end of its manifest.
    pub(crate) fn new(
        workspace: &'a Workspace,
        file: &str,
        source: &str,
        tables: &str,
    ) -> Result<Self> {
        let sh = &workspace.sh;
        let directory = sh.create_temp_dir()?;
        let path = directory.path();
        sh.write_file(path.join("Cargo.toml"), format!("{HEADER}\n{tables}\n"))?;
        sh.write_file(path.join("src").join(file), source)?;
        // The versions that the workspace is tested with, which are also already downloaded.
        sh.copy_file("Cargo.lock", path)?;
        Ok(Self {
            workspace,
            directory,
        })
    }

    pub(crate) fn cargo(&self, subcommand: &str) -> Cmd<'a> {
        self.cargo_in(subcommand, self.workspace.target_dir())
    }

    pub(crate) fn cargo_in(&self, subcommand: &str, target: &Utf8Path) -> Cmd<'a> {
        self.cargo_without_building(subcommand)
            .arg("--target-dir")
            .arg(target)
    }

    pub(crate) fn cargo_without_building(&self, subcommand: &str) -> Cmd<'a> {
        let manifest = self.directory.path().join("Cargo.toml");
        cmd!(
            self.workspace.sh,
            "cargo {subcommand} --manifest-path {manifest}"
        )
    }

    /// Prints the dependencies that the package has on this platform, as JSON.
    pub(crate) fn metadata(&self) -> Cmd<'a> {
        let options = [
            "--quiet",
            "--format-version=1",
            "--filter-platform=host-tuple",
        ];
        self.cargo_without_building("metadata").args(options)
    }
}
