//! Stored format 1 had no rounds, and named a result by its tree. What it built or queued counts
//! as it did then: until a tree changes, or a command begins a round.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use super::{BuildMatrix, Series};
use crate::builds::digest;
use crate::error::Result;
use crate::github::CommentId;
use crate::model::{Pin, PinName, TreeId};
use crate::pinfile::Probe;
use crate::server::builds::results;
use crate::server::builds::rounds::Round;
use crate::store::Records;

const VERSION: &str = "0.1.0";

#[derive(Serialize)]
struct Checks<'a> {
    name: &'a str,
    owner: Option<&'a PinName>,
    checks: &'a [Probe],
}

impl BuildMatrix {
    /// `None` unless one of its builds has a result or is queued.
    pub(super) async fn format_1_round(
        &self,
        records: &Records,
        series: &Series,
        under_way: &BTreeSet<String>,
    ) -> Result<Option<Round>> {
        let script = series
            .comparison
            .as_ref()
            .map_or("", |comparison| &comparison.run);
        // Those builds were shown none of the fork's files.
        if self.whole.is_err() || !self.plan.fork_key(&series.gate, script).is_empty() {
            return Ok(None);
        }
        let (mut builds, mut is_known) = (Vec::new(), false);
        for mix in self.mixes_of(series) {
            let key = self.format_1_key(series, mix.tree)?;
            is_known |= under_way.contains(&key) || results::exists(records, &key).await?;
            builds.push(series.planned(mix, key));
        }
        Ok(is_known.then(|| Round {
            comment: CommentId(0),
            asked_at: Timestamp::now(),
            builds,
        }))
    }

    fn format_1_key(&self, series: &Series, tree: TreeId) -> Result<String> {
        let (plan, gate) = (&self.plan, &series.gate);
        if let Some(comparison) = &series.comparison {
            let commits = |pins: &Vec<Pin>| pins.iter().map(|pin| pin.commit).collect::<Vec<_>>();
            let sets = (commits(&plan.pins), plan.target.as_ref().map(commits));
            return digest(&(VERSION, comparison, gate, sets));
        }
        let checks = plan.checks_in(gate).into_iter().map(|group| Checks {
            name: group.name,
            owner: group.owner,
            checks: group.checks,
        });
        let probes: BTreeMap<_, _> = plan
            .probes
            .iter()
            .filter(|(_, probe)| !probe.matrix)
            .collect();
        digest(&(VERSION, tree, gate, checks.collect::<Vec<_>>(), probes))
    }
}
