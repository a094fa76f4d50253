//! The builds that a head calls for, and what is known of each.
//!
//! A result is stored under all that it depends on, so it can never stand for another tree or gate,
//! and a merge group that makes the same trees as its pull request needs no build of its own.

use super::ledger::{BuildCommand, Ledger};
use super::request::{BuildKind, BuildRequest};
use super::results;
use crate::builds::{ComparisonResult, ComparisonRun, GateRun, Plan, Status, Verification, digest};
use crate::collect::Snapshot;
use crate::config::gates::{Comparison, Gate};
use crate::engine::{Merge, Mixed};
use crate::error::Result;
use crate::model::{CommitId, Pin, PrNumber, RepoName, SelectedBase, TreeId};
use crate::report::Report;
use crate::store::Records;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct BuildMatrix {
    /// An error if a pin is off the allow list, and so missing from every tree.
    pub whole: Result<()>,
    head: Option<CommitId>,
    plan: Plan,
    upstream: Option<RepoName>,
    gates: Vec<GateOnTag>,
    comparisons: Vec<(String, Comparison, Gate)>,
}

struct GateOnTag {
    key: String,
    gate: Gate,
    base: SelectedBase,
    tree: TreeId,
    refusal: Option<String>,
}

impl BuildMatrix {
    pub fn of(snapshot: &Snapshot, report: &Report) -> Result<Self> {
        let (mut plan, whole) = (snapshot.plan(), snapshot.require_whole_set());
        plan.bases.retain(|base| base.aged || base.newest);
        let mut gates = Vec::new();
        for base in &plan.bases {
            for tag in report.tags.iter().filter(|tag| tag.tag == base.tag) {
                let refused = tag.pins.iter().filter(|pin| pin.merge == Merge::Refused);
                let mixed = Mixed {
                    tree: tag.tree,
                    refused: refused.map(|pin| pin.pin.clone()).collect(),
                };
                for gate in &snapshot.config.gate {
                    gates.push(GateOnTag {
                        key: digest(&(
                            VERSION,
                            tag.tree,
                            gate,
                            plan.checks_in(gate),
                            &plan.probes,
                        ))?,
                        gate: gate.clone(),
                        base: base.clone(),
                        tree: tag.tree,
                        refusal: whole
                            .clone()
                            .err()
                            .map(|error| error.cause)
                            .or(mixed.refusal()),
                    });
                }
            }
        }
        // A comparison is about the pins and names its own tag, so it outlives a new one.
        let commits = |pins: &Vec<Pin>| pins.iter().map(|pin| pin.commit).collect::<Vec<_>>();
        let sets = (commits(&plan.pins), plan.target.as_ref().map(commits));
        let mut comparisons = Vec::new();
        for comparison in &snapshot.config.compare {
            let gate = comparison.gate_among(&snapshot.config.gate)?;
            comparisons.push((
                digest(&(VERSION, comparison, gate, &sets))?,
                comparison.clone(),
                gate.clone(),
            ));
        }
        Ok(Self {
            whole,
            head: snapshot.meta.head,
            plan,
            upstream: snapshot.meta.upstream.clone(),
            gates,
            comparisons,
        })
    }

    pub fn has(&self, command: BuildCommand) -> bool {
        match command {
            BuildCommand::Verify => !self.gates.is_empty(),
            BuildCommand::Compare => !self.comparisons.is_empty(),
        }
    }

    pub fn includes(&self, key: &str) -> bool {
        self.gates.iter().any(|gate| gate.key == key)
            || self.comparisons.iter().any(|(of, ..)| of == key)
    }

    /// Every comparison, or every gate. A gate that has passed is among them:
    /// only the worker can see whether its mounts have changed, and it builds nothing if they have not.
    pub fn requests(&self, command: BuildCommand, pr: PrNumber) -> Vec<BuildRequest> {
        let build = |key: &String, gate: &Gate, base: &SelectedBase, kind| BuildRequest {
            pr,
            key: key.clone(),
            upstream: self.upstream.clone(),
            gate: gate.clone(),
            kind,
            plan: Plan {
                bases: vec![base.clone()],
                ..self.plan.clone()
            },
        };
        let mut builds = Vec::new();
        match command {
            BuildCommand::Verify => {
                for each in &self.gates {
                    if each.refusal.is_none() {
                        let mut build = build(
                            &each.key,
                            &each.gate,
                            &each.base,
                            BuildKind::Tree(each.tree),
                        );
                        (build.plan.tags, build.plan.tip) = (Vec::new(), None);
                        builds.push(build);
                    }
                }
            }
            BuildCommand::Compare => {
                for ((key, comparison, gate), base) in self
                    .comparisons
                    .iter()
                    .zip(self.plan.bases.first().into_iter().cycle())
                {
                    builds.push(build(
                        key,
                        gate,
                        base,
                        BuildKind::Comparison(comparison.clone()),
                    ));
                }
            }
        }
        builds
    }

    /// Adds to `report` what has been built or asked for. Gives a run for each gate and tag,
    /// whether it was asked for or not.
    pub async fn attach(
        &self,
        records: &Records,
        ledger: &Ledger,
        report: &mut Report,
    ) -> Result<Verification> {
        let (verification, has_news) = self.verification(records, ledger).await?;
        report.verify = has_news.then(|| verification.clone());
        report.compare = self.comparisons(records, ledger).await?;
        Ok(verification)
    }

    /// A run for each gate and tag, and whether any was built or asked for.
    async fn verification(
        &self,
        records: &Records,
        ledger: &Ledger,
    ) -> Result<(Verification, bool)> {
        let asked = ledger.is_asked(BuildCommand::Verify, self.head);
        let (mut runs, mut has_news) = (Vec::new(), false);
        for GateOnTag {
            key,
            gate,
            base,
            tree,
            refusal,
        } in &self.gates
        {
            let not_run =
                |status, reason: &str| GateRun::not_run(gate, base, *tree, status, reason);
            let known = results::load::<GateRun>(records, key).await?;
            let known = known.filter(|_| !asked);
            let queued = asked || ledger.progress.queued.contains(key);
            has_news |= known.is_some() || queued;
            runs.push(match (refusal, known) {
                (Some(refusal), _) => not_run(Status::Failed, refusal),
                (None, Some(run)) => GateRun {
                    tag: base.tag.clone(),
                    aged: base.aged,
                    newest: base.newest,
                    ..run
                },
                (None, None) if queued => not_run(Status::Deferred, &waiting(gate)),
                (None, None) => not_run(
                    Status::Deferred,
                    "awaits /pinset verify from someone with write access",
                ),
            });
        }
        Ok((self.plan.conclude(runs), has_news))
    }

    /// Those that were run or asked for.
    async fn comparisons(&self, records: &Records, ledger: &Ledger) -> Result<Vec<ComparisonRun>> {
        let asked = ledger.is_asked(BuildCommand::Compare, self.head);
        let mut runs = Vec::new();
        for (key, comparison, gate) in &self.comparisons {
            let known = results::load(records, key).await?.filter(|_| !asked);
            let queued = (asked || ledger.progress.queued.contains(key)).then(|| {
                ComparisonRun::not_run(comparison, ComparisonResult::Deferred, waiting(gate))
            });
            runs.extend(known.or(queued));
        }
        Ok(runs)
    }
}

fn waiting(gate: &Gate) -> String {
    match gate.needs.as_slice() {
        [] => "queued or building".into(),
        needs => format!(
            "queued or building; needs a worker that has {}",
            needs.join(" and ")
        ),
    }
}
