//! What to build, in full, so that a worker needs nothing of GitHub but commits.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{CompileScope, Fork, GateRun, Status, UncheckedPin, Verification};
use crate::config::gates::{Gate, ProbeKind};
use crate::engine::{ForkScripts, Recipe};
use crate::error::{Error, Result};
use crate::model::{CommitId, Pin, PinName, SelectedBase, TagName};
use crate::pinfile::{Manifest, Probe};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BuildPlan {
    pub bases: Vec<SelectedBase>,
    /// The head of upstream's branch, if a comparison asks for it.
    pub tip: Option<CommitId>,
    /// Upstream's tags, to say which first held a commit.
    pub tags: Vec<(TagName, CommitId)>,
    /// The set under test, without skipped pins.
    pub pins: Vec<Pin>,
    /// The target's own set, likewise.
    pub target: Option<Vec<Pin>>,
    /// From the same commit as `pins`.
    pub manifest: Option<Manifest>,
    pub probes: BTreeMap<String, ProbeKind>,
    #[serde(default)]
    pub fork: Fork,
    /// The fork's resolver, which has a say in the merged trees.
    #[serde(default)]
    pub scripts: ForkScripts,
    /// The features that `keep_features` took out of the manifest.
    pub left_out: Vec<String>,
    /// A queued build always compiles everything.
    #[serde(skip)]
    pub compile_scope: CompileScope,
}

/// A feature, without its place in the manifest, which has no bearing on a result.
#[derive(Serialize)]
pub struct Checks<'a> {
    pub name: &'a str,
    pub owner: Option<&'a PinName>,
    pub checks: &'a [Probe],
    pub unquoted: &'a [Vec<String>],
}

impl BuildPlan {
    /// The fork's commits that hold its resolver, if it has one.
    pub fn script_commits(&self) -> Vec<CommitId> {
        let commits = self
            .fork
            .commits
            .filter(|_| self.scripts.nightly.runs_scripts());
        let commits = commits
            .into_iter()
            .flat_map(|commits| [Some(commits.head), commits.target]);
        commits.flatten().collect()
    }

    pub fn recipe(&self, base: &SelectedBase) -> Recipe {
        Recipe {
            base: base.commit,
            pins: self.pins.clone(),
        }
    }

    /// The features that `gate` probes.
    pub fn checks_in(&self, gate: &Gate) -> Vec<Checks<'_>> {
        let features = self
            .manifest
            .iter()
            .filter(|_| gate.features && gate.workflow.is_none() && !gate.compiles())
            .flat_map(|manifest| &manifest.features);
        features
            .map(|(name, feature)| Checks {
                name,
                owner: feature.owner.as_ref(),
                checks: &feature.checks,
                unquoted: &feature.unquoted,
            })
            .collect()
    }

    /// The kinds of those features' checks.
    pub fn kinds_in(&self, gate: &Gate) -> BTreeMap<&String, &ProbeKind> {
        let checks = self
            .checks_in(gate)
            .into_iter()
            .flat_map(|group| group.checks);
        checks
            .filter_map(|check| self.probes.get_key_value(&check.kind))
            .collect()
    }

    /// Narrows the matrix to the features named, if any is.
    pub fn keep_features(&mut self, names: &[String]) -> Result<()> {
        let known = self
            .manifest
            .iter()
            .flat_map(|manifest| manifest.features.keys());
        let known: Vec<_> = known.cloned().collect();
        let kept = Self::choose("feature", &known, |name| name, names)?;
        if let Some(manifest) = &mut self.manifest {
            manifest.features.retain(|name, _| kept.contains(name));
        }
        self.left_out = known
            .into_iter()
            .filter(|name| !kept.contains(name))
            .collect();
        Ok(())
    }

    /// Those of `all` that `names` names, or all if it is empty. An unknown name is an error, as a
    /// misspelling must not select nothing and pass.
    pub fn choose<T: Clone>(
        what: &str,
        all: &[T],
        name: impl Fn(&T) -> &String,
        names: &[String],
    ) -> Result<Vec<T>> {
        if let Some(unknown) = names
            .iter()
            .find(|wanted| !all.iter().any(|one| name(one) == *wanted))
        {
            let known: Vec<_> = all.iter().map(|one| name(one).as_str()).collect();
            let hint = match known.as_slice() {
                [] => format!("no {what} is declared; declare it first"),
                _ => format!("choose from: {}", known.join(", ")),
            };
            return Err(Error::input(
                format!("there is no {what} {unknown:?}"),
                hint,
            ));
        }
        let chosen = all
            .iter()
            .filter(|one| names.is_empty() || names.contains(name(one)));
        Ok(chosen.cloned().collect())
    }

    /// Puts gates' results together with all that they leave unshown.
    pub fn conclude(&self, mut gates: Vec<GateRun>) -> Verification {
        if gates.iter().any(|run| !run.is_irrelevant) {
            gates.retain(|run| !run.is_irrelevant);
        }
        let left_out = gates.extract_if(.., |run| run.is_left_out);
        let left_out =
            left_out.map(|run| format!("gate {} {}", run.gate, run.reason.unwrap_or_default()));
        let unavailable: IndexSet<_> = left_out.collect();
        let mut not_covered: Vec<_> = unavailable
            .iter()
            .map(|why| format!("Not run: {why}."))
            .collect();
        let compilations = gates.iter().flat_map(|run| &run.compilation);
        let unchecked: IndexSet<_> = compilations
            .clone()
            .flat_map(|found| &found.failing_upstream)
            .collect();
        not_covered.extend(unchecked.iter().map(|unit| {
            format!("`{unit}` was not checked: it does not compile on the bare tag either.")
        }));
        if compilations.count() > 0 {
            let unseen = "Compiling finds no link error or missing return, and nothing in files that \
                          are left out of the build or only for other platforms.";
            not_covered.push(unseen.into());
        }
        for run in gates.iter().filter(|run| run.status == Status::Deferred) {
            let reason = run.reason.as_deref().unwrap_or_default();
            not_covered.push(format!(
                "Gate {} on {} is deferred: {reason}.",
                run.gate, run.tag
            ));
        }
        match &self.manifest {
            _ if gates.iter().all(|run| run.is_compile_gate) => {}
            None => not_covered.push("There is no manifest, so no feature was probed.".into()),
            Some(manifest) => {
                let unshown = manifest
                    .features
                    .keys()
                    .filter(|name| !Self::decided(name, &gates));
                let unshown: Vec<_> = unshown.map(String::as_str).collect();
                if !unshown.is_empty() {
                    not_covered.push(format!(
                        "No gate ran every check of: {}.",
                        unshown.join(", ")
                    ));
                }
            }
        }
        if !self.left_out.is_empty() {
            not_covered.push(format!(
                "Features left out on request: {}.",
                self.left_out.join(", ")
            ));
        }
        let unchecked = self
            .manifest
            .iter()
            .flat_map(|manifest| &manifest.unchecked);
        let unchecked = unchecked.map(|entry| UncheckedPin {
            pin: entry.pin.to_string(),
            reason: entry.reason.clone(),
        });
        Verification {
            gates,
            unchecked: unchecked.collect(),
            unavailable: unavailable.into_iter().collect(),
            not_covered,
        }
    }

    /// Whether some gate passed or failed this feature on every tag that it was built on.
    fn decided(feature: &str, gates: &[GateRun]) -> bool {
        let decides = |run: &GateRun| {
            run.features
                .iter()
                .any(|run| run.name == feature && run.status != Status::Deferred)
        };
        gates
            .iter()
            .any(|one| gates.iter().filter(|run| run.gate == one.gate).all(decides))
    }
}
