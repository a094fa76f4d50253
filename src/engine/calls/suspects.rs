//! What the compile gate asks of history: which files each pin changes, and which of upstream's
//! commits could have broken a unit.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::recipe::{Recipe, line};
use crate::engine::Engine;
use crate::error::Result;
use crate::git::FileChange;
use crate::model::{CommitId, PinName, TagName};

/// These decide how a unit is compiled.
const BUILD_FILES: [&str; 3] = ["CMakeLists.txt", ".cmake", "meson.build"];
/// A word that one commit alone touches is worth this much, and one that several do a share of it.
const WORTH_OF_A_WORD: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct PinFiles {
    pub pin: PinName,
    /// By its merge into the set.
    pub changed: BTreeSet<String>,
    /// Between where the pin left upstream and the base.
    pub upstream_changed: BTreeSet<String>,
}

impl Recipe {
    pub(super) fn pin_files(&self, engine: &Engine) -> Result<Vec<PinFiles>> {
        let paths = |from: CommitId, to: CommitId| -> Result<BTreeSet<String>> {
            let objects = &engine.objects;
            let changes = objects.changes(objects.tree_of(from)?, objects.tree_of(to)?)?;
            Ok(changes
                .iter()
                .map(|change| change.path.to_string())
                .collect())
        };
        let (mut before, mut files) = (self.base, Vec::new());
        for (pin, step) in self.pins.iter().zip(self.mix(engine)?.steps) {
            // A pin that has just merged the base still has the code that it had before.
            let own = before_merge(engine, pin.commit, self.base)?.unwrap_or(pin.commit);
            let start = engine.fork_point(own, self.base)?.unwrap_or(self.base);
            files.push(PinFiles {
                pin: pin.name(),
                changed: paths(before, step.commit)?,
                upstream_changed: paths(start, self.base)?,
            });
            before = step.commit;
        }
        Ok(files)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SuspectQuery {
    pub pin: CommitId,
    pub base: CommitId,
    pub unit: String,
    /// All that the unit may include.
    pub paths: BTreeSet<String>,
    /// The error's.
    pub message: String,
    pub tags: Vec<(TagName, CommitId)>,
}

#[derive(Serialize, Deserialize)]
pub struct Suspects {
    /// The commit at which the pin left upstream, and then each later one that can affect the unit.
    pub commits: Vec<Suspect>,
    /// The pin as it was before its latest merge of upstream.
    pub before_merge: Option<CommitId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Suspect {
    pub sha: CommitId,
    pub subject: String,
    pub first_tag: Option<TagName>,
    /// Those of the unit's that it changed.
    pub files: Vec<String>,
    /// The unit's path, and the one that it had at this commit, if those differ.
    pub renamed_unit: Option<(String, String)>,
    /// Grows with the names in the error that its changed lines have, and few others' do.
    pub likeness: usize,
}

impl SuspectQuery {
    /// `None` if the pin did not leave from upstream's own line.
    pub(super) fn answer(&self, engine: &Engine) -> Result<Option<Suspects>> {
        let objects = &engine.objects;
        let start = engine.fork_point(self.pin, self.base)?;
        let line = start
            .map(|start| line(engine, start, self.base))
            .transpose()?;
        let Some(line) = line.flatten() else {
            return Ok(None);
        };
        let words: BTreeSet<_> = names(&self.message).collect();
        let tags: HashMap<_, _> = self
            .tags
            .iter()
            .map(|(tag, commit)| (commit, tag))
            .collect();
        let (mut commits, mut mentions) = (Vec::new(), Vec::new());
        let mut unit = self.unit.clone();
        for (place, commit) in line.iter().enumerate().rev() {
            let parent = &line[place.saturating_sub(1)];
            let changes =
                objects.changes(objects.tree_of(parent.sha)?, objects.tree_of(commit.sha)?)?;
            let (mut files, mut mentioned) = (Vec::new(), BTreeSet::new());
            let mut may_matter = place == 0;
            for change in changes.iter() {
                let path = change.path.to_string();
                may_matter |= BUILD_FILES.iter().any(|ending| path.ends_with(ending));
                if self.paths.contains(&path) || path == unit {
                    let changed = objects.with_versions(&change.path, |versions| {
                        versions.compare(change, |compared| {
                            compared.diff.added.concat()
                                + &String::from_utf8_lossy(compared.removed)
                        })
                    })?;
                    mentioned.extend(names(&changed).filter_map(|name| words.get(name).copied()));
                    files.push(path);
                }
            }
            if may_matter || !files.is_empty() {
                let mut later_tags = line[place..]
                    .iter()
                    .filter_map(|later| tags.get(&later.sha));
                commits.push(Suspect {
                    sha: commit.sha,
                    subject: commit.subject.clone(),
                    first_tag: later_tags.next().map(|&tag| tag.clone()),
                    renamed_unit: (unit != self.unit).then(|| (self.unit.clone(), unit.clone())),
                    likeness: 0,
                    files,
                });
                mentions.push(mentioned);
            }
            unit = earlier_path(&changes, &unit).unwrap_or(unit);
        }
        commits.reverse();
        mentions.reverse();
        for (commit, mentioned) in commits.iter_mut().zip(&mentions) {
            let sharers = |word| {
                mentions
                    .iter()
                    .filter(|others| others.contains(word))
                    .count()
            };
            commit.likeness = mentioned
                .iter()
                .map(|word| WORTH_OF_A_WORD / sharers(word))
                .sum();
        }
        Ok(Some(Suspects {
            commits,
            before_merge: before_merge(engine, self.pin, self.base)?,
        }))
    }
}

/// Where a file that `changes` add at `path` came from: a deleted one with its content or its name.
fn earlier_path(changes: &[FileChange], path: &str) -> Option<String> {
    let added = changes
        .iter()
        .find(|change| change.old.is_none() && change.path.to_string() == path)?;
    let deleted = changes.iter().filter(|change| change.new.is_none());
    let same_content = deleted.clone().find(|change| change.old == added.new);
    let mut paths = deleted.map(|change| change.path.to_string());
    match same_content {
        Some(change) => Some(change.path.to_string()),
        None => paths.find(|old| old.rsplit('/').next() == path.rsplit('/').next()),
    }
}

/// The pin's own parent of its latest merge of a commit that `base` has.
fn before_merge(engine: &Engine, pin: CommitId, base: CommitId) -> Result<Option<CommitId>> {
    let (own, mut next) = (&engine.lineage(pin, base)?.own, pin);
    while own.contains(&next) {
        match engine.objects.commit(next)?.parents[..] {
            [first, second] if own.contains(&first) && !own.contains(&second) => {
                return Ok(Some(first));
            }
            [first, ..] => next = first,
            [] => break,
        }
    }
    Ok(None)
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.len() > 2)
}
