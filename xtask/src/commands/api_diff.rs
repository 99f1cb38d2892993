//! Looks in the drop-in for everything that tokio's stable API has.

use anyhow::Result;

use crate::api::{self, Hidden};
use crate::workspace::{Workspace, directory};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The release of tokio to compare with
    #[arg(long, value_name = "VERSION", default_value = "1.55.0")]
    tokio: cargo_metadata::semver::Version,
}

pub(crate) fn run(workspace: &Workspace, args: &Args) -> Result<()> {
    let dependency = |source| format!("tokio = {{ {source}, features = ['full', 'test-util'] }}");
    let theirs = dependency(format!("version = '={}'", args.tokio));
    let ours = dependency(format!("path = {:?}", directory(workspace.drop_in())));
    let theirs = api::of(workspace, "tokio", &theirs, Hidden::Omit)?;
    let ours = api::of(workspace, "drop-in", &ours, Hidden::Include)?;
    api::require(&theirs, &ours, &format!("tokio {}", args.tokio))
}
