//! Clean build time and dependency count of `programs/job.rs`, on tokio, on the drop-in and on
//! the facade.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Div;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::{print_head, print_row};
use crate::meter::nanos_since;
use crate::series::{Series, Unit};

const JOB: &str = include_str!("../../programs/job.rs");
const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// The job as a user's package, with the fewest features that it needs.
struct Package {
    name: &'static str,
    directory: TempDir,
}

pub(crate) fn run(runs: u16, with_http: bool) -> Result<()> {
    let features = if with_http {
        "--features=http"
    } else {
        "--features="
    };
    let columns = ["runtime", "dependencies", "clean debug build", "÷ tokio's"];
    print_head("Build cost", &columns.map(String::from));
    let drop_in = Path::new(HERE).with_file_name("wakeline-tokio");
    let patch = format!("[patch.crates-io]\ntokio.path = {drop_in:?}");
    let packages = [
        Package::for_tokio("tokio", "1", "")?,
        Package::for_tokio("the drop-in", "1.999", &patch)?,
        Package::on_facade()?,
    ];
    // This comes first because it also downloads, which is not to be timed.
    let counts = packages.each_ref().map(|it| it.dependencies(features));
    let times = Series::alternating(&packages, runs, |it| it.time_build(features))?;
    for ((package, count), time) in packages.iter().zip(counts).zip(&times) {
        package.cargo(&["run", features])?;
        print_row(&[
            package.name.to_owned(),
            count?.to_string(),
            time.show(Unit::Nanoseconds),
            time.paired(&times[0], f64::div).show(Unit::Ratio),
        ]);
    }
    Ok(())
}

impl Package {
    fn on_facade() -> Result<Self> {
        let path = Path::new(HERE).with_file_name("wakeline");
        let tables = format!(
            r#"[dependencies]
            wakeline = {{ path = {path:?}, default-features = false, features = ["macros"] }}
            [features]
            http = ["wakeline/http"]"#
        );
        Self::new("the facade", "wakeline", "wakeline::http", &tables)
    }

    fn for_tokio(name: &'static str, version: &str, patch: &str) -> Result<Self> {
        let features = ["io-util", "macros", "net", "rt-multi-thread", "time"];
        let tables = format!(
            r#"[dependencies]
            tokio = {{ version = {version:?}, features = {features:?} }}
            reqwest = {{ version = "0.13", default-features = false, optional = true }}
            [features]
            http = ["dep:reqwest"]
            {patch}"#
        );
        let package = Self::new(name, "tokio", "reqwest", &tables)?;
        if !patch.is_empty() {
            // The lock file holds reqwest to the real tokio.
            package.cargo(&["update", "reqwest"])?;
        }
        Ok(package)
    }

    fn new(name: &'static str, runtime: &str, http: &str, tables: &str) -> Result<Self> {
        let directory = TempDir::new()?;
        let root = directory.path();
        let header = "[workspace]\n[package]\nname = \"job\"\nedition = \"2024\"";
        fs::write(root.join("Cargo.toml"), format!("{header}\n{tables}\n"))?;
        // The versions that the other reports measure.
        let lock_file = Path::new(HERE).join("../../Cargo.lock");
        fs::copy(lock_file, root.join("Cargo.lock")).context("copy the workspace's Cargo.lock")?;
        fs::create_dir(root.join("src"))?;
        let names =
            format!("use {runtime} as rt;\n#[cfg(feature = \"http\")]\nuse {http}::Client;");
        fs::write(root.join("src/main.rs"), format!("{JOB}\n{names}\n"))?;
        Ok(Self { name, directory })
    }

    /// Counts every crate that is compiled, the runtime's own included.
    fn dependencies(&self, features: &str) -> Result<usize> {
        let tree = self.cargo(&["tree", "--prefix=none", "--no-dedupe", features])?;
        Ok(tree.lines().skip(1).collect::<BTreeSet<_>>().len())
    }

    fn time_build(&self, features: &str) -> Result<f64> {
        self.cargo(&["clean"])?;
        let start = Instant::now();
        self.cargo(&["build", features])?;
        Ok(nanos_since(start))
    }

    fn cargo(&self, arguments: &[&str]) -> Result<String> {
        let root = self.directory.path();
        let output = Command::new(env!("CARGO"))
            .arg("--quiet")
            .args(arguments)
            .current_dir(root)
            // A shared directory would shorten the build, and `clean` would empty it.
            .env("CARGO_TARGET_DIR", root.join("target"))
            .env("CARGO_BUILD_BUILD_DIR", root.join("target"))
            .stderr(Stdio::inherit())
            .output()?;
        let (name, status) = (self.name, output.status);
        ensure!(status.success(), "cargo {arguments:?} on {name}: {status}");
        Ok(String::from_utf8(output.stdout)?)
    }
}
