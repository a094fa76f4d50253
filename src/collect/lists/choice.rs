//! Which lists of a file to check, what to compare each with, and what may be fetched.

use std::collections::BTreeMap;

use super::{ListOptions, name_one};
use crate::collect::{Options, SetLocation, TagWord};
use crate::config::CONFIG_PATH;
use crate::engine::calls::{Document, Found, Sides, no_baseline};
use crate::error::{Error, Result};
use crate::model::{Location, RefName, RepoName};
use crate::pinfile::aggregator::{Content, List, ListEntry, ListFile};
use crate::pinfile::{Format, PIN_FILE_NAME};

/// A note names this many lists or commands, and counts the rest.
const MAX_NAMED: usize = 5;

pub struct Choice {
    pub file: ListFile,
    pub lists: Vec<Chosen>,
    pub not_covered: Vec<String>,
}

pub struct Chosen {
    pub name: String,
    /// Every entry of it, and of `baseline`, may be fetched.
    pub content: Found<Content>,
    pub baseline: Option<Content>,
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
        let read = |document: &Document, variables: &BTreeMap<_, _>| {
            let variables = wanted.variables.clone().or(variables.clone());
            ListFile::parse(&document.path, &document.bytes, &config.host, &variables)
        };
        let file = match read(
            document,
            sides
                .new_variables
                .as_ref()
                .unwrap_or(&config.lists.variables),
        ) {
            Ok(file) => file,
            Err(problem) => return Ok(Err(problem)),
        };

        let is_change = matches!(location, SetLocation::Change { .. });
        let mut not_covered = Vec::new();
        let before = match sides.baseline.as_ref().map(|files| &files.pins) {
            None => None,
            Some(old) if Format::of(&old.path, &old.bytes) != Format::Aggregator => {
                return Err(Error::input(
                    format!(
                        "{} is a {PIN_FILE_NAME}, so {} cannot take its place",
                        old.path,
                        file.path()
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
                    (Some(before), _) => before.repositories(),
                    (None, Some(old)) => ListFile::mentions(&old.pins.bytes, &config.host),
                    (None, None) => Vec::new(),
                };
                let allowed = named.into_iter().chain(config.allow.clone());
                Reach::Repositories(&config.host, allowed.chain([repo.clone()]).collect())
            }
        };

        let old =
            |list: &List| (before.as_ref()?.lists.iter()).find(|old| old.is_called(&list.name));
        if let Some(line) = file.unexpandable_lines().first() {
            not_covered.push(format!(
                "Line {line} has a `$` that names no variable known here. `gitaggregate --expand-env` \
                 stops at that, even in a comment or a command; `$$` is a plain `$`."
            ));
        }
        let mut lists = candidates(&file, wanted, &config.lists.skip, &mut not_covered)?;
        if is_change && wanted.only.is_none() {
            let (same, changed): (Vec<_>, Vec<_>) = (lists.iter())
                .partition(|list| old(list).is_some_and(|old| old.means_the_same_as(list)));
            if !changed.is_empty() || !options.even_if_unrelated {
                not_covered.extend(naming("Not changed, so not checked", names(&same)));
                lists = changed;
            }
        }
        let removed = (before.iter().flat_map(|before| &before.lists))
            .filter(|old| !file.lists.iter().any(|list| list.is_called(&old.name)));
        not_covered.extend(naming(
            "Removed from the file",
            names(&Vec::from_iter(removed)),
        ));
        if wanted.needs_one && lists.len() != 1 {
            return Err(name_one(file.path()));
        }
        let is_singled_out = wanted.needs_one || wanted.only.is_some();
        let choose = |list| {
            let mut chosen = Chosen::new(list, old(list), base.as_ref(), &file, &reach);
            chosen.needs_history |= is_singled_out;
            chosen
        };
        Ok(Ok(Self {
            lists: lists.into_iter().map(choose).collect(),
            file,
            not_covered,
        }))
    }
}

/// The list that was asked for, or all that the configuration does not skip.
fn candidates<'a>(
    file: &'a ListFile,
    wanted: &ListOptions,
    skip: &[String],
    not_covered: &mut Vec<String>,
) -> Result<Vec<&'a List>> {
    if let Some(name) = &wanted.only {
        return Ok(vec![file.list(name)?]);
    }
    let (skipped, kept): (Vec<_>, Vec<_>) =
        (file.lists.iter()).partition(|list| skip.iter().any(|name| list.is_called(name)));
    not_covered.extend(naming("Skipped by the configuration", names(&skipped)));
    Ok(kept)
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
        file: &ListFile,
        reach: &Reach,
    ) -> Self {
        let mut content = list.content.clone().and_then(|content| {
            let refused = content.entries().find_map(|entry| {
                let (cause, fix) = reach.refusal(&entry.location)?;
                Some(file.problem(entry, cause, fix))
            });
            refused.map_or(Ok(content), Err)
        });
        let mut baseline = old.and_then(|old| old.content.clone().ok());
        let mut not_covered = Vec::new();
        if let Ok(content) = &mut content {
            // On another base, an entry that fails was not failing before.
            if (baseline.take_if(|old| old.base.address() != content.base.address())).is_some() {
                not_covered.push(no_baseline("the base is another"));
            }
            if let Some(name) = other_base.filter(|it| **it != content.base.reference.abbreviated())
            {
                content.base.reference = name.clone();
            }
            let commands = content
                .commands
                .iter()
                .map(|it| format!("{it:.80}"))
                .collect();
            not_covered.extend(naming("`shell_command_after` was not run", commands));
        }
        if let Some(old) = &mut baseline {
            old.merges
                .retain(|entry| reach.refusal(&entry.location).is_none());
        }
        let mut chosen = Self {
            name: list.name.clone(),
            baseline: baseline.filter(|_| content.is_ok()),
            content,
            needs_history: false,
            not_covered,
        };
        chosen.needs_history = chosen.merges().next().is_some()
            || chosen.content.as_ref().is_ok_and(|it| !it.form.is_empty());
        chosen
    }

    pub fn base(&self) -> Option<&ListEntry> {
        Some(&self.content.as_ref().ok()?.base)
    }

    /// Its own, and its baseline's.
    pub fn merges(&self) -> impl Iterator<Item = &ListEntry> {
        (self.content.iter().chain(&self.baseline)).flat_map(|content| &content.merges)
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

fn names(lists: &[&List]) -> Vec<String> {
    lists.iter().map(|list| list.name.clone()).collect()
}

fn naming(what: &str, items: Vec<String>) -> Option<String> {
    let shown = items.iter().take(MAX_NAMED);
    let shown: Vec<_> = shown
        .map(|it| format!("`{}`", it.replace('`', "'")))
        .collect();
    let more = match items.len() - shown.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!shown.is_empty()).then(|| format!("{what}: {}{more}.", shown.join(", ")))
}
