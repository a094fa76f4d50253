//! Repairs code that no longer compiles, by the edit that the breaking change made at its own uses.
//!
//! A repair only rewrites one statement. Whether it is right is for the compiler and a person to say.

mod examples;
mod rewrite;
mod statement;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Engine, EngineCall};
use crate::error::Result;
use crate::git::{File, Node};
use crate::model::{CommitId, TreeId};
use examples::Example;

/// What a draft has beyond the merge, to make it compile.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Repairs {
    /// In order, since a later one may rewrite an earlier one's result.
    pub edits: Vec<Repair>,
    /// Hunks are settled even though they use a name that the other side removed.
    pub keeps_old_names: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    pub path: String,
    pub line: u32,
    /// Whole lines.
    pub old: String,
    pub new: String,
    /// Where it was learnt, as a clause.
    pub lesson: String,
}

impl Repair {
    pub fn apply(&self, text: &[u8]) -> Vec<u8> {
        let (mut repaired, mut done) = (Vec::new(), 0);
        for at in memchr::memmem::find_iter(text, &self.old)
            .filter(|&at| at == 0 || text[at - 1] == b'\n')
        {
            repaired.extend([&text[done..at], self.new.as_bytes()].concat());
            done = at + self.old.len();
        }
        [&repaired, &text[done..]].concat()
    }
}

impl Repairs {
    pub(super) fn apply(
        &self,
        Engine { objects, .. }: &Engine,
        mut tree: TreeId,
    ) -> Result<TreeId> {
        for repair in &self.edits {
            let path = repair.path.as_str().into();
            if let Some(file) = objects.file(tree, &path)?.filter(|file| file.is_regular()) {
                let blob = objects.write_blob(&repair.apply(&objects.content(file)?))?;
                tree =
                    objects.edit_tree(tree, &[(path, Some(Node::File(File { blob, ..file })))])?;
            }
        }
        Ok(tree)
    }
}

/// A compile error, by the text of its line: its number is that of another tree.
#[derive(Clone, Serialize, Deserialize)]
pub struct Symptom {
    pub path: String,
    pub code: String,
    /// With the compiler's note on it.
    pub message: String,
}

/// Finds a repair for as many of the symptoms as it can.
#[derive(Serialize, Deserialize)]
pub struct Learning {
    /// The merge of `source` into `pin`, with the repairs so far.
    pub draft: CommitId,
    pub pin: CommitId,
    pub source: CommitId,
    /// The upstream commits that the errors were traced to.
    pub blamed: Vec<CommitId>,
    pub symptoms: Vec<Symptom>,
}

impl EngineCall for Learning {
    type Reply = Vec<Repair>;
    const KEEPS_OBJECTS: bool = false;

    fn perform(self, engine: &Engine) -> Result<Vec<Repair>> {
        let objects = &engine.objects;
        let mut of_upstream = Vec::new();
        for &commit in &self.blamed {
            if let Some(&parent) = objects.commit(commit)?.parents.first() {
                of_upstream.extend(examples::between(
                    engine,
                    parent,
                    commit,
                    &format!("upstream's {commit:.7}"),
                )?);
            }
        }
        let start = engine
            .fork_point(self.pin, self.source)?
            .unwrap_or(self.source);
        let of_pin = examples::between(engine, start, self.pin, "the pin")?;

        let mut repairs: Vec<Repair> = Vec::new();
        for symptom in &self.symptoms {
            let text = |commit| -> Result<_> {
                let file = objects.file(objects.tree_of(commit)?, &symptom.path.as_str().into())?;
                let bytes = file.map(|file| objects.content(file)).transpose()?;
                Ok(String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
            };
            let (draft, source, pin) = (text(self.draft)?, text(self.source)?, text(self.pin)?);
            for (line, old) in statement::with_line(&draft, &symptom.code) {
                // A statement that both sides have compiled for both, and is not the one at fault.
                let by_example = || match (source.contains(old), pin.contains(old)) {
                    (false, _) => best(&of_upstream, old, &symptom.message),
                    (true, false) => best(&of_pin, old, &symptom.message),
                    (true, true) => None,
                };
                let found = rewrite::recounted(old, &symptom.message)
                    .map(|new| (new, "recounted".into()))
                    .or_else(by_example);
                let is_new = !repairs
                    .iter()
                    .any(|known| known.path == symptom.path && known.old == old);
                repairs.extend(found.filter(|_| is_new).map(|(new, lesson)| Repair {
                    path: symptom.path.clone(),
                    line,
                    old: old.into(),
                    new,
                    lesson,
                }));
            }
        }
        Ok(repairs)
    }
}

/// The rewrite of `statement` that the examples speak for most, and where it was learnt.
fn best(examples: &[Example], statement: &str, message: &str) -> Option<(String, String)> {
    let mut votes = BTreeMap::<_, (usize, usize, &Example)>::new();
    for example in examples {
        for (new, weight) in rewrite::like(example, statement, message) {
            let (sum, most, closest) = votes.entry(new).or_insert((0, 0, example));
            *sum += weight;
            if weight > *most {
                (*most, *closest) = (weight, example);
            }
        }
    }
    votes.remove(statement);
    let (new, (.., example)) = votes
        .into_iter()
        .max_by_key(|(_, (sum, most, _))| (*most, *sum))?;
    Some((new, example.lesson.clone()))
}
