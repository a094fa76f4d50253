//! A git-aggregator file in a work tree, as `drop` and `bump` edit it.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::block_on;
use super::connection::ConnectionArgs;
use super::list_args::ListArgs;
use super::working_set::{Replacement, changed_meanwhile, commit_of, lock_folder_of, read};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::git::RefQuery;
use crate::model::CommitId;
use crate::model::text::quoted;
use crate::pinfile::aggregator::{ListEntry, ListFile};
use crate::pinfile::{PullLink, commit_digits};

pub struct WorkingLists {
    file: ListFile,
    only: Option<String>,
    host: String,
    path: PathBuf,
    original: Vec<u8>,
    _lock: File,
}

impl WorkingLists {
    pub fn open(path: &Path, config: &Config, args: &ListArgs) -> Result<Self> {
        let lock = lock_folder_of(path)?;
        let original = read(path)?;
        let variables = (args.options()?.variables).or(config.lists.variables.clone());
        let shown = path.to_string_lossy();
        Ok(Self {
            file: ListFile::parse(&shown, &original, &config.host, &variables.keeping_unset())?,
            only: args.list.clone(),
            host: config.host.clone(),
            path: path.into(),
            original,
            _lock: lock,
        })
    }

    /// Says what was done.
    pub fn drop_entry(&mut self, text: &str) -> Result<String> {
        let (list, entry, is_base) = self.find(text)?;
        if is_base {
            let cause = format!("{} is the base of {list}", entry.name());
            return Err(Error::input(
                cause,
                "to remove the whole list, edit the file",
            ));
        }
        self.file.drop_entry(&list, &entry)?;
        Ok(format!("Dropped {} from {list}.\n", entry.name()))
    }

    /// `words` are entries, each perhaps followed by a commit. Says what was done.
    pub fn bump(&mut self, words: &[String], connection: &ConnectionArgs) -> Result<String> {
        let (mut said, mut words) = (String::new(), words.iter().peekable());
        while let Some(text) = words.next() {
            let (list, entry, _) = self.find(text)?;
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
            self.file.fix_entry(&list, &entry, commit)?;
        }
        Ok(said)
    }

    pub fn save(self) -> Result<()> {
        if read(&self.path)? != self.original {
            return Err(changed_meanwhile(&self.path));
        }
        match self.file.bytes() {
            same if same == self.original => Ok(()),
            edited => Replacement::of(&self.path, &edited)?.put_in_place(),
        }
    }

    /// The list and the entry that `text` means, and whether that is the list's base.
    fn find(&self, text: &str) -> Result<(String, ListEntry, bool)> {
        let only = (self.only.as_deref().map(|name| self.file.list(name))).transpose()?;
        let lists = only.map_or(&self.file.lists[..], std::slice::from_ref);
        let mut found = Vec::new();
        for list in lists {
            let entries = list.content.iter().flat_map(|it| it.entries().enumerate());
            let named = entries.filter(|(_, entry)| entry.is_named(text, &self.host));
            found.extend(named.map(|(index, entry)| (&list.name, entry, index == 0)));
        }
        let Some(&(list, entry, is_base)) = found.last() else {
            let problem = lists.iter().find_map(|list| list.content.as_ref().err());
            let hint = match problem {
                Some(it) => format!(
                    "it may be in a list that cannot be read; line {}: {}",
                    it.line, it.cause
                ),
                None => "name it as a report does, like 'OWNER#12' or OWNER:BRANCH".into(),
            };
            let place = only.map_or(self.file.path(), |list| &list.name);
            return Err(Error::input(
                format!("{place} has no entry {}", quoted(text)),
                hint,
            ));
        };
        let places: Vec<_> = (found.iter())
            .map(|(list, entry, _)| format!("{} in {list}", entry.name()))
            .collect();
        match found
            .iter()
            .all(|it| it.0 == list && it.1.address() == entry.address())
        {
            true => Ok((list.clone(), entry.clone(), is_base)),
            false => Err(Error::input(
                format!(
                    "{} fits several entries: {}",
                    quoted(text),
                    places.join(", ")
                ),
                "choose a list with --list, or write the entry as the file does: 'REMOTE REF'",
            )),
        }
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
        names: vec![name.clone()],
        with_history: false,
    };
    let tips = block_on(async {
        let source = connection.for_lists(false)?;
        (source.mirror.follow(&source.fresh_remote().await?, &query)).await
    })?;
    tips.get(name).map(|tip| tip.commit).ok_or_else(|| {
        let hint = "set the variable in its name, if it has one, or give a commit after it";
        Error::input(format!("{} has no ref {name}", entry.location), hint)
    })
}
