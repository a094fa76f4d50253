//! Finds the upstream commit since which a pin has been refused in a file.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Tracer;
use crate::config::NightlyRule;
use crate::engine::{BlamedCommit, Cause, PinOutcome, TagOutcome};
use crate::error::Result;
use crate::git::{FileVersions, Node, TreePath};
use crate::model::{CommitId, PrNumber, TreeId};

/// Most causes are among the last few changes to a file, so the first batches are small.
const BATCHES: [usize; 3] = [2, 4, 8];

/// Upstream's first-parent commits from a tag back to the first that the pin has, inclusive.
pub(super) struct Stretch {
    pub commits: Vec<(CommitId, TreeId)>,
}

impl Tracer<'_> {
    pub(super) fn blame_upstream(
        &self,
        tag: &TagOutcome,
        pin: &PinOutcome,
        files: &[String],
        cause: &mut Cause,
    ) -> Result<()> {
        let stretch = self.stretch(tag.commit, pin.sha)?;
        let starts = files
            .par_iter()
            .with_max_len(1)
            .map(|file| self.start_of_refusal(&stretch, pin.sha, file));
        let mut by_commit: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (file, start) in files.iter().zip(starts.collect::<Result<Vec<_>>>()?) {
            match start {
                Some(index) => by_commit.entry(index).or_default().push(file.clone()),
                None => cause.untraced.push(file.clone()),
            }
        }
        let entry = self
            .request
            .entries
            .iter()
            .chain(self.request.baseline.iter().flatten())
            .find(|entry| entry.pin.commit == pin.sha && entry.pin.name() == pin.pin);
        // Numbers in upstream's subjects are upstream's own.
        let own_number = entry
            .filter(|entry| Some(&entry.pin.repo) == self.request.upstream.as_ref())
            .and_then(|entry| entry.pin.pull());
        for (index, files) in by_commit.into_iter().rev() {
            let Some(up_to_it @ [.., (sha, _)]) = stretch.commits.get(..=index) else {
                continue;
            };
            let subject = self.engine.objects.commit(*sha)?.subject;
            let pr = PrNumber::in_subject(&subject);
            let first_tag = up_to_it
                .iter()
                .rev()
                .find_map(|(commit, _)| self.tags.get(commit));
            cause.commits.push(BlamedCommit {
                sha: *sha,
                own_squash: pr.is_some() && pr == own_number,
                first_tag: first_tag.map(|known| known.base.tag.clone()),
                subject,
                pr,
                files,
            });
        }
        Ok(())
    }

    pub(super) fn stretch(&self, tag: CommitId, pin: CommitId) -> Result<Stretch> {
        let objects = &self.engine.objects;
        let bases = &self.engine.lineage(pin, tag)?.bases;
        let after_fork: std::collections::HashSet<_> =
            objects.commits_only_in(tag, bases)?.into_iter().collect();
        let mut commits = Vec::new();
        let mut next = Some(tag);
        while let Some(id) = next {
            let commit = objects.commit(id)?;
            commits.push((id, commit.tree));
            next = commit
                .parents
                .first()
                .copied()
                .filter(|_| after_fork.contains(&id));
        }
        Ok(Stretch { commits })
    }

    /// The index in `stretch` of the first of the unbroken run of commits, ending at the tag, on
    /// which `pin` is refused in `file`. `None` if time ran out.
    pub(super) fn start_of_refusal(
        &self,
        stretch: &Stretch,
        pin: CommitId,
        file: &str,
    ) -> Result<Option<usize>> {
        let path = TreePath::from(file);
        let node = |index: usize| match stretch.commits.get(index) {
            Some(&(_, tree)) => self.engine.objects.node(tree, &path),
            None => Ok(None),
        };
        let last = stretch.commits.len().saturating_sub(1);
        let mut next = 0;
        for size in BATCHES.into_iter().chain(std::iter::repeat(16)) {
            let mut touching = Vec::new();
            while next < last && touching.len() < size {
                if node(next)? != node(next + 1)? {
                    touching.push(next);
                }
                next += 1;
            }
            if touching.is_empty() {
                break;
            }
            if self.out_of_time() {
                return Ok(None);
            }
            let parents: Vec<_> = touching
                .iter()
                .filter_map(|index| stretch.commits.get(index + 1).copied())
                .collect();
            let by_file = self.refused_by_file(stretch, &parents, pin, &path)?;
            for ((&index, (parent, _)), refused) in touching.iter().zip(parents).zip(by_file) {
                if self.out_of_time() {
                    return Ok(None);
                }
                if !refused.map_or_else(|| self.refused_in(parent, pin, file), Ok)? {
                    return Ok(Some(index));
                }
            }
        }
        // No change to this path explains it, as when its folder moved or an attribute changed.
        self.bisect(stretch, pin, file)
    }

    fn bisect(&self, stretch: &Stretch, pin: CommitId, file: &str) -> Result<Option<usize>> {
        let (mut refused, mut merges) = (0, stretch.commits.len().saturating_sub(1));
        while merges > refused + 1 {
            let middle = refused.midpoint(merges);
            match stretch.commits.get(middle) {
                Some(&(commit, _)) if !self.out_of_time() => {
                    *(if self.refused_in(commit, pin, file)? {
                        &mut refused
                    } else {
                        &mut merges
                    }) = middle;
                }
                _ => return Ok(None),
            }
        }
        Ok(Some(refused))
    }

    fn refused_in(&self, base: CommitId, pin: CommitId, file: &str) -> Result<bool> {
        Ok(self
            .alone(base, pin)?
            .is_some_and(|files| files.iter().any(|path| path == file)))
    }

    /// For each of `bases`, whether `pin` is refused at `path`, where merging that file alone can
    /// tell: all three sides have it, so no rename involves it.
    fn refused_by_file(
        &self,
        stretch: &Stretch,
        bases: &[(CommitId, TreeId)],
        pin: CommitId,
        path: &TreePath,
    ) -> Result<Vec<Option<bool>>> {
        let (engine, objects) = (self.engine, &self.engine.objects);
        let (Some(&(tag, _)), Some(&(oldest, oldest_tree))) =
            (stretch.commits.first(), stretch.commits.last())
        else {
            return Ok(Vec::new());
        };
        // Only then is the merge base the same for every commit of the stretch.
        let one_fork_point = engine.lineage(pin, tag)?.bases == [oldest];
        let (old, new) = (
            objects.node(oldest_tree, path)?,
            objects.node(objects.tree_of(pin)?, path)?,
        );
        let mut questions = Vec::new();
        for &(_, tree) in bases {
            questions.push(match (old, objects.node(tree, path)?, new) {
                (Some(Node::File(base)), Some(Node::File(ours)), Some(Node::File(theirs)))
                    if engine.memo.is_on()
                        && one_fork_point
                        && base.is_regular()
                        && (ours.mode, theirs.mode) == (base.mode, base.mode)
                        && engine.free_of_attributes(tree, &[path])? =>
                {
                    Some(FileVersions {
                        base: base.blob,
                        ours: ours.blob,
                        theirs: theirs.blob,
                    })
                }
                _ => None,
            });
        }
        let mut merges = engine
            .merge_files(&questions.iter().flatten().copied().collect::<Vec<_>>())?
            .into_iter();
        Ok(questions
            .iter()
            .map(|question| {
                question.and_then(|_| merges.next()).and_then(|merge| {
                    match &engine.scripts.rules().resolver {
                        _ if merge.conflict.is_none() => Some(false),
                        NightlyRule::BuiltIn => Some(merge.blob.is_none()),
                        NightlyRule::Off => Some(true),
                        NightlyRule::Command(_) | NightlyRule::IfPresent(_) => None,
                    }
                })
            })
            .collect())
    }
}
