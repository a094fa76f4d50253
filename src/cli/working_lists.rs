//! A git-aggregator file in a work tree, as `add`, `drop` and `bump` edit it.

use std::fs::File;
use std::path::Path;

use super::block_on;
use super::connection::{ConnectionArgs, commit_of};
use super::files::{Replacement, changed_meanwhile, lock_folder_of, read};
use super::list_args::ListArgs;
use crate::config::Config;
use crate::engine::SetFiles;
use crate::error::{Error, Result};
use crate::git::RefQuery;
use crate::model::text::quoted;
use crate::model::{CommitId, Location, RefName};
use crate::pinfile::aggregator::{List, ListEntry, ListFile, find_list, lists_of};
use crate::pinfile::{PullLink, commit_digits};

const REF_IS_FORGOTTEN: &str =
    "  It shares its line, so no comment can keep its ref. Reports will call it by its commit.\n";

pub struct WorkingLists {
    files: Vec<ListFile>,
    /// The same, with the commits that `frozen.yaml` puts in place of refs.
    as_built: Vec<ListFile>,
    /// The bytes of each, as they were read.
    originals: Vec<Vec<u8>>,
    /// Of the file, or of the folder that has the files.
    path: String,
    only: Option<String>,
    host: String,
    _lock: File,
}

/// An entry, and where it stands.
struct Listed {
    file: usize,
    list: String,
    entry: ListEntry,
    is_base: bool,
}

impl WorkingLists {
    pub fn open(path: &Path, config: &Config, args: &ListArgs) -> Result<Self> {
        let lock = lock_folder_of(path)?;
        let set = SetFiles::load(path, &path.to_string_lossy())?;
        let variables = args
            .options()?
            .variables
            .or(config.lists.variables.clone())
            .keeping_unset();
        let (mut files, mut originals) = (Vec::new(), Vec::new());
        // An edit is of the file's own text, whatever `frozen.yaml` puts in its place.
        for file in set.list_documents() {
            files.push(ListFile::parse(
                &file.path,
                &file.bytes,
                &config.host,
                &variables,
            )?);
            originals.push(file.bytes);
        }
        Ok(Self {
            files,
            as_built: set.parse_lists(&config.host, &variables)?,
            originals,
            path: set.pins.path,
            only: args.list.clone(),
            host: config.host.clone(),
            _lock: lock,
        })
    }

    /// `text` is a pull request, or `REMOTE REF`. Each method says what was done.
    pub fn add(&mut self, text: &str, before: Option<&str>, after: Option<&str>) -> Result<String> {
        let (file, list, location, reference) = self.place_for(text)?;
        let content = list.content.clone()?;
        let entries: Vec<_> = content.entries().collect();
        if let Some(known) = entries.iter().find(|entry| {
            entry.location == location && entry.origin().unwrap_or(&entry.reference) == &reference
        }) {
            return Ok(format!("{} is already in {}.\n", known.name(), list.name));
        }
        let place = |text: &str| {
            entries
                .iter()
                .position(|entry| entry.is_named(text, &self.host))
        };
        let place = match (before, after) {
            (Some(text), _) => place(text).and_then(|place| place.checked_sub(1)),
            (_, Some(text)) => place(text),
            _ => entries.len().checked_sub(1),
        };
        let after = place.and_then(|place| entries.get(place)).ok_or_else(|| {
            Error::input(
                format!("{} has no such entry after its base", list.name),
                "name one as a report does, like 'OWNER#12'",
            )
        })?;
        let added = self.files[file].add_entry(&list, after, location, reference)?;
        Ok(format!(
            "Added {} to {}. `pinset sim` checks it.\n",
            added.name(),
            list.name
        ))
    }

    /// Without `--list`, a pull request goes to the one list that builds on its repository.
    fn place_for(&self, text: &str) -> Result<(usize, List, Location, RefName)> {
        let link = PullLink::parse(text, &self.host);
        let is_on_it = |(_, list): &(usize, &List)| {
            let base = list
                .content
                .as_ref()
                .map(|content| &content.base.location.repo);
            self.only.is_some() || link.as_ref().map_or(true, |link| base == Ok(&link.repo))
        };
        let lists: Vec<_> = self.chosen()?.into_iter().filter(is_on_it).collect();
        let [(file, list)] = lists[..] else {
            return Err(Error::input(
                format!("{} is not for one list alone", quoted(text)),
                "name the list with --list",
            ));
        };
        let (location, reference) = match text.split_once(' ') {
            Some((remote, reference)) => (
                self.files[file].remote(list, remote)?,
                reference.trim().parse()?,
            ),
            None => {
                let link = link?;
                (
                    Location {
                        repo: link.repo,
                        elsewhere: None,
                    },
                    format!("refs/pull/{}/head", link.number).parse()?,
                )
            }
        };
        Ok((file, list.clone(), location, reference))
    }

    fn chosen(&self) -> Result<Vec<(usize, &List)>> {
        match &self.only {
            Some(name) => Ok(vec![find_list(&self.files, &self.path, name)?]),
            None => Ok(lists_of(&self.files).collect()),
        }
    }

    /// Holds each entry that follows a ref, the bases too, where that ref is now.
    pub fn hold_all(&mut self, connection: &ConnectionArgs) -> Result<String> {
        let mut following = Vec::new();
        for (file, list) in self
            .chosen()?
            .into_iter()
            .filter(|(_, list)| !list.is_prebuilt())
        {
            let (_, built) = find_list(&self.as_built[file..=file], &self.path, &list.name)?;
            let content = built.content.clone()?;
            let entries = content
                .entries()
                .enumerate()
                .filter(|(_, entry)| entry.fixed_at().is_none());
            following.extend(entries.map(|(place, _)| (file, list.name.clone(), place)));
        }
        let mut said = String::new();
        for (file, list, place) in following {
            // Each edit moves the text after it.
            let content = find_list(&self.files[file..=file], &self.path, &list)?
                .1
                .content
                .clone()?;
            if let Some(entry) = content
                .entries()
                .nth(place)
                .filter(|entry| entry.fixed_at().is_none())
            {
                let commit = head_of(entry, connection)?;
                let keeps_ref = self.files[file].fix_entry(&list, entry, commit)?;
                said += &format!("Pinned {} in {list} at {commit:.7}.\n", entry.name());
                said.extend((!keeps_ref).then_some(REF_IS_FORGOTTEN));
            }
        }
        Ok(if said.is_empty() {
            "Every entry is at a commit already.\n".into()
        } else {
            said
        })
    }

    pub fn drop_entry(&mut self, text: &str) -> Result<String> {
        let Listed {
            file,
            list,
            entry,
            is_base,
        } = self.find(text)?;
        if is_base {
            let cause = format!("{} is the base of {list}", entry.name());
            return Err(Error::input(
                cause,
                "to remove the whole list, edit the file",
            ));
        }
        self.files[file].drop_entry(&list, &entry)?;
        Ok(format!("Dropped {} from {list}.\n", entry.name()))
    }

    /// `words` are entries, each perhaps followed by a commit.
    pub fn bump(&mut self, words: &[String], connection: &ConnectionArgs) -> Result<String> {
        let (mut said, mut words) = (String::new(), words.iter().peekable());
        while let Some(text) = words.next() {
            let Listed {
                file, list, entry, ..
            } = self.find(text)?;
            let in_link = |word: &str| {
                let link = PullLink::parse(word, &self.host).ok()?;
                let is_its = entry.source().pull() == Some(link.number);
                link.commit
                    .filter(|_| is_its && link.repo == entry.location.repo)
            };
            let digits = |word: &str| commit_digits(word).ok().or_else(|| in_link(word));
            let given = words.next_if(|word| digits(word).is_some());
            let commit = match given.map_or_else(|| in_link(text), |word| digits(word)) {
                Some(digits) => in_full(&entry, digits, connection)?,
                None => head_of(&entry, connection)?,
            };
            let (name, new) = (entry.name(), commit.short());
            said += &match entry.fixed_at() {
                Some(old) if old == commit => format!("{name} in {list} is already at {new}.\n"),
                Some(old) => format!("Moved {name} in {list} from {} to {new}.\n", old.short()),
                None => {
                    format!("Pinned {name} in {list} at {new}; it no longer follows its ref.\n")
                }
            };
            let keeps_ref = self.files[file].fix_entry(&list, &entry, commit)?;
            said.extend((!keeps_ref).then_some(REF_IS_FORGOTTEN));
        }
        Ok(said)
    }

    pub fn save(self) -> Result<()> {
        let mut replacements = Vec::new();
        for (file, original) in self.files.iter().zip(&self.originals) {
            let (path, edited) = (Path::new(file.path()), file.bytes());
            if read(path)? != *original {
                return Err(changed_meanwhile(path));
            }
            if edited != *original {
                replacements.push(Replacement::of(path, &edited)?);
            }
        }
        replacements
            .into_iter()
            .try_for_each(Replacement::put_in_place)
    }

    fn find(&self, text: &str) -> Result<Listed> {
        let (lists, mut found) = (self.chosen()?, Vec::new());
        for &(file, list) in &lists {
            let entries = list
                .content
                .iter()
                .flat_map(|content| content.entries().enumerate());
            let named = entries.filter(|(_, entry)| entry.is_named(text, &self.host));
            found.extend(named.map(|(place, entry)| Listed {
                file,
                list: list.name.clone(),
                entry: entry.clone(),
                is_base: place == 0,
            }));
        }
        let places: Vec<_> = found
            .iter()
            .map(|listed| format!("{} in {}", listed.entry.name(), listed.list))
            .collect();
        let Some(last) = found.pop() else {
            let hint = match lists
                .iter()
                .find_map(|(_, list)| list.content.as_ref().err())
            {
                Some(problem) => format!(
                    "it may be in a list that cannot be read; line {}: {}",
                    problem.line, problem.cause
                ),
                None => "name it as a report does, like 'OWNER#12' or OWNER:BRANCH".into(),
            };
            let place = self.only.as_ref().unwrap_or(&self.path);
            return Err(Error::input(
                format!("{place} has no entry {}", quoted(text)),
                hint,
            ));
        };
        if found
            .iter()
            .any(|other| other.list != last.list || other.entry.address() != last.entry.address())
        {
            return Err(Error::input(
                format!(
                    "{} fits several entries: {}",
                    quoted(text),
                    places.join(", ")
                ),
                "choose a list with --list, or write the entry as the file does: 'REMOTE REF'",
            ));
        }
        Ok(last)
    }
}

fn in_full(entry: &ListEntry, digits: String, connection: &ConnectionArgs) -> Result<CommitId> {
    let Some(number) = entry.source().pull() else {
        return digits.parse();
    };
    let link = PullLink {
        repo: entry.location.repo.clone(),
        number,
        commit: Some(digits),
    };
    commit_of(&link, connection)
}

fn head_of(entry: &ListEntry, connection: &ConnectionArgs) -> Result<CommitId> {
    let name = entry.origin().ok_or_else(|| {
        let cause = format!(
            "{} is a commit, and the file does not say of which ref",
            entry.name()
        );
        Error::input(cause, "give the new commit after it")
    })?;
    let query = RefQuery {
        location: entry.location.clone(),
        names: entry.names_for(name),
        with_history: false,
        with_branches: false,
    };
    let tips = block_on(async {
        let source = connection.for_lists(false)?;
        source
            .mirror
            .follow(&source.fresh_remote().await?, &query)
            .await
    })?;
    query
        .names
        .iter()
        .find_map(|name| tips.get(name))
        .map(|tip| tip.commit)
        .ok_or_else(|| {
            let hint = "set the variable in its name, if it has one, or give a commit after it";
            Error::input(format!("{} has no ref {name}", entry.location), hint)
        })
}
