//! Builds a program that is written for tokio, on tokio or on the drop-in.
//!
//! Each build is a package of its own, since a patch applies to a whole workspace.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Result, ensure};

const HERE: &str = env!("CARGO_MANIFEST_DIR");

/// A program in `programs/`.
pub(crate) struct Program {
    name: &'static str,
    source: &'static str,
    tokio_features: &'static [&'static str],
    dependencies: &'static str,
}

const SERVICE_DEPENDENCIES: &str = r#"
axum = { version = "0.8", default-features = false, features = ["http1", "http2", "tokio"] }
redis = { version = "1", default-features = false, features = ["tokio-comp"] }
reqwest = { version = "0.13", default-features = false, features = ["http2"] }
tempfile = "3"
tower = { version = "0.5", features = ["buffer", "limit", "timeout", "util"] }
tower-http = { version = "0.6", features = ["fs"] }"#;

pub(crate) const WHOLE: Program = Program {
    name: "whole",
    source: "whole.rs",
    tokio_features: &["full"],
    dependencies: SERVICE_DEPENDENCIES,
};

pub(crate) const MIXED: Program = Program {
    name: "mixed",
    source: "mixed.rs",
    ..WHOLE
};

pub(crate) const EVERYDAY: Program = Program {
    name: "everyday",
    source: "everyday/main.rs",
    tokio_features: &["full", "test-util"],
    dependencies: r#"
futures-util = { version = "0.3", default-features = false, features = ["sink"] }
nix = { version = "0.30", features = ["resource"] }
tempfile = "3"
tokio-util = { version = "0.7", features = ["codec"] }"#,
};

/// Builds `program`, on the drop-in if `patched`, and returns the executable.
pub(crate) fn build(program: &Program, patched: bool) -> Result<PathBuf> {
    let (here, side) = (Path::new(HERE), if patched { "drop-in" } else { "real" });
    let name = format!("{}-{side}", program.name);
    let target = here.join("../../target/whole-programs");
    let folder = target.join(&name);
    let source = here.join("programs").join(program.source);
    let drop_in = here.with_file_name("wakeline-tokio");
    let (version, patch) = if patched {
        (
            "1.999",
            format!("[patch.crates-io]\ntokio.path = {drop_in:?}"),
        )
    } else {
        ("1", String::new())
    };
    let (dependencies, features) = (program.dependencies, program.tokio_features);
    let manifest = format!(
        "[workspace]\n[package]\nname = {name:?}\nedition = '2024'\n\
         [[bin]]\nname = {name:?}\npath = {source:?}\n[dependencies]{dependencies}\n\
         tokio = {{ version = {version:?}, features = {features:?} }}\n{patch}\n"
    );
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    // The versions that the other reports measure.
    fs::copy(here.join("../../Cargo.lock"), folder.join("Cargo.lock"))?;

    let cargo = |arguments: &[&str]| {
        let output = Command::new(env!("CARGO"))
            .args(arguments)
            .current_dir(&folder)
            .env("CARGO_TARGET_DIR", &target)
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(
            output.status.success(),
            "cargo {arguments:?} failed in {}",
            folder.display()
        );
        Ok(String::from_utf8(output.stdout)?)
    };
    let tokio = cargo(&["tree", "--invert=tokio", "--depth=0"])?;
    ensure!(
        tokio.contains("v1.999.") == patched,
        "the {name} build got {tokio}"
    );
    cargo(&["build", "--release"])?;
    Ok(target.join(format!("release/{name}{}", env::consts::EXE_SUFFIX)))
}
