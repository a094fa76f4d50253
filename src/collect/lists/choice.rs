//! Which lists of a file to check, what to compare each with, and what may be fetched.

use std::collections::BTreeMap;

use super::name_one;
use crate::collect::{Options, SetLocation, TagWord};
use crate::config::CONFIG_PATH;
use crate::engine::calls::{Document, Found, SetFiles, Sides, glob_matches, no_baseline};
use crate::error::{Error, Result};
use crate::model::{Location, RefName, RepoName};
use crate::pinfile::aggregator::{Content, List, ListEntry, ListFile, find_list, lists_of};
use crate::pinfile::{Format, PIN_FILE_NAME};

/// A note names this many lists, and counts the rest.
const MAX_NAMED: usize = 5;

pub struct Choice {
    pub files: Vec<ListFile>,
    pub lists: Vec<Chosen>,
    pub not_covered: Vec<String>,
}

pub struct Chosen {
    pub name: String,
    /// The place of its file.
    pub file: usize,
    /// Every entry of it, and of `baseline`, may be fetched.
    pub content: Found<Content>,
    pub baseline: Option<Content>,
    /// The commands that it had before a change, on whatever base.
    pub earlier_commands: Vec<String>,
    pub needs_history: bool,
    pub not_covered: Vec<String>,
}

/// Where a file may have pinset fetch from.
enum Reach<'a> {
    /// The user's own file, which git-aggregator would follow anywhere too.
    Anywhere,
    Host(&'a str),
    /// A change's file, whose author is a stranger.
    Repositories(&'a str, Vec<RepoName>),
}

impl Choice {
    pub fn make(location: &SetLocation, options: &Options, sides: &Sides) -> Result<Found<Self>> {
        let (config, document) = (&sides.config, &sides.set.pins);
        let Some(wanted) = &options.lists else {
            return Ok(Err(Format::only_for_pr_set(&document.path)));
        };
        let base = other_base(options)?;
        let read = |set: &SetFiles, variables: &BTreeMap<_, _>| {
            set.parse_lists(
                &config.host,
                &wanted.variables.clone().or(variables.clone()),
            )
        };
        let files = match read(
            &sides.set,
            sides
                .new_variables
                .as_ref()
                .unwrap_or(&config.lists.variables),
        ) {
            Ok(files) => files,
            Err(problem) => return Ok(Err(problem)),
        };

        let is_change = matches!(location, SetLocation::Change { .. });
        let mut not_covered = Vec::new();
        let before = match &sides.baseline {
            None => None,
            Some(SetFiles { pins: old, .. })
                if Format::of(&old.path, &old.bytes) != Format::Aggregator =>
            {
                return Err(Error::input(
                    format!(
                        "{} is a {PIN_FILE_NAME}, so {} cannot take its place",
                        old.path, document.path
                    ),
                    format!("to change tools, first merge `enabled = false` in {CONFIG_PATH}"),
                ));
            }
            Some(old) => read(old, &config.lists.variables)
                .inspect_err(|problem| {
                    not_covered.push(no_baseline(&format!(
                        "line {}: {}",
                        problem.line, problem.cause
                    )));
                })
                .ok(),
        };
        let reach = match location {
            SetLocation::Local { .. } => Reach::Anywhere,
            SetLocation::Branch { .. } => Reach::Host(&config.host),
            SetLocation::Change { repo, .. } => {
                let named = match (&before, &sides.baseline) {
                    (Some(before), _) => before.iter().flat_map(ListFile::repositories).collect(),
                    (None, Some(old)) => old
                        .list_documents()
                        .iter()
                        .flat_map(|file| ListFile::mentions(&file.bytes, &config.host))
                        .collect(),
                    (None, None) => Vec::new(),
                };
                let allowed = named.into_iter().chain(config.allow.clone());
                Reach::Repositories(&config.host, allowed.chain([repo.clone()]).collect())
            }
        };

        let old_lists = lists_of(before.as_deref().unwrap_or_default()).map(|(_, list)| list);
        let old = |list: &List| old_lists.clone().find(|old| old.is_called(&list.name));
        let mut lists = match &wanted.only {
            Some(name) => vec![find_list(&files, &document.path, name)?],
            None => candidates(&files, &config.lists.skip, &mut not_covered),
        };
        if is_change && wanted.only.is_none() {
            let is_same = |(_, list): &&(usize, &List)| {
                old(list)
                    .zip(sides.baseline.as_ref())
                    .is_some_and(|(old, set)| {
                        old.means_the_same_as(list)
                            && !old.is_prebuilt()
                            && patches(old, set) == patches(list, &sides.set)
                    })
            };
            let (same, changed): (Vec<_>, Vec<_>) = lists.iter().partition(is_same);
            if !changed.is_empty() || !options.even_if_unrelated {
                not_covered.extend(naming(
                    "Not changed, so not checked",
                    same.iter().map(|(_, list)| *list),
                ));
                lists = changed;
            }
        }
        let is_removed = |old: &&List| !lists_of(&files).any(|(_, list)| list.is_called(&old.name));
        not_covered.extend(naming(
            "Removed from the file",
            old_lists.clone().filter(is_removed),
        ));
        if wanted.needs_one && lists.len() != 1 {
            return Err(name_one(&document.path));
        }
        let is_singled_out = wanted.needs_one || wanted.only.is_some();
        let choose = |(place, list)| {
            let mut chosen = Chosen::new(
                list,
                old(list),
                base.as_ref(),
                (place, &files[place]),
                &reach,
            );
            chosen.needs_history |= is_singled_out;
            chosen
        };
        Ok(Ok(Self {
            lists: lists.into_iter().map(choose).collect(),
            files,
            not_covered,
        }))
    }
}

/// The files that the list's commands apply.
fn patches<'a>(list: &List, set: &'a SetFiles) -> Vec<&'a crate::engine::Document> {
    let commands = list.content.iter().flat_map(|content| &content.commands);
    let patterns = commands.flat_map(|command| command.file_patterns());
    patterns
        .flat_map(|pattern| patch_files(set, pattern))
        .collect()
}

/// All lists that are built, and that the configuration does not skip.
fn candidates<'a>(
    files: &'a [ListFile],
    skip: &[String],
    not_covered: &mut Vec<String>,
) -> Vec<(usize, &'a List)> {
    let is_skipped = |list: &&List| skip.iter().any(|name| list.is_called(name));
    let all = lists_of(files).map(|(_, list)| list);
    not_covered.extend(naming(
        "Skipped by the configuration",
        all.clone().filter(is_skipped),
    ));
    not_covered.extend(naming(
        "Prebuilt, so ak does not build them",
        all.filter(|list| list.is_prebuilt()),
    ));
    lists_of(files)
        .filter(|(_, list)| !is_skipped(list) && !list.is_prebuilt())
        .collect()
}

/// The ref that `--tags` puts in the place of each list's base.
fn other_base(options: &Options) -> Result<Option<RefName>> {
    if !options.with.is_empty() {
        let hint = "put both edits on one branch, and check that";
        return Err(Error::input("--with is only for a pr-set.json", hint));
    }
    let is_named = |word: &TagWord| matches!(word, TagWord::Named(_) | TagWord::Range(..));
    match &options.tags[..] {
        [TagWord::Named(name)] => name.as_str().parse().map(Some),
        words if words.iter().any(is_named) => Err(Error::input(
            "a git-aggregator list has one base",
            "give --tags one branch, tag or commit, or leave it out",
        )),
        _ => Ok(None),
    }
}

impl Chosen {
    fn new(
        list: &List,
        old: Option<&List>,
        other_base: Option<&RefName>,
        (place, file): (usize, &ListFile),
        reach: &Reach,
    ) -> Self {
        let mut content = list.content.clone().and_then(|content| {
            let refused = content.fetched().find_map(|entry| {
                let (cause, fix) = reach.refusal(&entry.location)?;
                Some(file.problem(entry, cause, fix))
            });
            refused.map_or(Ok(content), Err)
        });
        let mut baseline = old.and_then(|old| old.content.clone().ok());
        let commands = baseline.iter().flat_map(|old| &old.commands);
        let earlier_commands = commands.map(|command| command.text.clone()).collect();
        let mut not_covered = Vec::new();
        if let Ok(content) = &mut content {
            // On another base, an entry that fails was not failing before.
            if baseline
                .take_if(|old| old.base.address() != content.base.address())
                .is_some()
            {
                not_covered.push(no_baseline("the base is another"));
            }
            if let Some(name) =
                other_base.filter(|name| **name != content.base.reference.abbreviated())
            {
                content.base.reference = name.clone();
            }
            if let Some(target) = content
                .target
                .take_if(|target| reach.refusal(&target.location).is_some())
            {
                not_covered.push(format!(
                    "Whether the target remote, {}, exists.",
                    target.location
                ));
            }
        }
        if let Some(old) = &mut baseline {
            old.merges
                .retain(|entry| reach.refusal(&entry.location).is_none());
            old.commands.retain(|command| {
                command
                    .entries()
                    .all(|entry| reach.refusal(&entry.location).is_none())
            });
        }
        let chosen = Self {
            name: list.name.clone(),
            file: place,
            baseline: baseline.filter(|_| content.is_ok()),
            content,
            earlier_commands,
            needs_history: false,
            not_covered,
        };
        let needs_history = chosen.contents().any(|content| {
            !content.merges.is_empty()
                || !content.form.is_empty()
                || !content.commands.is_empty()
                || content.base.fetches_all
        });
        Self {
            needs_history,
            ..chosen
        }
    }

    pub fn base(&self) -> Option<&ListEntry> {
        Some(&self.content.as_ref().ok()?.base)
    }

    /// Its own, and its baseline's.
    pub fn contents(&self) -> impl Iterator<Item = &Content> {
        self.content.iter().chain(&self.baseline)
    }
}

impl Reach<'_> {
    /// The cause and the fix, if `location` is out of reach.
    fn refusal(&self, location: &Location) -> Option<(String, String)> {
        match self {
            Self::Host(host) | Self::Repositories(host, _) if location.elsewhere.is_some() => {
                Some((
                    format!("{location} is not on {host}, so it was not fetched"),
                    format!(
                        "check this list with `pinset sim` in a clone, and name it under \
                     `skip` in [lists] of {CONFIG_PATH}"
                    ),
                ))
            }
            Self::Repositories(_, allowed) if !allowed.contains(&location.repo) => Some((
                format!(
                    "{location} is not allowed: neither the target branch's file nor `allow` names it"
                ),
                format!(
                    "first merge a change that only adds the remote, or adds it to `allow` in {CONFIG_PATH}"
                ),
            )),
            _ => None,
        }
    }
}

fn naming<'a>(what: &str, lists: impl Iterator<Item = &'a List>) -> Option<String> {
    let mut names: Vec<_> = lists
        .map(|list| format!("`{}`", list.name.replace('`', "'")))
        .collect();
    let more = match names.split_off(names.len().min(MAX_NAMED)).len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!names.is_empty()).then(|| format!("{what}: {}{more}.", names.join(", ")))
}

pub fn patch_files<'a>(set: &'a SetFiles, pattern: &str) -> Vec<&'a Document> {
    let files = set.companions.iter();
    files
        .filter(|file| glob_matches(pattern, &file.path))
        .collect()
}
