//! Uses the crates as somebody without the checkout would.

use std::path::Path;

use anyhow::{Result, ensure};
use cargo_metadata::Package;
use xshell::cmd;

use crate::scratch::Scratch;
use crate::workspace::{Workspace, public_features, select};

const DEMO_JOB: &str = include_str!("../../programs/demo_job.rs");
const THREE_LAYERS: &str = include_str!("../../programs/three_layers.rs");

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    workspace.libraries().try_for_each(check_metadata)?;

    let unpacked = workspace.sh.create_temp_dir()?;
    let patches = package(workspace, unpacked.path())?;
    let layers = ["executor", "timer", "combinators"].map(|name| format!("wakeline-{name} = '*'"));
    let repository = format!("file://{}", workspace.root());
    let programs = [
        (DEMO_JOB, format!("wakeline = '*'\n{patches}")),
        (THREE_LAYERS, format!("{}\n{patches}", layers.join("\n"))),
        (DEMO_JOB, format!("wakeline.git = {repository:?}")),
    ];
    for (source, dependencies) in programs {
        let tables = format!("[dependencies]\n{dependencies}");
        let scratch = Scratch::new(workspace, "main.rs", source, &tables)?;
        scratch.cargo("run").run()?;
    }
    check_each_feature(workspace)
}

fn check_metadata(package: &Package) -> Result<()> {
    let fields = [
        ("description", package.description.is_some()),
        ("license", package.license.is_some()),
        ("readme", package.readme.is_some()),
        ("rust-version", package.rust_version.is_some()),
        ("keywords", !package.keywords.is_empty()),
        ("categories", !package.categories.is_empty()),
    ];
    for (field, present) in fields {
        ensure!(present, "{} has no `{field}`", package.name);
    }
    Ok(())
}

/// Somebody will turn on one feature and no other.
fn check_each_feature(workspace: &Workspace) -> Result<()> {
    for package in workspace.libraries() {
        let name = package.name.as_str();
        for feature in public_features(package) {
            cmd!(
                workspace.sh,
                "cargo clippy -p {name} --no-default-features --features {feature} -- -D warnings"
            )
            .run()?;
        }
    }
    Ok(())
}

/// Packages the libraries, unpacks them in `destination`, and returns a manifest table that puts
/// them in the registry's place.
fn package(workspace: &Workspace, destination: &Path) -> Result<String> {
    let sh = &workspace.sh;
    let packages = select(workspace.libraries());
    cmd!(sh, "cargo package {packages...} --no-verify --allow-dirty").run()?;
    let mut patches = String::from("[patch.crates-io]\n");
    for Package { name, version, .. } in workspace.libraries() {
        let folder = format!("{name}-{version}");
        let archive = workspace
            .target_dir()
            .join(format!("package/{folder}.crate"));
        cmd!(sh, "tar -xzf {archive} -C {destination}").run()?;
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            let shipped = destination.join(&folder).join(licence).is_file();
            ensure!(
                shipped,
                "{folder} lacks {licence}: link to the one at the root"
            );
        }
        patches += &format!("{name}.path = {:?}\n", destination.join(folder));
    }
    Ok(patches)
}
