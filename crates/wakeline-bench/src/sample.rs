//! One measurement of one workload on one runtime.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

use crate::runtimes::Contender;

/// A sample that takes longer has hung.
const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Sample {
    pub(crate) workload: String,
    #[arg(value_name = "RUNTIME", default_value = "wakeline")]
    pub(crate) contender: Contender,
    #[command(flatten)]
    pub(crate) setup: Setup,
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub(crate) struct Setup {
    /// 1 is the single-thread flavour; more is a pool of that many workers
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    pub(crate) threads: u8,
    /// Replaces the workload's number of tasks, messages or requests
    #[arg(long, value_parser = clap::value_parser!(u32).range(200..))]
    pub(crate) items: Option<u32>,
    /// What wakeline runs with, beyond the diagnostics that are always on
    #[arg(long, default_value = "default")]
    pub(crate) diagnostics: Diagnostics,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Diagnostics {
    Default,
    Warnings,
    Timeline,
}

impl Setup {
    pub(crate) fn items_or(self, default: usize) -> usize {
        self.items.map_or(default, |items| items as usize)
    }
}

impl Sample {
    pub(crate) fn new(workload: &str, contender: Contender, threads: u8) -> Self {
        Self {
            workload: workload.to_owned(),
            contender,
            setup: Setup {
                threads,
                items: None,
                diagnostics: Diagnostics::Default,
            },
        }
    }

    pub(crate) fn with_items(mut self, items: u32) -> Self {
        self.setup.items = Some(items);
        self
    }

    pub(crate) fn is_possible(&self) -> bool {
        (self.contender.workload(&self.workload, self.setup.threads)).is_some()
    }

    pub(crate) fn take_here(&self) -> Result<f64> {
        let (name, threads) = (&self.workload, self.setup.threads);
        let Some(workload) = self.contender.workload(name, threads) else {
            bail!(
                "{} has no workload `{name}` on {threads} thread(s)",
                self.contender
            );
        };
        Ok(workload(self.setup))
    }

    /// Takes the sample in a fresh process, so that it inherits no heap or thread from another.
    pub(crate) fn take(&self) -> Result<f64> {
        let arguments = self.arguments();
        let cost =
            costs_from(Command::new(std::env::current_exe()?).args(&arguments)).map(|[cost]| cost);
        cost.with_context(|| format!("`{}` failed", arguments.join(" ")))
    }

    fn arguments(&self) -> Vec<String> {
        let mut arguments = vec![
            "sample".to_owned(),
            self.workload.clone(),
            self.contender.to_string(),
            format!("--threads={}", self.setup.threads),
            format!("--diagnostics={:?}", self.setup.diagnostics).to_lowercase(),
        ];
        arguments.extend(self.setup.items.map(|items| format!("--items={items}")));
        arguments
    }
}

/// Runs a program that prints one cost.
pub(crate) fn costs_from<const N: usize>(program: &mut Command) -> Result<[f64; N]> {
    let mut child = program.stdout(Stdio::piped()).spawn()?;
    let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
        child.kill()?;
        child.wait()?;
        bail!("it was still running after {TIME_LIMIT:?}");
    };
    ensure!(status.success(), "{status}");
    let output = io::read_to_string(child.stdout.context("its output was not piped")?)?;
    let costs = output.split_whitespace().map(str::parse);
    let costs = costs.collect::<Result<Vec<f64>, _>>()?.try_into().ok();
    costs.with_context(|| format!("it printed {output:?}, and not {N} number(s)"))
}
