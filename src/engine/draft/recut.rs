//! Cuts a pin's own work again on a tag, without the part of its history that it must shed.
//!
//! That is drafted as a merge, so that it has a merge's proposals, checks and work tree. The pin is
//! merged with a graft: a commit that has the tag's files, and claims the shed part as a parent.
//! git then takes only what the pin did after that part.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::merge::content;
use crate::engine::lines::{line_counts, squeezed};
use crate::engine::{Engine, EngineCall};
use crate::error::Result;
use crate::model::{Base, CommitId, Pin, TreeId};

/// More commits than this become one.
const MAX_REPLAYED: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recut {
    pub onto: Base,
    /// The pin that it is stacked on, if that one was cut again. It then stands on that, and not on the tag.
    #[serde(default)]
    pub parent: Option<Pin>,
    /// The latest commit that is shed.
    pub cut: CommitId,
    pub(super) graft: CommitId,
}

/// What stays of a pin, and where the rest went.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RecutReview {
    /// The pin's own commits, oldest first, with their subjects.
    pub kept: Vec<(CommitId, String)>,
    /// The files in which the result differs from the tag. With none, nothing is left of the pin.
    pub files: Vec<String>,
    pub shed_commits: usize,
    /// What is shed is the fork's own branch. Otherwise it is work that upstream took.
    pub is_forks: bool,
    /// What is shed is the earlier version of the pin that it is cut on.
    #[serde(default)]
    pub is_on_a_parent: bool,
    /// How many lines of the shed work the tag has.
    pub in_tag: usize,
    /// The others, by file.
    pub not_in_tag: Vec<(String, Vec<String>)>,
}

/// Plans the recut of `pin` without all that it shares with `shed`.
#[derive(Serialize, Deserialize)]
pub struct Cutting {
    pub pin: CommitId,
    pub onto: Base,
    pub parent: Option<Pin>,
    pub shed: CommitId,
}

impl EngineCall for Cutting {
    /// `None` if there is nothing to shed, or nothing else.
    type Reply = Option<Recut>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<Self::Reply> {
        let Self {
            pin,
            onto,
            parent,
            shed,
        } = self;
        let Some(cut) = engine.fork_point(pin, shed)?.filter(|cut| *cut != pin) else {
            return Ok(None);
        };
        let mut recut = Recut {
            onto,
            parent,
            cut,
            graft: cut,
        };
        if engine.objects.contains(recut.footing(), cut)? {
            return Ok(None);
        }
        recut.graft = recut.write_graft(engine)?;
        Ok(Some(recut))
    }
}

impl Recut {
    /// The commit that the result stands on.
    pub fn footing(&self) -> CommitId {
        self.parent
            .as_ref()
            .map_or(self.onto.commit, |parent| parent.commit)
    }

    /// A graft is kept nowhere, so each draft writes it again.
    pub(super) fn write_graft(&self, Engine { objects, .. }: &Engine) -> Result<CommitId> {
        let (footing, cut) = (self.footing(), self.cut);
        let subject = format!("{}, in place of {cut:.7}", self.onto.tag);
        objects.write_commit(objects.tree_of(footing)?, &[footing, cut], &subject)
    }

    /// Oldest first, without merges.
    fn own_commits(&self, Engine { objects, .. }: &Engine, pin: CommitId) -> Result<Vec<CommitId>> {
        let mut own = Vec::new();
        for commit in objects.commits_only_in(pin, &[self.cut, self.footing()])? {
            own.extend((objects.commit(commit)?.parents.len() == 1).then_some(commit));
        }
        own.reverse();
        Ok(own)
    }

    /// Commits `result` on the tag: as the pin's own commits if they apply cleanly, or else as one.
    pub(super) fn commit(
        &self,
        engine: &Engine,
        pin: CommitId,
        result: TreeId,
        subject: &str,
    ) -> Result<CommitId> {
        let (objects, own) = (&engine.objects, self.own_commits(engine, pin)?);
        if objects.tree_of(self.footing())? == result {
            return Ok(self.footing());
        }
        match self.replay(engine, &own)? {
            Some(head) if objects.tree_of(head)? == result => Ok(head),
            Some(head) => objects.write_commit(result, &[head], subject),
            None => {
                let mut message = format!("{subject}\n\n");
                for &commit in own.iter().take(MAX_REPLAYED) {
                    message += &format!("- {commit:.7} {}\n", objects.commit(commit)?.subject);
                }
                let authored = own.last().copied().unwrap_or(pin);
                let mut others = BTreeSet::new();
                for &commit in &own {
                    others.insert(objects.author(commit)?);
                }
                others.remove(&objects.author(authored)?);
                for other in others {
                    message += &format!("\nCo-authored-by: {other}");
                }
                objects.copy_commit(authored, result, self.footing(), Some(&message))
            }
        }
    }

    fn replay(
        &self,
        Engine { objects, .. }: &Engine,
        own: &[CommitId],
    ) -> Result<Option<CommitId>> {
        if own.len() > MAX_REPLAYED {
            return Ok(None);
        }
        let mut head = self.footing();
        for &commit in own {
            let (tree, parents) = (objects.tree_of(head)?, objects.commit(commit)?.parents);
            let picked = objects.merge(objects.write_commit(tree, &parents, "Pick")?, commit)?;
            if !picked.clean {
                return Ok(None);
            }
            if picked.tree != tree {
                head = objects.copy_commit(commit, picked.tree, head, None)?;
            }
        }
        Ok(Some(head))
    }

    pub(super) fn review(
        &self,
        engine: &Engine,
        pin: CommitId,
        result: TreeId,
    ) -> Result<RecutReview> {
        let (objects, tag) = (&engine.objects, self.footing());
        let tag_tree = objects.tree_of(tag)?;
        let mut review = RecutReview {
            shed_commits: objects.commits_only_in(self.cut, &[tag])?.len(),
            is_forks: self.parent.is_none() && engine.is_fork_based(self.cut, tag)?,
            is_on_a_parent: self.parent.is_some(),
            ..RecutReview::default()
        };
        for commit in self.own_commits(engine, pin)? {
            review.kept.push((commit, objects.commit(commit)?.subject));
        }
        let changes = objects.changes(tag_tree, result)?.into_iter();
        review.files = changes.map(|change| change.path.to_string()).collect();
        let Some(start) = engine
            .fork_point(self.cut, tag)?
            .filter(|_| !review.is_forks && !review.is_on_a_parent)
        else {
            return Ok(review);
        };
        for change in objects.changes(objects.tree_of(start)?, objects.tree_of(self.cut)?)? {
            let in_tag = line_counts(&content(engine, objects.file(tag_tree, &change.path)?)?);
            let mut lines = engine.owed_lines(&change)?;
            review.in_tag += lines.len();
            lines.retain(|line| !in_tag.contains_key(&squeezed(line.as_bytes())));
            review.in_tag -= lines.len();
            review
                .not_in_tag
                .extend((!lines.is_empty()).then(|| (change.path.to_string(), lines)));
        }
        Ok(review)
    }
}
