//! Finds the upstream commit that moved a comparison's result.

use super::compare::Experiment;
use super::{MovedBy, Reading};
use crate::engine::Recipe;
use crate::engine::calls::UpstreamCommit;
use crate::error::Result;
use crate::model::{CommitId, TagName};

/// Each commit that cannot be measured may have cost a build.
const MAX_SKIPPED: usize = 8;

impl Experiment<'_> {
    /// Searches the upstream commits that one of two differing arms has and the other lacks, whether
    /// they came with its base or inside a pin. Gives the reason if it names none.
    pub fn bisect(&self, one: &Recipe, other: &Recipe) -> Result<Result<MovedBy, String>> {
        let trees = self.builder.trees;
        let known = self
            .plan
            .bases
            .iter()
            .map(|base| base.commit)
            .chain(self.plan.tip);
        let upstream: Vec<_> = known
            .chain(self.plan.tags.last().map(|(_, commit)| *commit))
            .collect();
        let (from, to) = (trees.reach(one, &upstream)?, trees.reach(other, &upstream)?);
        if from == to {
            return Ok(Err(
                "both arms hold the same upstream commits, so the pins moved it".into(),
            ));
        }
        let (older, line) = match trees.line(from, to)? {
            Some(line) => (one, line),
            None => match trees.line(to, from)? {
                Some(line) => (other, line),
                None => {
                    return Ok(Err(
                        "the arms do not stand on one line of upstream's history".into(),
                    ));
                }
            },
        };
        // Only upstream may vary. Without pins is the way left when the older set stops merging.
        let bare = Recipe {
            base: older.base,
            pins: Vec::new(),
        };
        let mut why = String::new();
        for set in [older, &bare] {
            let ends = [line.first(), line.last()].into_iter().flatten();
            let ends = ends
                .map(|end| self.measure(set, end.sha))
                .collect::<Result<Vec<_>>>()?;
            match ends.as_slice() {
                [Ok(old), Ok(new)] if self.agree(old, new) => {
                    let (count, how) = (
                        line.len() - 1,
                        if set.pins.is_empty() {
                            "no pins"
                        } else {
                            "the pins held still"
                        },
                    );
                    return Ok(Err(format!(
                        "with {how}, the {count} upstream commits between the arms do not move it"
                    )));
                }
                [Ok(old), Ok(new)] => return self.narrow(set, &line, old, new),
                _ => why = ends.into_iter().find_map(Result::err).unwrap_or_default(),
            }
        }
        Ok(Err(format!(
            "an end of the range cannot be measured; {why}"
        )))
    }

    fn measure(&self, set: &Recipe, base: CommitId) -> Result<Result<Reading, String>> {
        let arm = self.arm(
            format!("bisecting at {}", self.name_of(base)),
            &set.on(base),
        )?;
        Ok(self.reading(&arm))
    }

    /// `old` and `new` are the readings at the two ends of `line`.
    fn narrow(
        &self,
        set: &Recipe,
        line: &[UpstreamCommit],
        old: &Reading,
        new: &Reading,
    ) -> Result<Result<MovedBy, String>> {
        let (mut before, mut after) = ((0, old.clone()), (line.len() - 1, new.clone()));
        let mut skipped = Vec::new();
        while skipped.len() < MAX_SKIPPED {
            let middle = usize::midpoint(before.0, after.0);
            let open = (before.0 + 1..after.0).filter(|index| !skipped.contains(index));
            let Some(index) = open.min_by_key(|index| index.abs_diff(middle)) else {
                break;
            };
            match self.measure(set, line[index].sha)? {
                Ok(reading) if self.agree(old, &reading) => before = (index, reading),
                Ok(reading) => after = (index, reading),
                Err(_) => skipped.push(index),
            }
        }
        let (parent, found) = (&line[before.0], &line[after.0]);
        let (from, to) = (parent.sha.short(), found.sha.short());
        if after.0 - before.0 > 1 {
            return Ok(Err(format!(
                "it moved in {from}..{to}, where commits do not merge, build or repeat"
            )));
        }
        // Small steps can add up past the tolerance at a commit that is no more to blame than others.
        if self.agree(&before.1, &after.1) {
            return Ok(Err(format!(
                "it drifts: {to} is past the tolerance, but agrees with its parent"
            )));
        }
        Ok(Ok(MovedBy {
            sha: found.sha,
            pr: found
                .subject
                .strip_suffix(')')
                .and_then(|rest| rest.rsplit_once("(#")?.1.parse().ok()),
            subject: found.subject.clone(),
            first_tag: line[after.0..]
                .iter()
                .find_map(|commit| self.tag_at(commit.sha))
                .cloned(),
            change: self.series(&[before.1, after.1]),
        }))
    }

    fn tag_at(&self, commit: CommitId) -> Option<&TagName> {
        self.plan
            .tags
            .iter()
            .find(|(_, tagged)| *tagged == commit)
            .map(|(tag, _)| tag)
    }

    pub fn name_of(&self, commit: CommitId) -> String {
        self.tag_at(commit)
            .map_or_else(|| commit.short(), TagName::to_string)
    }
}
