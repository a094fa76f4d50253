//! The builds that a head calls for, and what is known of each.
//!
//! A result is stored under all that it depends on, so it can never stand for another tree or gate,
//! and a merge group that makes the same trees as its pull request needs no build of its own.

use super::job::{Build, Job, Subject, result};
use super::ledger::{Kind, Ledger};
use crate::builds::{ComparisonResult, ComparisonRun, GateRun, Plan, Status, Verification, digest};
use crate::collect::Snapshot;
use crate::config::gates::{Comparison, Gate};
use crate::engine::{Merge, Mixed};
use crate::error::Result;
use crate::model::{Pin, PrNumber, RepoName, SelectedBase, TreeId};
use crate::report::Report;
use crate::server::job::Task;
use crate::server::work::Work;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Wanted {
    /// An error if a pin is off the allow list, and so missing from every tree.
    pub whole: Result<()>,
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

impl Wanted {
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
            plan,
            upstream: snapshot.meta.upstream.clone(),
            gates,
            comparisons,
        })
    }

    pub fn has(&self, kind: Kind) -> bool {
        match kind {
            Kind::Verify => !self.gates.is_empty(),
            Kind::Compare => !self.comparisons.is_empty(),
        }
    }

    pub fn includes(&self, key: &str) -> bool {
        self.gates.iter().any(|gate| gate.key == key)
            || self.comparisons.iter().any(|(of, ..)| of == key)
    }

    /// Queues every comparison, or every gate, and gives their keys. A gate that has passed goes too:
    /// only the worker can see whether its mounts have changed, and it builds nothing if they have not.
    pub async fn queue(&self, work: &Work, kind: Kind, pr: PrNumber) -> Result<Vec<String>> {
        let build = |key: &String, gate: &Gate, base: &SelectedBase, subject| Build {
            pr,
            key: key.clone(),
            upstream: self.upstream.clone(),
            gate: gate.clone(),
            subject,
            plan: Plan {
                bases: vec![base.clone()],
                ..self.plan.clone()
            },
        };
        let mut builds = Vec::new();
        match kind {
            Kind::Verify => {
                for each in &self.gates {
                    if each.refusal.is_none() {
                        let mut build =
                            build(&each.key, &each.gate, &each.base, Subject::Tree(each.tree));
                        (build.plan.tags, build.plan.tip) = (Vec::new(), None);
                        builds.push(build);
                    }
                }
            }
            Kind::Compare => {
                for ((key, comparison, gate), base) in self
                    .comparisons
                    .iter()
                    .zip(self.plan.bases.first().into_iter().cycle())
                {
                    builds.push(build(
                        key,
                        gate,
                        base,
                        Subject::Comparison(comparison.clone()),
                    ));
                }
            }
        }
        let keys = builds.iter().map(|build| build.key.clone()).collect();
        for build in builds {
            build.forget_result(work).await?;
            work.request(Task::Verify(Job::Build(Box::new(build))))
                .await?;
        }
        Ok(keys)
    }

    /// A run for each gate and tag, and whether any was built or asked for.
    pub async fn verification(&self, work: &Work, ledger: &Ledger) -> Result<(Verification, bool)> {
        let asked = ledger.is_asked(Kind::Verify);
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
            let known = result::<GateRun>(work, key).await?;
            let known = known.filter(|_| !asked);
            let queued = asked || ledger.queued.contains(key);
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
    pub async fn comparisons(&self, work: &Work, ledger: &Ledger) -> Result<Vec<ComparisonRun>> {
        let asked = ledger.is_asked(Kind::Compare);
        let mut runs = Vec::new();
        for (key, comparison, gate) in &self.comparisons {
            let known = result(work, key).await?.filter(|_| !asked);
            let queued = (asked || ledger.queued.contains(key)).then(|| {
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
