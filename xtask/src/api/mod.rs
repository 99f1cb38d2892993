//! A crate's public API as a set of facts, from rustdoc's JSON.
//!
//! A fact is a line such as `tokio::fs::File::open takes 1` or `tokio::fs::File: Send`. Facts cover
//! paths, methods, fields, variants, trait implementations, the number of arguments, `const`, and
//! the absence of `unsafe`. They don't cover the types in a signature.

mod facts;
mod index;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use cargo_metadata::Metadata;

use crate::scratch::Scratch;
use crate::workspace::Workspace;
use index::Index;

pub(crate) type Api = BTreeSet<String>;

/// What to do with `#[doc(hidden)]` items.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hidden {
    Omit,
    Include,
}

/// Whether `--cfg tokio_unstable` is set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cfg {
    Stable,
    Unstable,
}

/// The API of the crate `tokio`, as a package with these `dependencies` sees it. Re-exports are
/// followed into crates that come from a path. `name` names the build directory.
pub(crate) fn of(
    workspace: &Workspace,
    name: &str,
    dependencies: &str,
    hidden: Hidden,
    cfg: Cfg,
) -> Result<Api> {
    let scratch = Scratch::new(
        workspace,
        "lib.rs",
        "",
        &format!("[dependencies]\n{dependencies}"),
    )?;
    let cfg = if cfg == Cfg::Unstable {
        "--cfg=tokio_unstable"
    } else {
        ""
    };
    let metadata = scratch.metadata().env("RUSTFLAGS", cfg).read()?;
    let metadata: Metadata = serde_json::from_str(&metadata)?;
    // The metadata also lists an optional dependency that only a feature such as `name?/x` mentions.
    let tree = scratch.cargo_without_building("tree").arg("--prefix=none");
    let tree = tree.env("RUSTFLAGS", cfg).read()?;
    let built: BTreeSet<_> = tree.lines().flat_map(|it| it.split(' ').next()).collect();
    let documented = metadata.packages.iter().filter(|package| {
        let is_local =
            package.source.is_none() && !metadata.workspace_members.contains(&package.id);
        built.contains(package.name.as_str()) && (is_local || package.name == "tokio")
    });
    let documented: Vec<_> = documented.collect();

    let target_dir = workspace.side_target_dir("api").join(name);
    // Every set of features writes the same files, and cargo would take another's for fresh.
    workspace.sh.remove_path(target_dir.join("doc"))?;
    let hidden = if hidden == Hidden::Include {
        "--document-hidden-items"
    } else {
        ""
    };
    let flags = format!("-Zunstable-options --output-format=json --cap-lints=allow {hidden} {cfg}");
    scratch
        .cargo_in("doc", &target_dir)
        .args(["--no-deps", "--quiet"])
        .args(
            documented
                .iter()
                .map(|package| format!("--package={}", package.id)),
        )
        // The JSON is unstable, and this lets a stable toolchain write it.
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", cfg)
        .env("RUSTDOCFLAGS", flags)
        .quiet()
        .run()?;

    let mut crates = Vec::new();
    for package in documented {
        let file = target_dir.join(format!("doc/{}.json", package.name.replace('-', "_")));
        let json = serde_json::from_str(&workspace.sh.read_file(&file)?);
        crates.push(json.with_context(|| format!("read {file}"))?);
    }
    let index = Index::new(&crates);
    let mut api = Api::new();
    let module = index.root("tokio").context("rustdoc's JSON has no tokio")?;
    facts::collect(&index, module, "tokio", &mut api);
    ensure!(
        api.len() > 1,
        "no item was found: has rustdoc's JSON format changed?"
    );
    Ok(api)
}

/// Fails unless `actual` has all of `expected`, which is the API of `whose`.
pub(crate) fn require(expected: &Api, actual: &Api, whose: &str) -> Result<()> {
    let missing = missing(expected, actual);
    missing.iter().for_each(|fact| println!("missing: {fact}"));
    ensure!(
        missing.is_empty(),
        "{} parts of the API of {whose} are missing",
        missing.len()
    );
    eprintln!("all {} facts about the API of {whose} hold", expected.len());
    Ok(())
}

/// Whether `fact` is about `path`, or about something under it.
pub(crate) fn is_about(fact: &str, path: &str) -> bool {
    let rest = fact.strip_prefix(path);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([':', ' ']))
}

/// Leaves out the facts about an item that is itself missing.
pub(crate) fn missing<'a>(expected: &'a Api, actual: &'a Api) -> Vec<&'a str> {
    let all: BTreeSet<&str> = expected.difference(actual).map(String::as_str).collect();
    let follows = |fact: &str| {
        fact.match_indices([':', ' '])
            .any(|(end, _)| all.contains(&fact[..end]))
    };
    all.iter().copied().filter(|fact| !follows(fact)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_item_is_reported_once_and_an_extra_one_never() {
        let api = |facts: &[&str]| facts.iter().map(|fact| fact.to_string()).collect::<Api>();
        let expected = api(&[
            "a::B",
            "a::B: Send",
            "a::B::c",
            "a::Bee",
            "a::D",
            "a::D: Sync",
        ]);
        let actual = api(&["a::D", "a::E"]);
        assert_eq!(
            missing(&expected, &actual),
            ["a::B", "a::Bee", "a::D: Sync"]
        );
    }
}
