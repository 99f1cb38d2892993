//! Looks in the drop-in for everything that tokio's API has, behind the same features.

use anyhow::{Result, ensure};

use crate::api::{self, Api, Cfg, Hidden};
use crate::workspace::{Workspace, directory};

const STABLE: &str = "full test-util";
const UNSTABLE: &str = "full test-util io-uring schedule-latency taskdump tracing";

/// Each feature is absent from one set that has `rt`, and from one that lacks it.
const SUBSETS: &[&str] = &[
    "",
    "rt",
    "sync io-util macros process",
    "time net fs",
    "rt-multi-thread io-std signal sync time",
];

/// Running inside a host's event loop, and tracing a poll that the caller makes. The drop-in's manual
/// says that these are missing.
const LEFT_OUT: &[&str] = &[
    "tokio::runtime::Builder::build_event_loop",
    "tokio::runtime::Builder::build_local_event_loop",
    "tokio::runtime::Builder::on_work_available",
    "tokio::runtime::event_loop",
    "tokio::runtime::dump::Root",
    "tokio::runtime::dump::Trace::capture",
    "tokio::runtime::dump::Trace::root",
    "tokio::runtime::dump::TraceMeta",
    "tokio::runtime::dump::trace_with",
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The release of tokio to compare with
    #[arg(long, value_name = "VERSION", default_value = "1.55.0")]
    tokio: cargo_metadata::semver::Version,
    /// Compare only these. Without any, all three
    parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Stable,
    Unstable,
    Features,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let wants = |part| args.parts.is_empty() || args.parts.contains(&part);
    let name = format!("tokio {}", args.tokio);
    let (all, ours) = both(workspace, args, STABLE, Cfg::Stable)?;
    if wants(Part::Stable) {
        api::require(&all, &ours, &name)?;
    }
    if wants(Part::Unstable) {
        let (mut theirs, ours) = both(workspace, args, UNSTABLE, Cfg::Unstable)?;
        theirs.retain(|fact| !LEFT_OUT.iter().any(|path| api::is_about(fact, path)));
        api::require(&theirs, &ours, &format!("{name} with tokio_unstable"))?;
    }
    for features in SUBSETS.iter().filter(|_| wants(Part::Features)) {
        let (theirs, ours) = both(workspace, args, features, Cfg::Stable)?;
        api::require(&theirs, &ours, &format!("{name} with [{features}]"))?;
        // A program that used one of these would not build once the patch is gone.
        let mut early = &ours & &all;
        // This comes and goes with the private fields of tokio's types.
        early.retain(|fact| !fact.ends_with("UnwindSafe"));
        let early = api::missing(&early, &theirs);
        early.iter().for_each(|fact| println!("not gated: {fact}"));
        ensure!(early.is_empty(), "[{features}] has more than in {name}");
    }
    Ok(())
}

/// tokio's API and the drop-in's.
fn both(workspace: &Workspace, args: &Args, features: &str, cfg: Cfg) -> Result<(Api, Api)> {
    let features = Vec::from_iter(features.split_whitespace());
    let of = |name, source, hidden| {
        let dependency = format!("tokio = {{ {source}, features = {features:?} }}");
        api::of(workspace, name, &dependency, hidden, cfg)
    };
    let theirs = format!("version = '={}'", args.tokio);
    let ours = format!("path = {:?}", directory(workspace.drop_in()));
    Ok((
        of("tokio", theirs, Hidden::Omit)?,
        of("drop-in", ours, Hidden::Include)?,
    ))
}
