//! The rounds of the compile gates, which begin by themselves.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{BuildMatrix, Series};
use crate::builds::{GateRun, Status, digest};
use crate::error::Result;
use crate::github::CommentId;
use crate::server::builds::request::BuildRequest;
use crate::server::builds::results;
use crate::server::builds::rounds::{self, PlannedBuild, Round};
use crate::store::Records;

impl BuildMatrix {
    pub fn has_compile_gate(&self) -> bool {
        self.series.iter().any(Series::compiles)
    }

    /// Records a round for each compile gate whose latest is not about today's trees, and gives the
    /// builds to queue. Without `has_builder`, only a gate that the configuration asks for has one.
    pub async fn begin_compile_rounds(
        &self,
        records: &Records,
        under_way: &BTreeSet<String>,
        has_builder: bool,
        now: Timestamp,
    ) -> Result<Vec<BuildRequest>> {
        let (Some(target), mut requests) = (self.target, Vec::new()) else {
            return Ok(Vec::new());
        };
        let wanted = |series: &&Series| series.compiles() && (has_builder || !series.gate.optional);
        for series in self.series.iter().filter(wanted) {
            let mut earlier = self.rounds_in_force(records, series).await?;
            let mut builds = Vec::new();
            for mix in self.mixes_of(series) {
                let planned = earlier.iter().flat_map(|round| &round.builds);
                let mut key = None;
                for build in planned.filter(|build| build.tree == mix.tree) {
                    if build.refusal.is_some()
                        || still_counts(records, under_way, series, build, now).await?
                    {
                        key = Some(build.key.clone());
                        break;
                    }
                }
                let is_new = key.is_none();
                let key = key.map_or_else(|| digest(&(&series.key, mix.tree, now)), Ok)?;
                let build = series.planned(mix, key);
                if is_new && build.refusal.is_none() {
                    requests.push(self.request(series, &build, target));
                }
                builds.push(build);
            }
            let names = |builds: &[PlannedBuild]| -> Vec<_> {
                builds
                    .iter()
                    .map(|build| (build.key.clone(), build.base.tag.clone()))
                    .collect()
            };
            if earlier
                .first()
                .is_none_or(|latest| names(&latest.builds) != names(&builds))
            {
                // Of the earlier ones, only a verdict still says something.
                earlier.drain(..earlier.len().saturating_sub(1));
                let round = Round {
                    comment: CommentId(0),
                    asked_at: now,
                    builds,
                };
                earlier.insert(0, round);
                rounds::save(records, &series.key, target, &earlier).await?;
            }
        }
        Ok(requests)
    }
}

/// A pass is renewed halfway through its time, so that it never lapses. A run that gave no answer
/// is tried again then too.
async fn still_counts(
    records: &Records,
    under_way: &BTreeSet<String>,
    series: &Series,
    build: &PlannedBuild,
    now: Timestamp,
) -> Result<bool> {
    Ok(match results::load::<GateRun>(records, &build.key).await? {
        Some(stored) if stored.run.status == Status::Failed => true,
        Some(stored) => now < stored.ended_at + series.gate.pass_lasts / 2,
        None => under_way.contains(&build.key),
    })
}
