//! The builds that a head calls for.

mod automatic;
mod standing;

use std::collections::BTreeSet;

use super::ledger::BuildCommand;
use super::request::{BuildKind, BuildRequest};
use super::rounds::{self, PlannedBuild, Round};
use crate::builds::{BuildPlan, digest};
use crate::collect::Snapshot;
use crate::config::gates::{Comparison, Gate};
use crate::engine::{Merge, Mixed};
use crate::error::Result;
use crate::model::{CommitId, Pin, RepoName, SelectedBase, TagName, TreeId};
use crate::report::Report;
use crate::server::commands::CommandRef;
use crate::server::target::CommandTarget;
use crate::store::Records;

pub const WAITING: &str = "queued or building";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct BuildMatrix {
    /// An error if a pin is off the allow list, and so missing from every tree.
    pub whole: Result<()>,
    target: Option<CommandTarget>,
    head: Option<CommitId>,
    pub plan: BuildPlan,
    host: String,
    upstream: Option<RepoName>,
    /// On the aged and the newest tag. For the default branch's compile gates, on those between too.
    mixes: Vec<Mix>,
    /// On every tag that was simulated.
    trees: Vec<(TagName, TreeId)>,
    pub series: Vec<Series>,
}

pub struct Mix {
    base: SelectedBase,
    pub tree: TreeId,
    refusal: Option<String>,
}

/// A gate or a comparison, for these pins.
pub struct Series {
    pub key: String,
    pub gate: Gate,
    pub comparison: Option<Comparison>,
}

impl Series {
    fn compiles(&self) -> bool {
        self.gate.compiles() && self.comparison.is_none()
    }

    fn command(&self) -> BuildCommand {
        self.comparison
            .as_ref()
            .map_or(BuildCommand::Verify, |_| BuildCommand::Compare)
    }

    /// A comparison runs even where the set does not merge: its arms say so.
    pub fn planned(&self, mix: &Mix, key: String) -> PlannedBuild {
        PlannedBuild {
            key,
            base: mix.base.clone(),
            tree: mix.tree,
            refusal: mix.refusal.clone().filter(|_| self.comparison.is_none()),
        }
    }
}

impl BuildMatrix {
    pub fn of(snapshot: &Snapshot, report: &Report) -> Result<Self> {
        let (mut plan, whole) = (snapshot.plan(), snapshot.require_whole_set());
        let target = CommandTarget::of(snapshot);
        let is_watched = target == Some(CommandTarget::DefaultBranch);
        plan.bases
            .retain(|base| base.aged || base.newest || is_watched && base.after_aged);
        let mix = |base: &SelectedBase| {
            let tag = report.tags.iter().find(|tag| tag.tag == base.tag)?;
            let refused = tag.pins.iter().filter(|pin| pin.merge == Merge::Refused);
            let mixed = Mixed {
                tree: tag.tree,
                refused: refused.map(|pin| pin.pin.clone()).collect(),
            };
            Some(Mix {
                base: base.clone(),
                tree: tag.tree,
                refusal: whole
                    .clone()
                    .err()
                    .map(|error| error.cause)
                    .or(mixed.refusal()),
            })
        };
        let mixes: Vec<_> = plan.bases.iter().filter_map(mix).collect();

        let commits = |pins: &Vec<Pin>| pins.iter().map(|pin| pin.commit).collect::<Vec<_>>();
        let upstream = snapshot.meta.upstream.clone();
        let set = (VERSION, &upstream, commits(&plan.pins), whole.is_ok());
        let mut series = Vec::new();
        for gate in &snapshot.config.gate {
            let probes = (plan.checks_in(gate), plan.kinds_in(gate));
            series.push(Series {
                key: match plan.target.as_ref().filter(|_| gate.compiles()) {
                    // Whether an error is new depends on the target's set.
                    Some(target) => {
                        digest(&(&set, gate, commits(target), plan.fork_key(gate, "")))?
                    }
                    None => digest(&(&set, gate, probes, plan.fork_key(gate, "")))?,
                },
                gate: gate.clone(),
                comparison: None,
            });
        }
        for comparison in &snapshot.config.compare {
            let gate = comparison.gate_among(&snapshot.config.gate)?;
            let (target, files) = (plan.target.as_ref(), plan.fork_key(gate, &comparison.run));
            series.push(Series {
                key: digest(&(&set, gate, comparison, target.map(commits), files))?,
                gate: gate.clone(),
                comparison: Some(comparison.clone()),
            });
        }
        series.retain(|_| !mixes.is_empty());
        Ok(Self {
            whole,
            target,
            head: snapshot.meta.head,
            plan,
            host: snapshot.config.host.clone(),
            upstream,
            mixes,
            trees: report
                .tags
                .iter()
                .map(|tag| (tag.tag.clone(), tag.tree))
                .collect(),
            series,
        })
    }

    pub fn has(&self, command: BuildCommand) -> bool {
        self.series_of(command).next().is_some()
    }

    fn series_of(&self, command: BuildCommand) -> impl Iterator<Item = &Series> {
        self.series
            .iter()
            .filter(move |series| series.command() == command)
    }

    /// A comparison needs only the aged tag.
    pub fn mixes_of(&self, series: &Series) -> impl Iterator<Item = &Mix> + use<'_> {
        let on_every_tag = series.compiles();
        let mixes = self
            .mixes
            .iter()
            .filter(move |mix| on_every_tag || mix.base.aged || mix.base.newest);
        mixes.take(series.comparison.as_ref().map_or(usize::MAX, |_| 1))
    }

    /// Records a round of every gate, or of every comparison, and gives the builds to queue.
    ///
    /// A tree that is `under_way` is not built a second time. One that has passed is asked for
    /// again: only the worker can see whether its mounts have changed, and it builds nothing if
    /// they have not.
    pub async fn begin_rounds(
        &self,
        records: &Records,
        command: BuildCommand,
        asked: &CommandRef,
        under_way: &BTreeSet<String>,
        has_builder: bool,
    ) -> Result<Vec<BuildRequest>> {
        let mut requests = Vec::new();
        for series in self
            .series_of(command)
            .filter(|series| has_builder || !series.gate.optional)
        {
            let mut earlier = self.rounds_in_force(records, series).await?;
            earlier.retain(|round| round.comment != asked.comment);
            let is_gate = series.comparison.is_none();
            let mut builds = Vec::new();
            for mix in self.mixes_of(series) {
                let mut planned = earlier.iter().flat_map(|round| &round.builds);
                let running = planned.find(|build| {
                    under_way.contains(&build.key) && (build.tree == mix.tree || !is_gate)
                });
                let key = match running {
                    Some(running) => running.key.clone(),
                    None => digest(&(&series.key, mix.tree, asked.comment))?,
                };
                let build = series.planned(mix, key);
                if running.is_none() && build.refusal.is_none() {
                    requests.push(self.request(series, &build, asked.target()));
                }
                builds.push(build);
            }
            let round = Round {
                comment: asked.comment,
                asked_at: asked.at,
                builds,
            };
            earlier.insert(0, round);
            rounds::save(records, &series.key, asked.target(), &earlier).await?;
        }
        Ok(requests)
    }

    /// The keys of the builds whose results could still count.
    pub async fn wanted(&self, records: &Records) -> Result<BTreeSet<String>> {
        let mut keys = BTreeSet::new();
        for series in &self.series {
            let rounds = self.rounds_in_force(records, series).await?.into_iter();
            keys.extend(rounds.flat_map(|round| round.builds).map(|build| build.key));
        }
        Ok(keys)
    }

    fn request(
        &self,
        series: &Series,
        build: &PlannedBuild,
        target: CommandTarget,
    ) -> BuildRequest {
        let kinds = self.plan.kinds_in(&series.gate).into_iter();
        let mut plan = BuildPlan {
            bases: vec![build.base.clone()],
            probes: kinds
                .map(|(name, kind)| (name.clone(), kind.clone()))
                .collect(),
            ..self.plan.clone()
        };
        let kind = match &series.comparison {
            Some(comparison) => BuildKind::Comparison(comparison.clone()),
            None if series.compiles() => BuildKind::Tree(build.tree),
            None => {
                (plan.tags, plan.tip) = (Vec::new(), None);
                BuildKind::Tree(build.tree)
            }
        };
        BuildRequest {
            target,
            key: build.key.clone(),
            series: series.key.clone(),
            host: self.host.clone(),
            upstream: self.upstream.clone(),
            gate: series.gate.clone(),
            kind,
            plan,
        }
    }
}
