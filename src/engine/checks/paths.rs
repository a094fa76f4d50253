//! Which files each merge check reads, and which folders can be passed over.

use std::collections::{BTreeMap, VecDeque};

use globset::{Glob, GlobBuilder, GlobSet};

use crate::config::CheckRules;
use crate::error::{Error, Result};
use crate::git::{Node, Objects, TreePath};
use crate::model::TreeId;

pub struct Paths {
    pub duplicate_key: GlobSet,
    pub dead_branch: GlobSet,
    pub enum_count: GlobSet,
    folders: GlobSet,
    /// The patterns of all rules, as written and compiled.
    patterns: Vec<String>,
    all: GlobSet,
}

impl Paths {
    pub fn new(rules: &CheckRules) -> Result<Self> {
        let lists = [
            &rules.duplicate_key.paths,
            &rules.dead_branch.paths,
            &rules.enum_count.paths,
        ];
        let [duplicate_key, dead_branch, enum_count] =
            lists.map(|globs| compile(globs.iter().map(String::as_str)));
        let patterns: Vec<_> = lists.into_iter().flatten().cloned().collect();
        Ok(Self {
            all: compile(patterns.iter().map(String::as_str))?,
            patterns,
            duplicate_key: duplicate_key?,
            dead_branch: dead_branch?,
            enum_count: enum_count?,
            folders: compile(lists.into_iter().flatten().flat_map(|glob| folders(glob)))?,
        })
    }

    pub fn has(&self, file: &TreePath) -> bool {
        self.all.is_match(file.to_string())
    }

    /// The patterns that match no file of `tree`. The walk ends as soon as each has matched one.
    pub fn unmatched(&self, objects: &Objects, tree: TreeId) -> Result<Vec<String>> {
        let mut left: BTreeMap<_, _> = self.patterns.iter().enumerate().collect();
        let mut folders = VecDeque::from([(TreePath::default(), tree)]);
        while let Some((path, id)) = folders.pop_front().filter(|_| !left.is_empty()) {
            for entry in objects.tree(id)?.entries() {
                let inner = path.join(&entry.name);
                match entry.node {
                    Node::Folder(id) if self.may_be_under(&inner) => {
                        folders.push_back((path.descend(&entry.name)?, id));
                    }
                    Node::File(file) if file.is_regular() => {
                        let matched = self.all.matches(inner.to_string());
                        left.retain(|index, _| !matched.contains(index));
                    }
                    _ => {}
                }
            }
        }
        Ok(left.into_values().cloned().collect())
    }

    pub fn may_be_under(&self, folder: &TreePath) -> bool {
        self.folders.is_match(folder.to_string())
    }
}

/// Globs that between them match every folder on the way to a file that `glob` matches.
fn folders(glob: &str) -> Vec<&str> {
    // Each part between slashes must stand for whole folders, which `{a,b/c}` does not.
    let plain = |part: &str| part == "**" || (!part.contains("**") && Glob::new(part).is_ok());
    if !glob.split('/').all(plain) {
        return vec!["**"];
    }
    let parents = glob.match_indices('/').filter_map(|(at, _)| glob.get(..at));
    parents
        .chain(glob.ends_with("**").then_some(glob))
        .collect()
}

fn compile<'a>(globs: impl Iterator<Item = &'a str>) -> Result<GlobSet> {
    globs
        .map(|glob| GlobBuilder::new(glob).literal_separator(true).build())
        .collect::<Result<Vec<_>, _>>()
        .and_then(GlobSet::new)
        .map_err(|error| Error::input(error, "mend the paths under [checks] in the configuration"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(glob: &str) -> Paths {
        let mut rules = CheckRules::default();
        rules.enum_count.paths.push(glob.into());
        Paths::new(&rules).unwrap()
    }

    #[test]
    fn every_folder_above_a_matching_file_is_entered() {
        for glob in [
            "**/*.h",
            "a/**",
            "{a,x}/**/*.{c,h}",
            "*/b/c/*.h",
            "{x,a/b}/c/d.h",
        ] {
            let paths = paths(glob);
            assert!(paths.has(&"a/b/c/d.h".into()), "{glob}");
            for folder in ["a", "a/b", "a/b/c"] {
                assert!(paths.may_be_under(&folder.into()), "{glob} {folder}");
            }
        }
    }

    #[test]
    fn a_star_stops_at_a_slash_and_other_folders_are_passed_over() {
        let paths = paths("{a,b}/*.h");
        assert!(paths.has(&"b/c.h".into()) && !paths.has(&"a/c/d.h".into()));
        assert!(!paths.may_be_under(&"a/c".into()) && !paths.may_be_under(&"c".into()));
    }
}
