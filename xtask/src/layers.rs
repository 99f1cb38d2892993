//! The layer table, and the checks that hold the workspace to it.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use cargo_metadata::DependencyKind;
use xshell::cmd;

use crate::workspace::{Workspace, directory, features, select};

/// What a layer may depend on.
enum Below {
    /// These layers. One that ends in `?` only behind a feature.
    Only(&'static [&'static str]),
    /// Every layer listed before it, but the drop-in.
    Earlier,
}

/// Every published crate, as `wakeline-<layer>`, and the drop-in. The facade is `wakeline` itself.
const LAYERS: &[(&str, Below)] = &[
    ("core", Below::Only(&[])),
    ("util", Below::Only(&["core"])),
    ("diagnostics", Below::Only(&["core", "util"])),
    ("executor", Below::Only(&["core", "util", "diagnostics"])),
    ("reactor", Below::Only(&["core", "util"])),
    ("timer", Below::Only(&["core", "reactor"])),
    ("io", Below::Only(&["core", "util", "reactor"])),
    (
        "http",
        Below::Only(&["core", "util", "reactor", "io", "timer", "sync"]),
    ),
    ("combinators", Below::Only(&["core", "util"])),
    (
        "sync",
        Below::Only(&["core", "util", "diagnostics", "timer?"]),
    ),
    ("trace", Below::Only(&["core"])),
    (
        "inspect",
        Below::Only(&["core", "util", "diagnostics", "executor", "trace?"]),
    ),
    (
        "runtime",
        Below::Only(&[
            "core",
            "util",
            "diagnostics",
            "executor",
            "reactor",
            "io",
            "trace",
            "inspect?",
        ]),
    ),
    (
        "sim",
        Below::Only(&["core", "util", "reactor", "runtime", "trace"]),
    ),
    ("macros", Below::Only(&[])),
    // Cargo refuses a patch from which tokio can be reached, as it can from http and compat.
    (
        "tokio",
        Below::Only(&[
            "core",
            "util",
            "diagnostics?",
            "executor",
            "reactor",
            "timer",
            "io",
            "combinators",
            "sync",
            "runtime",
            "macros",
        ]),
    ),
    ("compat", Below::Earlier),
    ("facade", Below::Earlier),
];

/// Other runtimes, and the parts that they are made of.
const OTHER_RUNTIMES: &[&str] = &[
    "actix-rt",
    "async-executor",
    "async-io",
    "async-std",
    "async-task",
    "blocking",
    "compio",
    "embassy-executor",
    "futures-executor",
    "futures-timer",
    "glommio",
    "monoio",
    "smol",
    "tokio",
];

const TEST_TOOLS: &[&str] = &["loom", "wakeline-testkit"];

const TOP_LEVEL_FOLDERS: &[&str] = &["crates", "docs", "examples", "xtask"];

fn layer_of(package: &str) -> Option<&str> {
    match package {
        "wakeline" => Some("facade"),
        "tokio" => Some("tokio"),
        _ => package.strip_prefix("wakeline-"),
    }
}

fn may_depend(layer: &str, on: &str, optional: bool) -> bool {
    let Some(row) = LAYERS.iter().position(|(name, _)| *name == layer) else {
        return false;
    };
    match LAYERS[row].1 {
        Below::Only(below) => below
            .iter()
            .any(|&name| name == on || (optional && name.strip_suffix('?') == Some(on))),
        Below::Earlier => on != "tokio" && LAYERS[..row].iter().any(|(name, _)| *name == on),
    }
}

/// Checks the crate graph and the folders, and reports everything that is wrong at once.
pub(crate) fn check(workspace: &Workspace) -> Result<()> {
    let problems = [
        graph(workspace),
        other_runtimes(workspace)?,
        test_tools(workspace)?,
        serde_json(workspace)?,
        folders(workspace)?,
    ];
    let problems = problems.concat();
    ensure!(problems.is_empty(), "\n  {}", problems.join("\n  "));
    Ok(())
}

fn graph(workspace: &Workspace) -> Vec<String> {
    let mut problems = Vec::new();
    let mut missing: BTreeSet<_> = LAYERS.iter().map(|(layer, _)| *layer).collect();
    for package in workspace.products() {
        let name = &package.name;
        let Some(layer) = layer_of(name).filter(|layer| missing.remove(layer)) else {
            problems.push(format!("{name} is published, but not in the layer table"));
            continue;
        };
        for dependency in &package.dependencies {
            let ours = dependency.path.is_some() && dependency.kind != DependencyKind::Development;
            let allowed = |on| may_depend(layer, on, dependency.optional);
            if ours && !layer_of(&dependency.name).is_some_and(allowed) {
                problems.push(format!("{name} may not depend on {}", dependency.name));
            }
        }
        let manual = workspace.root().join(format!("docs/layers/{layer}.md"));
        if !manual.exists() {
            problems.push(format!("{name} has no {manual}"));
        }
    }
    let absent = |layer| format!("the {layer} layer has no published crate");
    problems.extend(missing.into_iter().map(absent));
    problems
}

/// Looks through what default features bring in, on every platform. Adapters to other runtimes are
/// the whole job of wakeline-compat, so it is seen only through the facade.
fn other_runtimes(workspace: &Workspace) -> Result<Vec<String>> {
    let libraries = workspace.libraries();
    let packages = select(libraries.filter(|package| package.name != "wakeline-compat"));
    let tree = cmd!(
        workspace.sh,
        "cargo tree {packages...} --edges=normal,build --target=all --prefix=none"
    )
    .read()?;
    let names: BTreeSet<_> = tree
        .lines()
        .flat_map(|line| line.split(' ').next())
        .collect();
    let found = OTHER_RUNTIMES.iter().filter(|name| names.contains(*name));
    Ok(found
        .map(|name| format!("{name} is in the default dependency tree"))
        .collect())
}

/// Cargo locks a crate's dependencies for every target and `cfg`, so a user gets them all. If tokio
/// is among the drop-in's, it refuses the patch as a cycle.
fn test_tools(workspace: &Workspace) -> Result<Vec<String>> {
    let tree = |selection: Vec<String>| {
        let options = ["--edges=normal,build", "--target=all", "--prefix=none"];
        cmd!(workspace.sh, "cargo tree {selection...} {options...}").read()
    };
    let mut libraries = select(workspace.libraries());
    libraries.push(features(workspace.libraries(), &[]));
    let manifest = format!("--manifest-path={}", workspace.drop_in().manifest_path);
    let libraries = tree(libraries)?;
    let drop_in = tree(vec![manifest, "--all-features".into()])?;

    let is_tool = |line: &&str| {
        line.split(' ')
            .next()
            .is_some_and(|it| TEST_TOOLS.contains(&it))
    };
    let tools = libraries.lines().chain(drop_in.lines()).filter(is_tool);
    let cycles = drop_in
        .lines()
        .skip(1)
        .filter(|it| it.starts_with("tokio "));
    let problem = |line| format!("{line} is in a user's dependency graph");
    Ok(tools.chain(cycles).map(problem).collect())
}

/// Linking serde_json breaks type inference in users' code, so only the feature `json` may do it.
fn serde_json(workspace: &Workspace) -> Result<Vec<String>> {
    let tree = cmd!(
        workspace.sh,
        "cargo tree -p wakeline --no-default-features --edges=normal --prefix=none
            --features=console,fs,http,macros,process,prometheus,signal,sim,tls,tracing"
    )
    .read()?;
    let is_linked = tree.lines().any(|line| line.starts_with("serde_json "));
    let problem = is_linked.then(|| "serde_json is linked without the feature `json`".into());
    Ok(Vec::from_iter(problem))
}

fn folders(workspace: &Workspace) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for entry in workspace.root().read_dir_utf8()? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name());
        let built = name == "target" || workspace.target_dir().starts_with(path);
        let allowed = built || name.starts_with('.') || TOP_LEVEL_FOLDERS.contains(&name);
        if path.is_dir() && !allowed {
            problems.push(format!("{name}/ is not among {TOP_LEVEL_FOLDERS:?}"));
        }
    }
    for package in workspace.libraries() {
        let home = workspace.root().join("crates").join(package.name.as_str());
        if directory(package) != home {
            problems.push(format!("{} belongs in {home}", package.name));
        }
    }
    Ok(problems)
}

#[cfg(test)]
mod tests {
    use super::may_depend;

    #[test]
    fn a_layer_may_depend_only_on_what_its_row_names() {
        assert!(may_depend("timer", "reactor", false));
        assert!(!may_depend("timer", "executor", true));
        assert!(may_depend("sync", "timer", true));
        assert!(!may_depend("sync", "timer", false));
        assert!(may_depend("facade", "compat", true));
        assert!(!may_depend("compat", "facade", true));
        assert!(!may_depend("facade", "testkit", false));
        assert!(!may_depend("facade", "tokio", true));
        assert!(!may_depend("tokio", "http", true));
    }
}
