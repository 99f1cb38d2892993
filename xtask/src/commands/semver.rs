//! Checks that programs written against the release still compile.
//!
//! The release's examples and integration tests become the targets of one scratch package, which
//! depends on today's crates with every released feature. It is only type-checked, in the
//! workspace's build directory, so it reuses the dependencies that clippy has checked.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Dependency, DependencyKind, MetadataCommand, Package};
use xshell::cmd;

use crate::api;
use crate::scratch::Scratch;
use crate::workspace::{TLS_RING, Workspace, directory, public_features};

/// The commit of the latest release.
const RELEASE: &str = "f81707f30532f48456a58c7f1d09050384c52820";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The released commit to check against
    #[arg(long, value_name = "COMMIT", default_value = RELEASE)]
    release: String,
    /// Also look for every released item and trait implementation in rustdoc's JSON
    #[arg(long)]
    items: bool,
    /// In a checkout without that commit, say so and succeed
    #[arg(long)]
    allow_missing_history: bool,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let revision = format!("{}^{{commit}}", args.release);
    let found = cmd!(
        workspace.sh,
        "git rev-parse --quiet --verify --end-of-options {revision}"
    );
    let Ok(commit) = found.ignore_stderr().read() else {
        let why = format!(
            "nothing was checked: git finds no commit {} here. It needs a clone with its history: \
             in a shallow one, run `git fetch --unshallow`",
            args.release
        );
        ensure!(args.allow_missing_history, why);
        eprintln!("SKIPPED semver: {why}");
        return Ok(());
    };
    let root = export(workspace, &commit)?;
    let manifest = root.join("Cargo.toml");
    let released = MetadataCommand::new()
        .manifest_path(manifest)
        .no_deps()
        .exec()?
        .packages;
    let libraries: Vec<_> = released
        .iter()
        .filter(|package| package.publish.is_none())
        .collect();
    for library in &libraries {
        check_features(library, today(workspace, &library.name)?)?;
    }

    let examples = released
        .iter()
        .filter(|package| directory(package).starts_with(root.join("examples")));
    let users: Vec<_> = libraries.iter().copied().chain(examples).collect();
    let (targets, count) = targets(&users);
    ensure!(count > 0, "{commit} has no example and no integration test");
    let tables = [
        targets,
        features(&libraries),
        dependencies(workspace, &users)?,
    ]
    .concat();
    let check = Scratch::new(workspace, "lib.rs", "", &tables)?;
    (check
        .cargo("check")
        .args(["--tests", "--examples", "--keep-going"])
        .run())
    .context("a program written against the release no longer compiles")?;
    eprintln!("the {count} examples and test suites of {commit:.7} compile against today's crates");

    if args.items {
        check_items(workspace, &libraries)?;
    }
    Ok(())
}

/// Unpacks `commit` in the build directory, unless an earlier run has.
fn export(workspace: &Workspace, commit: &str) -> Result<Utf8PathBuf> {
    let (sh, root) = (
        &workspace.sh,
        workspace.side_target_dir("semver").join(commit),
    );
    if !root.exists() {
        let (archive, partial) = (root.with_extension("tar"), root.with_extension("partial"));
        sh.create_dir(&partial)?;
        cmd!(sh, "git archive --output {archive} {commit}").run()?;
        cmd!(sh, "tar -xf {archive} -C {partial}").run()?;
        sh.remove_path(archive)?;
        std::fs::rename(partial, &root)?;
    }
    Ok(root)
}

fn today<'a>(workspace: &'a Workspace, name: &str) -> Result<&'a Package> {
    let found = workspace.libraries().find(|package| package.name == name);
    found.with_context(|| format!("the released crate {name} is no longer published"))
}

fn check_features(released: &Package, today: &Package) -> Result<()> {
    let name = &released.name;
    for feature in public_features(released) {
        ensure!(
            today.features.contains_key(feature),
            "{name} has lost its feature `{feature}`"
        );
    }
    let defaults = |package: &Package| package.features.get("default").cloned().unwrap_or_default();
    for feature in defaults(released) {
        ensure!(
            defaults(today).contains(&feature),
            "`{feature}` is no longer a default of {name}"
        );
    }
    Ok(())
}

fn enabled_features(library: &Package) -> impl Iterator<Item = &str> {
    public_features(library).filter(|name| *name != TLS_RING)
}

/// The manifest's tables for the examples and the integration tests, and their number.
fn targets(users: &[&Package]) -> (String, usize) {
    let (mut tables, mut library) = (Vec::new(), String::new());
    for package in users {
        // One example has a library, which becomes the scratch package's.
        let unpublished = package.targets.iter().filter(|_| package.publish.is_some());
        for target in unpublished.filter(|target| target.is_lib()) {
            let (name, path) = (&target.name, &target.src_path);
            library += &format!("[lib]\nname = {name:?}\npath = {path:?}\n");
        }
        for target in package
            .targets
            .iter()
            .filter(|target| target.is_test() || target.is_example())
        {
            let kind = if target.is_test() { "test" } else { "example" };
            let (name, path) = (
                format!("{}-{}", package.name, target.name),
                &target.src_path,
            );
            tables.push(format!("[[{kind}]]\nname = {name:?}\npath = {path:?}\n"));
        }
    }
    (library + &tables.concat(), tables.len())
}

/// Turns on what the tests have behind `cfg(feature = ..)`. Warnings are no break.
fn features(libraries: &[&Package]) -> String {
    let names = libraries.iter().flat_map(|library| library.features.keys());
    let names: BTreeSet<_> = names
        .filter(|name| !["default", TLS_RING].contains(&name.as_str()))
        .collect();
    let declared: String = names.iter().map(|name| format!("{name} = []\n")).collect();
    let default = Vec::from_iter(names);
    format!("[lints.rust]\nwarnings = 'allow'\n[features]\ndefault = {default:?}\n{declared}")
}

/// One dependency of the scratch package, with all that any of the users asks of it.
#[derive(Default)]
struct Merged<'a> {
    source: String,
    default_features: bool,
    features: BTreeSet<&'a str>,
}

/// The users' dependencies as they were released, with today's crates in place of the released ones.
fn dependencies(workspace: &Workspace, users: &[&Package]) -> Result<String> {
    let mut merged = BTreeMap::<String, Merged<'_>>::new();
    for package in users {
        let needed = |dependency: &&Dependency| dependency.kind != DependencyKind::Build;
        for dependency in package.dependencies.iter().filter(needed) {
            let table = match &dependency.target {
                Some(platform) => format!("target.{:?}.dependencies", platform.to_string()),
                None => "dependencies".to_owned(),
            };
            let entry = merged
                .entry(format!("{table}.{}", dependency.name))
                .or_default();
            entry.source = match (&dependency.path, today(workspace, &dependency.name)) {
                (Some(_), Ok(library)) => path(directory(library)),
                (Some(unpublished), Err(_)) => path(unpublished),
                (None, _) => format!("version = '{}'", dependency.req),
            };
            entry.default_features |= dependency.uses_default_features;
            entry
                .features
                .extend(dependency.features.iter().map(String::as_str));
        }
        if package.publish.is_none() {
            let entry = merged
                .entry(format!("dependencies.{}", package.name))
                .or_default();
            entry.source = path(directory(today(workspace, &package.name)?));
            entry.features.extend(enabled_features(package));
        }
    }
    let table = |(
        name,
        Merged {
            source,
            default_features,
            features,
        },
    )| {
        let features = Vec::from_iter(features);
        format!(
            "[{name}]\n{source}\ndefault-features = {default_features}\nfeatures = {features:?}\n"
        )
    };
    Ok(merged.into_iter().map(table).collect())
}

fn path(directory: &Utf8Path) -> String {
    format!("path = {directory:?}")
}

/// Finds what no released test uses. An item that has been hidden since still counts as present.
fn check_items(workspace: &Workspace, libraries: &[&Package]) -> Result<()> {
    let (mut before, mut now) = (String::new(), String::new());
    for library in libraries {
        // TLS needs a long C build, and adds only a few methods.
        let features = enabled_features(library).filter(|name| *name != "tls");
        let features = Vec::from_iter(features);
        let entry = |package: &Package| {
            let source = path(directory(package));
            format!(
                "{} = {{ {source}, default-features = false, features = {features:?} }}\n",
                package.name
            )
        };
        before += &entry(library);
        now += &entry(today(workspace, &library.name)?);
    }
    let names: Vec<&str> = libraries
        .iter()
        .map(|library| library.name.as_str())
        .collect();
    let released = api::of(workspace, "released", &before, &names, api::Hidden::Omit)?;
    let current = api::of(workspace, "current", &now, &names, api::Hidden::Include)?;
    api::require(&released, &current, "the release")
}
