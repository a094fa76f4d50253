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
mod python_nodes;
mod python_order;
pub(super) mod syntax;

use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Memo;
use super::disk_cache::Key;
use crate::config::CheckRules;
use crate::error::Result;
use crate::git::{Node, Objects, TreePath};
use crate::model::{BlobId, TreeId};
use enum_count::Counts;
use paths::Paths;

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
}

impl Checks {
    pub fn new(rules: &CheckRules) -> Result<Self> {
        Ok(Self {
            rules: rules.clone(),
            paths: Paths::new(rules)?,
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

    /// Reads the files of `trees` on every core. Neighbouring tags have most of them in common,
    /// so two walks would wait for each other.
    pub fn read_ahead(&self, objects: &Objects, memo: &Memo, trees: &[TreeId]) -> Result<()> {
        if !memo.is_on() {
            return Ok(());
        }
        let walk = self.walk(objects, memo)?;
        let (mut seen, mut files) = (HashSet::default(), Vec::new());
        let mut folders = Vec::from_iter(trees.iter().map(|&id| (TreePath::default(), id)));
        while let Some((path, id)) = folders.pop() {
            if walk.is_saved(&path, id.0)? {
                continue;
            }
            for (path, node) in walk.wanted_in(&path, id)? {
                match node {
                    _ if !seen.insert((path.clone(), node)) => {}
                    Node::Folder(id) => folders.push((path, id)),
                    Node::File(file) => files.push((path, file.blob)),
                }
            }
        }
        // Python is parsed whole, so it goes first and the rest evens out the end.
        let is_python =
            |(path, _): &(TreePath, _)| self.paths.duplicate_key.is_match(path.to_string());
        let (python, rest): (Vec<_>, Vec<_>) = files.into_iter().partition(is_python);
        let files = python.into_iter().chain(rest).par_bridge();
        files.try_for_each(|(path, blob)| walk.file(&path, blob).map(drop))
    }

    fn read(&self, objects: &Objects, memo: &Memo, tree: TreeId) -> Result<Arc<Reading>> {
        self.walk(objects, memo)?.folder(&TreePath::default(), tree)
    }

    fn walk<'a>(&'a self, objects: &'a Objects, memo: &'a Memo) -> Result<Walk<'a>> {
        Ok(Walk {
            checks: self,
            objects,
            memo,
            rules_key: memo.key("check rules", &self.rules)?,
        })
    }
}

struct Walk<'a> {
    checks: &'a Checks,
    objects: &'a Objects,
    memo: &'a Memo,
    rules_key: Option<Key>,
}

impl Walk<'_> {
    /// `TreePath::descend` bounds the recursion.
    fn folder(&self, path: &TreePath, id: TreeId) -> Result<Arc<Reading>> {
        self.remembered(path, id.0, || {
            let mut all = Reading::default();
            for (inner, node) in self.wanted_in(path, id)? {
                let reading = match node {
                    Node::Folder(id) => self.folder(&inner, id)?,
                    Node::File(file) => self.file(&inner, file.blob)?,
                };
                all.faults.extend_from_slice(&reading.faults);
                all.counts.extend_from_slice(&reading.counts);
                all.too_large.extend_from_slice(&reading.too_large);
                all.bytes_read += reading.bytes_read;
            }
            Ok(all)
        })
    }

    /// The files of one folder that a rule reads, and the folders that may hold more.
    fn wanted_in(&self, folder: &TreePath, id: TreeId) -> Result<Vec<(TreePath, Node)>> {
        let (paths, mut wanted) = (&self.checks.paths, Vec::new());
        for entry in self.objects.tree(id)?.entries() {
            let path = folder.join(&entry.name);
            match entry.node {
                Node::Folder(_) if paths.may_be_under(&path) => {
                    wanted.push((folder.descend(&entry.name)?, entry.node));
                }
                Node::File(file) if file.is_regular() && paths.has(&path) => {
                    wanted.push((path, entry.node));
                }
                _ => {}
            }
        }
        Ok(wanted)
    }

    fn file(&self, path: &TreePath, blob: BlobId) -> Result<Arc<Reading>> {
        self.remembered(path, blob.0, || self.read_file(path, blob))
    }

    fn read_file(&self, path: &TreePath, blob: BlobId) -> Result<Reading> {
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

    fn is_saved(&self, path: &TreePath, object: [u8; 20]) -> Result<bool> {
        let key = self.memo.key("check", &(self.rules_key, path, object))?;
        Ok(key.is_some_and(|key| self.memo.is_saved(&key)))
    }

    fn remembered(
        &self,
        path: &TreePath,
        object: [u8; 20],
        read: impl FnOnce() -> Result<Reading>,
    ) -> Result<Arc<Reading>> {
        self.memo
            .get_or_read("check", &(self.rules_key, path, object), || {
                let reading = read()?;
                let bytes_read = reading.bytes_read;
                Ok((reading, bytes_read))
            })
    }
}
