//! A set on a base, and upstream's commits between two bases.

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, Merge, Mix};
use crate::error::Result;
use crate::git::TreePath;
use crate::model::{CommitId, Pin, PinName, TreeId};

/// A set on a base.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Recipe {
    pub base: CommitId,
    pub pins: Vec<Pin>,
}

impl Recipe {
    pub fn on(&self, base: CommitId) -> Self {
        Self {
            base,
            pins: self.pins.clone(),
        }
    }

    pub(super) fn mix(&self, engine: &Engine) -> Result<Mix> {
        let commits: Vec<_> = self.pins.iter().map(|pin| pin.commit).collect();
        engine.mix(self.base, &commits)
    }

    pub(super) fn mixed(&self, engine: &Engine) -> Result<Mixed> {
        let mix = self.mix(engine)?;
        let refused = self
            .pins
            .iter()
            .zip(&mix.steps)
            .filter(|(_, step)| step.merge == Merge::Refused);
        Ok(Mixed {
            tree: mix.tree,
            refused: refused.map(|(pin, _)| pin.name()).collect(),
        })
    }

    pub(super) fn find_file(&self, engine: &Engine, printed: &str) -> Result<Option<FoundFile>> {
        let objects = &engine.objects;
        let mut parts = Vec::new();
        for part in printed.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                name => parts.push(name),
            }
        }
        let mix = self.mix(engine)?;
        let mut path = TreePath(parts.join("/").into());
        if objects.file(mix.tree, &path)?.is_none() {
            let ending = [b"/", path.0.as_slice()].concat();
            let files = objects.files(mix.tree)?.into_iter();
            let mut alike = files.filter(|(path, _)| path.0.ends_with(&ending));
            let (Some((only, _)), None) = (alike.next(), alike.next()) else {
                return Ok(None);
            };
            path = only;
        }
        let at = |commit| objects.file(objects.tree_of(commit)?, &path);
        let (mut before, mut pins) = (at(self.base)?, Vec::new());
        for (pin, step) in self.pins.iter().zip(&mix.steps) {
            let after = at(step.commit)?;
            pins.extend((after != before).then(|| pin.name()));
            before = after;
        }
        Ok(Some(FoundFile {
            path: path.to_string(),
            pins,
        }))
    }

    pub(super) fn last_merging(&self, engine: &Engine) -> Result<Option<CommitId>> {
        let merges = |base| self.on(base).mix(engine).map(|mix| mix.all_merged());
        if merges(self.base)? {
            return Ok(Some(self.base));
        }
        // A set is most likely to merge where its latest pin was cut.
        let Some(start) = self.latest_fork_point(engine, &[self.base])? else {
            return Ok(None);
        };
        let (Some(line), true) = (line(engine, start, self.base)?, merges(start)?) else {
            return Ok(None);
        };
        let (mut good, mut bad) = (0, line.len() - 1);
        while bad - good > 1 {
            let middle = usize::midpoint(good, bad);
            *(if merges(line[middle].sha)? {
                &mut good
            } else {
                &mut bad
            }) = middle;
        }
        Ok(Some(line[good].sha))
    }

    pub(super) fn reach(&self, engine: &Engine, upstream: &[CommitId]) -> Result<CommitId> {
        Ok(match self.latest_fork_point(engine, upstream)? {
            Some(point) if engine.objects.contains(point, self.base)? => point,
            _ => self.base,
        })
    }

    fn latest_fork_point(&self, engine: &Engine, heads: &[CommitId]) -> Result<Option<CommitId>> {
        let mut latest = None;
        for (pin, &head) in self
            .pins
            .iter()
            .flat_map(|pin| heads.iter().map(move |head| (pin, head)))
        {
            if let Some(point) = engine.fork_point(pin.commit, head)?
                && latest.map_or(Ok(true), |latest| engine.objects.contains(point, latest))?
            {
                latest = Some(point);
            }
        }
        Ok(latest)
    }
}

#[derive(Serialize, Deserialize)]
pub struct UpstreamCommit {
    pub sha: CommitId,
    pub subject: String,
}

pub(super) fn line(
    engine: &Engine,
    from: CommitId,
    to: CommitId,
) -> Result<Option<Vec<UpstreamCommit>>> {
    // Bounds the walk when `from` is not on the line at all.
    let most = engine.objects.commits_only_in(to, &[from])?.len() + 1;
    let (mut line, mut next) = (Vec::new(), Some(to));
    while let Some(sha) = next.filter(|_| line.len() < most) {
        let commit = engine.objects.commit(sha)?;
        line.push(UpstreamCommit {
            sha,
            subject: commit.subject,
        });
        if sha == from {
            line.reverse();
            return Ok(Some(line));
        }
        next = commit.parents.first().copied();
    }
    Ok(None)
}

#[derive(Serialize, Deserialize)]
pub struct Mixed {
    pub tree: TreeId,
    pub refused: Vec<PinName>,
}

impl Mixed {
    /// Why this tree is not worth building: it is not the one that would ship.
    pub fn refusal(&self) -> Option<String> {
        let names: Vec<_> = self.refused.iter().map(PinName::to_string).collect();
        let verb = if names.len() == 1 { "does" } else { "do" };
        (!names.is_empty()).then(|| format!("{} {verb} not merge", names.join(", ")))
    }
}

#[derive(Serialize, Deserialize)]
pub struct FoundFile {
    pub path: String,
    /// Those whose merge changed it.
    pub pins: Vec<PinName>,
}
