//! Which round speaks for each gate and comparison, and what it says.

use jiff::Timestamp;

use super::{BuildMatrix, Series, WAITING};
use crate::builds::{ComparisonResult, ComparisonRun, GateRun, Status, Verification};
use crate::collect::Snapshot;
use crate::config::gates::{Comparison, Gate};
use crate::error::Result;
use crate::model::{SelectedBase, TreeId};
use crate::report::Report;
use crate::server::builds::ledger::{BuildCommand, Ledger};
use crate::server::builds::rounds::{self, Round};
use crate::server::builds::{builders, results, workflow};
use crate::server::target::CommandTarget;
use crate::store::Records;

const AWAITS: &str = "awaits `/pinset verify` from someone with write access";
const MINUTE: &str = "%Y-%m-%d %H:%M UTC";

/// A round of a gate, with what has come of it so far.
struct RoundResult {
    round: Round,
    /// For each build, its run if that has ended.
    runs: Vec<Option<GateRun>>,
    /// When the first of its results stops standing.
    expires: Timestamp,
}

impl RoundResult {
    async fn read(records: &Records, gate: &Gate, round: Round) -> Result<Self> {
        let (mut runs, mut ends) = (Vec::new(), Vec::new());
        for build in &round.builds {
            let stored = results::load::<GateRun>(records, &build.key).await?;
            ends.extend(stored.as_ref().map(|stored| stored.ended_at));
            let refused =
                |why| GateRun::not_run(gate, &build.base, build.tree, Status::Failed, why);
            runs.push(
                build
                    .refusal
                    .as_ref()
                    .map(refused)
                    .or(stored.map(|result| result.run)),
            );
        }
        Ok(Self {
            expires: ends.into_iter().min().unwrap_or(round.asked_at) + gate.pass_lasts,
            round,
            runs,
        })
    }

    fn status(&self) -> Status {
        let status = |run: &Option<GateRun>| match run {
            Some(run) if run.is_left_out => Status::Passed,
            run => run.as_ref().map_or(Status::Deferred, |run| run.status),
        };
        self.runs
            .iter()
            .map(status)
            .max()
            .unwrap_or(Status::Deferred)
    }

    fn is_standing_pass(&self, now: Timestamp) -> bool {
        self.status() == Status::Passed && now < self.expires
    }

    fn tags(&self) -> String {
        let tags = self
            .round
            .builds
            .iter()
            .map(|build| build.base.tag.as_str());
        tags.collect::<Vec<_>>().join(" and ")
    }
}

/// What the evidence says of one gate.
struct Standing {
    runs: Vec<GateRun>,
    /// Sentences for "Not covered".
    gaps: Vec<String>,
    /// Whether it was built or asked for.
    is_news: bool,
}

impl BuildMatrix {
    pub async fn attach_to(
        records: &Records,
        snapshot: &Snapshot,
        report: &mut Report,
    ) -> Result<()> {
        let ledger = Ledger::load(records, CommandTarget::of(snapshot)).await?;
        let matrix = Self::of(snapshot, report)?;
        matrix.attach(records, &ledger, report).await.map(drop)
    }

    /// Adds to `report` what has been built or asked for. Gives runs for each gate, whether it was
    /// asked for or not.
    pub async fn attach(
        &self,
        records: &Records,
        ledger: &Ledger,
        report: &mut Report,
    ) -> Result<Verification> {
        let (mut runs, mut gaps, mut has_news) = (Vec::new(), Vec::new(), false);
        report.compare.clear();
        for series in &self.series {
            if let Some(comparison) = &series.comparison {
                let run = self.comparison(records, ledger, series, comparison).await?;
                report.compare.extend(run);
                continue;
            }
            let mut standing = self.standing(records, ledger, series).await?;
            if series.gate.optional {
                leave_out_unless_it_can_run(&mut standing, &series.gate, ledger);
            }
            runs.extend(standing.runs);
            gaps.extend(standing.gaps);
            has_news |= standing.is_news;
        }
        let place = |run: &GateRun| self.mixes.iter().position(|mix| mix.base.tag == run.tag);
        runs.sort_by_key(place);
        let mut verification = self.plan.conclude(runs);
        verification.not_covered.extend(gaps);
        report.verify = has_news.then(|| verification.clone());
        report.take_in_compile_runs();
        Ok(verification)
    }

    /// This pull request's rounds that no later one has superseded.
    pub(super) async fn rounds_in_force(
        &self,
        records: &Records,
        series: &Series,
    ) -> Result<Vec<Round>> {
        let own = rounds::of(records, &series.key, self.target).await?;
        if series.comparison.is_some() {
            return Ok(own.into_iter().take(1).collect());
        }
        let results = self.until_verdict(records, series, own).await?;
        Ok(results.into_iter().map(|result| result.round).collect())
    }

    /// The results of `rounds`, from the newest to the first that has passed or failed.
    async fn until_verdict(
        &self,
        records: &Records,
        series: &Series,
        rounds: Vec<Round>,
    ) -> Result<Vec<RoundResult>> {
        // A tag that has moved is another tag, whatever its name.
        let is_outdated = |round: &Round| {
            let mut pairs = round
                .builds
                .iter()
                .flat_map(|build| self.trees.iter().map(move |now| (build, now)));
            pairs.any(|(build, (tag, tree))| build.base.tag == *tag && build.tree != *tree)
        };
        let mut results = Vec::new();
        for round in rounds.into_iter().filter(|round| !is_outdated(round)) {
            let result = RoundResult::read(records, &series.gate, round).await?;
            let is_verdict = result.status() != Status::Deferred;
            results.push(result);
            if is_verdict {
                break;
            }
        }
        Ok(results)
    }

    async fn standing(
        &self,
        records: &Records,
        ledger: &Ledger,
        series: &Series,
    ) -> Result<Standing> {
        let (gate, now) = (&series.gate, Timestamp::now());
        let queued = &ledger.progress.queued;
        let own = rounds::of(records, &series.key, self.target).await?;
        let own = self.until_verdict(records, series, own).await?;
        let is_asked = ledger.is_asked(BuildCommand::Verify, self.head);

        // Its own failure outweighs a pass that another pull request had.
        let mut others = Vec::new();
        if own
            .last()
            .is_none_or(|pass| pass.status() != Status::Failed)
        {
            for rounds in rounds::of_others(records, &series.key, self.target).await? {
                others.extend(self.until_verdict(records, series, rounds).await?.pop());
            }
            others.sort_by_key(|result| std::cmp::Reverse(result.expires));
        }
        // The default branch's forecast needs each tag's own result, and no older pass.
        let watched = own
            .first()
            .filter(|_| series.compiles() && self.target == Some(CommandTarget::DefaultBranch));
        if let Some(latest) = watched {
            return self.show(records, ledger, gate, latest).await;
        }
        // A newer tag's error is news, whatever has passed before.
        let has_error =
            |result: &&RoundResult| result.runs.iter().flatten().any(GateRun::does_not_compile);
        if let Some(latest) = own.first().filter(has_error) {
            return self.show(records, ledger, gate, latest).await;
        }
        let mut verdicts = own.last().into_iter().chain(&others);
        if let Some(pass) = verdicts.find(|result| result.is_standing_pass(now)) {
            let mut standing = self.show(records, ledger, gate, pass).await?;
            standing.gaps.extend(self.unbuilt_tags(gate, pass));
            let unsettled = own.first().filter(|pass| pass.status() == Status::Deferred);
            if let Some(latest) = unsettled {
                let runs = self.show(records, ledger, gate, latest).await?.runs;
                standing.gaps.extend(runs.iter().filter_map(|run| {
                    let (tag, why) = (
                        &run.tag,
                        run.reason.as_ref().filter(|reason| *reason != AWAITS)?,
                    );
                    Some(format!(
                        "Gate {} was asked for again on {tag}: {why}.",
                        gate.name
                    ))
                }));
            }
            return Ok(standing);
        }

        let is_alive = |result: &&RoundResult| {
            let mut builds = result.round.builds.iter().zip(&result.runs);
            builds.any(|(build, run)| run.is_some() || queued.contains(&build.key))
        };
        let (reason, is_news) = match own.first().filter(is_alive) {
            _ if is_asked => (waiting(gate), true),
            Some(latest) if now < latest.expires || latest.status() != Status::Passed => {
                return self.show(records, ledger, gate, latest).await;
            }
            Some(expired) => {
                let (tags, at) = (expired.tags(), expired.expires.strftime(MINUTE));
                (format!("{AWAITS}; its pass on {tags} ended at {at}"), true)
            }
            None if series.compiles() && !ledger.progress.awaits_approval => (waiting(gate), false),
            None => (AWAITS.into(), false),
        };
        let runs = self.mixes_of(series).map(|mix| match &mix.refusal {
            Some(why) => GateRun::not_run(gate, &mix.base, mix.tree, Status::Failed, why),
            None => GateRun::not_run(gate, &mix.base, mix.tree, Status::Deferred, &reason),
        });
        Ok(Standing {
            runs: runs.collect(),
            gaps: Vec::new(),
            is_news,
        })
    }

    /// A round's runs, each under its own tag, which is called aged or newest only if it still is.
    async fn show(
        &self,
        records: &Records,
        ledger: &Ledger,
        gate: &Gate,
        result: &RoundResult,
    ) -> Result<Standing> {
        let deferred = |base: &SelectedBase, tree: TreeId, why: &str| {
            GateRun::not_run(gate, base, tree, Status::Deferred, why)
        };
        let mut runs = Vec::new();
        for (build, ended) in result.round.builds.iter().zip(&result.runs) {
            let run = match ended {
                Some(run) => run.clone(),
                None if ledger.progress.queued.contains(&build.key) => {
                    let so_far = workflow::Dispatch::load(records, &build.key).await?;
                    let step = builders::progress(records, &build.key).await?;
                    let why =
                        step.map_or_else(|| waiting(gate), |step| format!("{WAITING}: {step}"));
                    let so_far = so_far.and_then(|dispatch| dispatch.so_far);
                    so_far.unwrap_or_else(|| deferred(&build.base, build.tree, &why))
                }
                None => deferred(&build.base, build.tree, AWAITS),
            };
            let now = self
                .plan
                .bases
                .iter()
                .find(|base| base.tag == build.base.tag);
            runs.push(GateRun {
                tag: build.base.tag.clone(),
                aged: now.is_some_and(|base| base.aged),
                newest: now.is_some_and(|base| base.newest),
                ..run
            });
        }
        Ok(Standing {
            runs,
            gaps: Vec::new(),
            is_news: true,
        })
    }

    fn unbuilt_tags(&self, gate: &Gate, pass: &RoundResult) -> Option<String> {
        let unbuilt: Vec<_> = self
            .mixes
            .iter()
            .filter(|mix| mix.base.aged || mix.base.newest)
            .map(|mix| &mix.base.tag)
            .filter(|tag| {
                !pass
                    .round
                    .builds
                    .iter()
                    .any(|build| build.base.tag == **tag)
            })
            .map(|tag| tag.as_str())
            .collect();
        (!unbuilt.is_empty()).then(|| {
            format!(
                "Gate {} was not built on {}. Its pass on {} stands until `{}`.",
                gate.name,
                unbuilt.join(" or "),
                pass.tags(),
                pass.expires.strftime(MINUTE)
            )
        })
    }

    /// If it was run or asked for. A comparison names its own tag, and judges nothing, so it has
    /// no end.
    async fn comparison(
        &self,
        records: &Records,
        ledger: &Ledger,
        series: &Series,
        comparison: &Comparison,
    ) -> Result<Option<ComparisonRun>> {
        let waits = || {
            let why = waiting(&series.gate);
            ComparisonRun::not_run(comparison, ComparisonResult::Deferred, why)
        };
        if ledger.is_asked(BuildCommand::Compare, self.head) {
            return Ok(Some(waits()));
        }
        let queued = &ledger.progress.queued;
        let own = rounds::of(records, &series.key, self.target).await?;
        let others = rounds::of_others(records, &series.key, self.target).await?;
        for round in own.iter().chain(others.iter().flatten()) {
            for build in &round.builds {
                if let Some(stored) = results::load(records, &build.key).await? {
                    return Ok(Some(stored.run));
                } else if queued.contains(&build.key) {
                    return Ok(Some(waits()));
                }
            }
        }
        Ok(None)
    }
}

/// A set that does not merge is the check `pinset`'s to report, so it fails no optional gate.
fn leave_out_unless_it_can_run(standing: &mut Standing, gate: &Gate, ledger: &Ledger) {
    for run in standing
        .runs
        .iter_mut()
        .filter(|run| run.steps.is_empty() && !run.is_left_out)
    {
        let why = match (run.status, &run.reason) {
            (Status::Failed, Some(refusal)) => {
                format!("has no tree on {}, where {refusal}", run.tag)
            }
            (Status::Deferred, _) if ledger.progress.has_no_builder => {
                "needs a machine with bubblewrap".into()
            }
            _ => continue,
        };
        *run = run.clone().unavailable(gate, why);
    }
    // Until a run begins, nobody knows whether the gate is for this project at all.
    let is_news = |run: &GateRun| {
        let has_begun = |why: &String| why.starts_with(&format!("{WAITING}: "));
        !run.steps.is_empty()
            || run.is_left_out && !run.is_irrelevant
            || run.reason.as_ref().is_some_and(has_begun)
    };
    standing.is_news = ledger.progress.has_no_builder || standing.runs.iter().any(is_news);
}

fn waiting(gate: &Gate) -> String {
    match gate.needs.as_slice() {
        [] => WAITING.into(),
        needs => format!("{WAITING}; needs a worker that has {}", needs.join(" and ")),
    }
}
