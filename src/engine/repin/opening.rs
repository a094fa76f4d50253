//! Finding the next merge that a set needs, and resolving as much of it as pinset can.

use serde::{Deserialize, Serialize};

use super::Acceptance;
use super::merges::Advanced;
use super::task::{MergeSource, Task, repinned_parents};
use crate::engine::propose::{ProposedFile, Proposing};
use crate::engine::{Engine, EngineCall, Entry};
use crate::error::{Error, Result};
use crate::git::{File, Node, TreePath};
use crate::model::{Base, CommitId, Pin, PinName, TreeId};

/// A merge into a pin, with the nightly's resolutions and the proposer's in place.
pub(super) struct DraftMerge {
    /// It has markers around what is left.
    pub tree: TreeId,
    /// The same without the proposals. A review shows what differs from this.
    pub unresolved: TreeId,
    /// The files that the nightly's resolver settles.
    pub settled: Vec<String>,
    /// The other conflicted files.
    pub files: Vec<ProposedFile>,
    /// A conflict that is in no one file.
    pub problem: Option<String>,
}

impl DraftMerge {
    /// `other` is on the side of the mix, as in the nightly, so additions keep the order in which
    /// they have been built and shipped.
    pub fn of(engine: &Engine, pin: CommitId, other: CommitId) -> Result<Self> {
        let objects = &engine.objects;
        let step = engine.merge(other, pin)?;
        if step.merge.in_mix() {
            let settled = step.conflicts.iter().filter(|conflict| conflict.resolved);
            let settled: Vec<_> = settled.map(|conflict| conflict.path.clone()).collect();
            let tree = objects.tree_of(step.commit)?;
            return Ok(Self {
                tree,
                unresolved: tree,
                settled,
                files: Vec::new(),
                problem: None,
            });
        }
        if engine.fork_point(pin, other)?.is_none() {
            return Err(Error::input(
                format!("{pin:.7} shares no history with {other:.7}"),
                "cut the pin's commits again from the aged tag",
            ));
        }
        let proposed = Proposing::new(other, pin).perform(engine)?;
        let by_nightly = engine.settled_files(other, pin)?.into_iter();
        let by_nightly: Vec<_> =
            (by_nightly.map(|(path, file)| (path, file.map(Node::File)))).collect();
        let mut files = proposed.files;
        files.retain(|file| !by_nightly.iter().any(|(path, _)| *path == file.path));
        let marked =
            (files.iter()).map(|file| (file.path.clone(), file.conflicted.map(Node::File)));
        let edits: Vec<_> = by_nightly.iter().cloned().chain(marked).collect();
        Ok(Self {
            tree: objects.edit_tree(proposed.tree, &by_nightly)?,
            unresolved: objects.edit_tree(objects.merge(other, pin)?.tree, &edits)?,
            settled: (by_nightly.iter().map(|(path, _)| path.to_string())).collect(),
            files,
            problem: proposed.problem,
        })
    }
}

/// Opens the first merge, in the order of the tasks, that one asks for and a pin still lacks.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub entries: Vec<Entry>,
    pub tasks: Vec<Task>,
    /// The pins that were just repinned. Those stacked on them follow without a task.
    pub repinned: Vec<PinName>,
    /// The heads of the pull requests, where they are known.
    pub heads: Vec<(PinName, CommitId)>,
    /// The tag of tonight's build.
    pub tag: Base,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Opened {
    pub pin: Pin,
    /// The first parent: the pinned commit, or a repin of it that waits on its branch.
    pub start: CommitId,
    pub source: MergeSource,
    /// A commit of the merge as it is proposed, markers and all.
    pub draft: CommitId,
    /// The base, pin and other version of each file that needs a person.
    pub left: Vec<(TreePath, [Option<File>; 3])>,
    /// The nightly would make the same merge, so it holds nothing to review.
    pub is_routine: bool,
}

impl EngineCall for Opening {
    type Reply = Option<Opened>;

    fn perform(self, engine: &Engine) -> Result<Option<Opened>> {
        let mut entries = Vec::from_iter(self.entries.iter().filter(|entry| !entry.skipped));
        entries.sort_by_key(|it| {
            (self
                .tasks
                .iter()
                .take_while(|task| task.pin != it.pin.name()))
            .count()
        });
        for Entry { pin, .. } in entries {
            let Some((start, source)) = self.next_merge(engine, pin)? else {
                continue;
            };
            let draft = DraftMerge::of(engine, start, source.commit())?;
            let left = draft.files.iter().filter(|file| !file.is_complete());
            let parents = [start, source.commit()];
            return Ok(Some(Opened {
                pin: pin.clone(),
                start,
                source,
                draft: (engine.objects).write_commit(draft.tree, &parents, "Proposed merge")?,
                left: (left.map(|it| (it.path.clone(), [it.base, it.pin, it.upstream]))).collect(),
                is_routine: draft.files.is_empty() && draft.problem.is_none(),
            }));
        }
        Ok(None)
    }
}

impl Opening {
    fn next_merge(&self, engine: &Engine, pin: &Pin) -> Result<Option<(CommitId, MergeSource)>> {
        let (name, base) = (pin.name(), self.tag.commit);
        let mut tasks: Vec<_> = (self.tasks.iter().filter(|task| task.pin == name))
            .cloned()
            .collect();
        if tasks.is_empty() && !self.repinned.is_empty() {
            let parents = repinned_parents(engine, &self.entries, pin, base)?;
            if (parents.iter()).any(|parent| self.repinned.contains(&parent.name())) {
                tasks.push(Task {
                    pin: name.clone(),
                    pins: Vec::new(),
                    tag: None,
                });
            }
        }
        for task in tasks {
            for source in task.sources(engine, &self.entries, pin, base)? {
                if !engine.objects.contains(pin.commit, source.commit())? {
                    let head = self.heads.iter().find(|(pin, _)| *pin == name);
                    let head = head.map(|(_, head)| *head);
                    let start = starting_point(engine, &self.entries, pin, head, base, &[])?;
                    return Ok(Some((start, source)));
                }
            }
        }
        Ok(None)
    }
}

/// The head, if all that it adds to the pin is pinset's own merges; a push must build on those.
pub(super) fn starting_point(
    engine: &Engine,
    entries: &[Entry],
    pin: &Pin,
    head: Option<CommitId>,
    base: CommitId,
    accepted: &[Acceptance],
) -> Result<CommitId> {
    let others = entries.iter().filter(|it| !it.skipped && it.pin != *pin);
    let trusted: Vec<_> = others.map(|it| it.pin.commit).chain([base]).collect();
    let head = head.unwrap_or(pin.commit);
    let found = Advanced::recognise(engine, pin.commit, head, &trusted, accepted)?;
    Ok(found.map_or(pin.commit, |found| found.commit))
}
