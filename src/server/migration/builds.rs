//! Format 1 had no rounds, and named a result by its tree and its gate. Only a new run tells what
//! those names are, so a target is marked until it has one.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

use crate::builds::digest;
use crate::error::Result;
use crate::github::CommentId;
use crate::model::{Pin, PinName, TreeId};
use crate::pinfile::Probe;
use crate::server::builds::matrix::{BuildMatrix, Series};
use crate::server::builds::results;
use crate::server::builds::rounds::{self, Round};
use crate::server::target::{CheckTarget, CommandTarget};
use crate::store::Records;

const MARKS: &str = "unmigrated-builds";
const VERSION: &str = "0.1.0";

#[derive(Serialize)]
struct Checks<'a> {
    name: &'a str,
    owner: Option<&'a PinName>,
    checks: &'a [Probe],
}

pub(super) async fn mark(records: &Records, target: &CheckTarget) -> Result<()> {
    if let CheckTarget::Pull(_) = target {
        records.put(MARKS, &target.key(), &true).await?;
    }
    Ok(())
}

/// Files what format 1 built or queued for a marked target under rounds. True if it was marked.
pub async fn adopt(
    records: &Records,
    target: CommandTarget,
    matrix: &BuildMatrix,
    under_way: &BTreeSet<String>,
    now: Timestamp,
) -> Result<bool> {
    let mark = CheckTarget::from(target).key();
    if records.get::<bool>(MARKS, &mark).await?.is_none() {
        return Ok(false);
    }
    for series in &matrix.series {
        let comparison = series.comparison.as_ref();
        let script = comparison.map_or("", |comparison| &comparison.run);
        // Those builds were shown none of the fork's files.
        if matrix.whole.is_err() || !matrix.plan.fork_key(&series.gate, script).is_empty() {
            continue;
        }
        let rounds = rounds::of(records, &series.key, Some(target)).await?;
        if !rounds.is_empty() {
            continue;
        }
        let (mut builds, mut is_known) = (Vec::new(), false);
        for mix in matrix.mixes_of(series) {
            let key = key(matrix, series, mix.tree)?;
            is_known |= under_way.contains(&key) || results::exists(records, &key).await?;
            builds.push(series.planned(mix, key));
        }
        if is_known {
            let round = Round {
                comment: CommentId(0),
                asked_at: now,
                builds,
            };
            rounds::save(records, &series.key, target, &[round]).await?;
        }
    }
    records.delete(MARKS, &mark).await.map(|()| true)
}

fn key(matrix: &BuildMatrix, series: &Series, tree: TreeId) -> Result<String> {
    let (plan, gate) = (&matrix.plan, &series.gate);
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
