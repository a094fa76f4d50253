//! One build as it is queued, and the queues that workers take builds from.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::builds::{BuildPlan, GateRun, Status};
use crate::config::gates::{Comparison, Gate};
use crate::error::{Error, Result};
use crate::model::{RepoName, SelectedBase, TreeId};
use crate::server::target::CommandTarget;

/// Each doubles the number of queues to look at.
const MAX_LABELS: usize = 6;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BuildRequest {
    #[serde(rename = "pr")]
    pub target: CommandTarget,
    /// What the result is stored under.
    pub key: String,
    /// The same for every build of this gate or comparison for these pins.
    #[serde(default)]
    pub series: String,
    #[serde(default)]
    pub host: String,
    pub upstream: Option<RepoName>,
    pub gate: Gate,
    #[serde(rename = "subject")]
    pub kind: BuildKind,
    /// With one base.
    pub plan: BuildPlan,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BuildKind {
    /// The gate itself, on the tree that the simulation made.
    Tree(TreeId),
    Comparison(Comparison),
}

impl BuildRequest {
    pub fn queue(&self) -> String {
        queue_for(&self.gate.needs)
    }

    pub fn base(&self) -> Result<&SelectedBase> {
        self.plan
            .bases
            .first()
            .ok_or_else(|| Error::bug("a build has no base"))
    }

    /// The gate's run, with nothing done.
    pub fn deferred(&self, why: impl ToString) -> Result<GateRun> {
        let BuildKind::Tree(tree) = self.kind else {
            return Err(Error::bug("a comparison was taken for a gate"));
        };
        let (gate, base) = (&self.gate, self.base()?);
        Ok(GateRun::not_run(gate, base, tree, Status::Deferred, why))
    }
}

fn queue_for<'a>(needs: impl IntoIterator<Item = &'a String>) -> String {
    let needs: BTreeSet<_> = needs.into_iter().map(String::as_str).collect();
    ["build"]
        .into_iter()
        .chain(needs)
        .collect::<Vec<_>>()
        .join("+")
}

/// A queue for each combination of these labels.
pub fn queues(have: &[String]) -> Result<Vec<String>> {
    if have.len() > MAX_LABELS {
        let cause = format!("a worker can have {MAX_LABELS} labels at most");
        return Err(Error::input(
            cause,
            "give --have only those that gates need",
        ));
    }
    let mut combinations = vec![Vec::new()];
    for label in have.iter().collect::<BTreeSet<_>>() {
        let with_it: Vec<_> = combinations
            .iter()
            .map(|others| [others.as_slice(), &[label]].concat())
            .collect();
        combinations.extend(with_it);
    }
    Ok(combinations.into_iter().map(queue_for).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worker_takes_the_queues_of_all_that_it_can_run() {
        let labels = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        assert_eq!(queues(&[]).unwrap(), ["build"]);
        let taken = queues(&labels("models gpu gpu")).unwrap();
        assert_eq!(
            taken,
            ["build", "build+gpu", "build+models", "build+gpu+models"]
        );
        assert!(taken.contains(&queue_for(&labels("models gpu"))));
        assert!(!taken.contains(&queue_for(&labels("gpu rocm"))));
    }
}
