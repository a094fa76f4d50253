//! `pinset compare`

use super::verify::{BuildArgs, options, plan};
use crate::builds::{BuildPlan, Builder, ComparisonResult};
use crate::cli::set_args::SetArgs;
use crate::cli::{Exit, block_on};
use crate::collect::{Snapshot, Source, TagWord};
use crate::config::CONFIG_PATH;
use crate::config::gates::Arm;
use crate::error::{Error, Result};
use crate::report::Builds;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    shared: BuildArgs,

    /// Run only this comparison; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,

    /// Find the upstream commit that moved the result
    #[arg(long)]
    bisect: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let work = async |source, snapshot| args.compare(&source, &snapshot).await;
    let (builds, log) = block_on(
        args.shared
            .set_args
            .collect_and(options(vec![TagWord::Aged]), work),
    )?;
    args.shared.print(&builds, log)?;
    let differs = builds
        .compare
        .iter()
        .any(|run| run.result == ComparisonResult::Different);
    match builds
        .compare
        .iter()
        .find(|run| run.result != ComparisonResult::Same)
    {
        Some(run) if !differs => Err(Error::input(
            format!("{} gave no result: {}", run.name, run.summary),
            match (run.result, run.arms.is_empty()) {
                (ComparisonResult::Deferred, _) => {
                    "run it on a machine that has what it needs, with --have"
                }
                (_, true) => "an arm for the target's set needs --against REV or --pr N",
                (_, false) => "each arm must build, and print the same twice",
            },
        )),
        _ => Ok(Exit::passed_if(!differs)),
    }
}

impl Args {
    async fn compare(
        &self,
        source: &Source,
        snapshot: &Snapshot,
    ) -> Result<(Builds, Option<String>)> {
        let config = &snapshot.config;
        if config.compare.is_empty() {
            return Err(Error::input(
                "no comparison is configured",
                format!("add a [[compare]] to {CONFIG_PATH}"),
            ));
        }
        let chosen =
            BuildPlan::choose("comparison", &config.compare, |each| &each.name, &self.only)?;
        snapshot.require_whole_set()?;
        let mut plan = plan(&self.shared.set_args, source, snapshot)?;
        if chosen.iter().any(|each| each.arms.contains(&Arm::Tip)) {
            let set_args = SetArgs {
                tags: Vec::new(),
                ..self.shared.set_args.clone()
            };
            let (_, at_tip) = set_args.collect(options(vec![TagWord::Tip])).await?;
            plan.tip = at_tip.bases.first().map(|base| base.commit);
        }
        let (gates, bisect) = (config.gate.clone(), self.bisect);
        let work = move |builder: &Builder| {
            let runs = chosen
                .iter()
                .map(|each| builder.compare(&plan, each, each.gate_among(&gates)?, bisect));
            Ok(Builds::new(None, runs.collect::<Result<_>>()?))
        };
        self.shared.build(source, snapshot, work).await
    }
}
