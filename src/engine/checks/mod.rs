//! The merge checks: mistakes that merge cleanly, found in a tree.
//!
//! A false finding blocks a release as surely as a missed one, so a rule that cannot be certain
//! stays silent. Each rule is a pure function of a file's bytes.

mod c_code;
mod dead_branch;
mod duplicate_key;
mod enum_count;
mod paths;
mod python;
mod python_order;
pub(super) mod syntax;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::Memo;
use crate::config::CheckRules;
use crate::error::Result;
use crate::git::{Node, Objects, TreePath};
use crate::model::{BlobId, TreeId};
use enum_count::Counts;
use paths::Paths;

/// Less source than this is read again sooner than a cache entry is written.
const BYTES_WORTH_SAVING: usize = 24_000;

/// A syntax tree takes tens of times the memory of its source.
const MAX_SOURCE_MIB: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub rule: String,
    pub path: String,
    pub line: u32,
    /// The key, value or name at fault.
    pub subject: String,
    pub message: String,
    /// The other files that have a part in it.
    pub other_paths: Vec<String>,
}

/// A fault that one file shows by itself.
struct Spot {
    line: u32,
    subject: String,
    message: String,
}

/// What the rules learn from a file, or from all the files under a folder.
#[derive(Default, Serialize, Deserialize)]
struct Reading {
    faults: Vec<Fault>,
    counts: Vec<(String, Counts)>,
    too_large: Vec<String>,
    bytes_read: usize,
}

pub struct Checks {
    rules: CheckRules,
    paths: Paths,
    /// Runs take turns to walk backwards, so two at once share the reading of a folder that both
    /// trees have, where one would otherwise wait for the other.
    backwards: AtomicBool,
}

impl Checks {
    pub fn new(rules: &CheckRules) -> Result<Self> {
        Ok(Self {
            rules: rules.clone(),
            paths: Paths::new(rules)?,
            backwards: AtomicBool::new(false),
        })
    }

    /// The patterns that match no file of `tree`, and so prove nothing.
    pub fn unmatched_patterns(&self, objects: &Objects, tree: TreeId) -> Result<Vec<String>> {
        self.paths.unmatched(objects, tree)
    }

    /// Every fault in `tree`, by path and line.
    pub fn run(&self, objects: &Objects, memo: &Memo, tree: TreeId) -> Result<Vec<Fault>> {
        let reading = self.read(objects, memo, tree)?;
        let mut faults = enum_count::mismatches(&reading.counts);
        faults.extend_from_slice(&reading.faults);
        faults.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
        Ok(faults)
    }

    /// A sentence for each file of `tree` that the rules would read if it were smaller.
    pub fn not_covered(&self, objects: &Objects, memo: &Memo, tree: TreeId) -> Result<Vec<String>> {
        let mut paths = self.read(objects, memo, tree)?.too_large.clone();
        paths.sort();
        let sentence = |path| {
            format!(
                "{path} is larger than {MAX_SOURCE_MIB} MiB, so the merge checks did not read it"
            )
        };
        Ok(paths.into_iter().map(sentence).collect())
    }

    fn read(&self, objects: &Objects, memo: &Memo, tree: TreeId) -> Result<Arc<Reading>> {
        let walk = Walk {
            checks: self,
            objects,
            memo,
            rules_key: memo.key("check rules", &self.rules)?,
            backwards: self.backwards.fetch_not(Ordering::Relaxed),
        };
        walk.folder(&TreePath::default(), tree)
    }
}

struct Walk<'a> {
    checks: &'a Checks,
    objects: &'a Objects,
    memo: &'a Memo,
    rules_key: Option<super::memo::Key>,
    backwards: bool,
}

impl Walk<'_> {
    /// `TreePath::descend` bounds the recursion.
    fn folder(&self, path: &TreePath, id: TreeId) -> Result<Arc<Reading>> {
        self.remembered(path, id.0, || {
            let tree = self.objects.tree(id)?;
            let mut entries: Vec<_> = tree.entries().iter().collect();
            if self.backwards {
                entries.reverse();
            }
            let mut all = Reading::default();
            for entry in entries {
                let inner = path.join(&entry.name);
                let reading = match entry.node {
                    Node::Folder(id) if self.checks.paths.may_be_under(&inner) => {
                        self.folder(&path.descend(&entry.name)?, id)?
                    }
                    Node::File(file) if file.is_regular() && self.checks.paths.has(&inner) => {
                        self.remembered(&inner, file.blob.0, || self.file(&inner, file.blob))?
                    }
                    _ => continue,
                };
                all.faults.extend_from_slice(&reading.faults);
                all.counts.extend_from_slice(&reading.counts);
                all.too_large.extend_from_slice(&reading.too_large);
                all.bytes_read += reading.bytes_read;
            }
            Ok(all)
        })
    }

    fn file(&self, path: &TreePath, blob: BlobId) -> Result<Reading> {
        let Checks { rules, paths, .. } = self.checks;
        let source = self.objects.blob(blob)?;
        let mut reading = Reading {
            bytes_read: source.len(),
            ..Reading::default()
        };
        let path = path.to_string();
        if source.len() > MAX_SOURCE_MIB << 20 {
            reading.too_large.push(path);
            return Ok(reading);
        }
        let mut note = |rule: &str, spots: Vec<Spot>| {
            reading.faults.extend(spots.into_iter().map(|spot| Fault {
                rule: rule.into(),
                path: path.clone(),
                line: spot.line,
                subject: spot.subject,
                message: spot.message,
                other_paths: Vec::new(),
            }));
        };
        if paths.duplicate_key.is_match(&path) {
            note("duplicate-key", duplicate_key::find(&source)?);
        }
        if paths.dead_branch.is_match(&path) {
            note(
                "dead-branch",
                dead_branch::find(&source, &rules.dead_branch)?,
            );
        }
        if paths.enum_count.is_match(&path) {
            let counts = Counts::read(&source)?;
            if !counts.is_empty() {
                reading.counts.push((path, counts));
            }
        }
        Ok(reading)
    }

    fn remembered(
        &self,
        path: &TreePath,
        object: [u8; 20],
        read: impl FnOnce() -> Result<Reading>,
    ) -> Result<Arc<Reading>> {
        let question = (self.rules_key, path, object);
        self.memo.for_this_run("check", &question, || {
            let Some(key) = self.memo.key("check", &question)? else {
                return read();
            };
            if let Some(known) = self.memo.load(&key) {
                return Ok(known);
            }
            let reading = read()?;
            if reading.bytes_read >= BYTES_WORTH_SAVING {
                self.memo.save(&key, &reading);
            }
            Ok(reading)
        })
    }
}
