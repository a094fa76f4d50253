//! The pin file and the manifest in a work tree, as the commands that edit them see them.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::connection::{ConnectionArgs, commit_of};
use super::files::{Replacement, changed_meanwhile, lock_folder_of, read};
use super::list_args::ListArgs;
use super::local;
use super::working_lists::WorkingLists;
use crate::collect::Options;
use crate::config::Config;
use crate::engine::{Document, SetFiles};
use crate::error::{Error, Result};
use crate::git::UserClone;
use crate::model::text::quoted;
use crate::model::{CommitId, RepoName};
use crate::pinfile::{
    EditableSet, Format, MANIFEST_NAME, ManifestFile, PIN_FILE_NAME, PinFile, PinLookup, PullLink,
    commit_digits,
};

#[derive(Debug, clap::Args)]
pub struct CloneArgs {
    /// The clone [default: the current folder]
    #[arg(short = 'C', value_name = "DIR")]
    dir: Option<PathBuf>,

    /// The pin file [default: the configured one, the only pr-set.json, or a git-aggregator file]
    #[arg(long, value_name = "FILE")]
    set: Option<PathBuf>,

    /// Use this configuration in place of the repository's
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl CloneArgs {
    pub fn open(&self) -> Result<WorkingSet> {
        let (pin_file, config, clone) = self.find()?;
        let mut set = WorkingSet::open(&pin_file, &config.host)?;
        if let Some(clone) = clone {
            set.fork = clone.remotes()?.remove("origin");
            set.clone = Some(clone);
        }
        Ok(set)
    }

    /// `None` unless the file is git-aggregator's, or `--list` says that it should be.
    pub fn open_lists(&self, args: &ListArgs) -> Result<Option<WorkingLists>> {
        let (file, config, _) = self.find()?;
        let is_meant = args.list.is_some()
            || file.is_dir()
            || Format::of(&file.to_string_lossy(), &read(&file)?) == Format::Aggregator;
        is_meant
            .then(|| WorkingLists::open(&file, &config, args))
            .transpose()
    }

    fn find(&self) -> Result<(PathBuf, Config, Option<UserClone>)> {
        let shown = |path: &Path| path.display().to_string();
        let mut options = Options::default();
        if let Some(file) = &self.config {
            options.config = Some(Document::load(file, &shown(file))?);
        }
        if let Some(file) = &self.set {
            options.set = Some(SetFiles::load(file, &shown(file))?);
        }
        let clone = UserClone::open(self.dir.as_deref().unwrap_or(".".as_ref()));
        let found = match &clone {
            Ok(clone) => {
                local::subject(clone, None, &mut options)?;
                clone
                    .work_tree()
                    .zip(options.set)
                    .map(|(root, set)| root.join(set.pins.path))
            }
            // A file that is named outright needs no clone around it.
            Err(_) if self.set.is_some() && self.dir.is_none() => None,
            Err(error) => {
                return Err(Error {
                    hint: NAME_IT.into(),
                    ..error.clone()
                });
            }
        };
        let pin_file = self.set.clone().or(found).ok_or_else(no_pin_file)?;
        let config = options
            .config
            .as_ref()
            .map(|file| (file.path.as_str(), &*file.bytes));
        Ok((pin_file, Config::resolve(config, None, None)?, clone.ok()))
    }
}

const NAME_IT: &str = "run pinset in a clone with a work tree, or name the pin file with --set";

pub fn no_pin_file() -> Error {
    Error::input(
        format!("there is no {PIN_FILE_NAME} to edit"),
        format!("{NAME_IT}; `pinset init` creates one"),
    )
}

pub struct WorkingSet {
    pub files: EditableSet,
    host: String,
    /// The clone around the files, in which local names of commits are looked up.
    clone: Option<UserClone>,
    fork: Option<RepoName>,
    /// Each file's path and bytes as they were read; the pin file first.
    originals: Vec<(PathBuf, Vec<u8>)>,
    /// Keeps a second pinset from editing the same folder and losing this edit.
    _lock: File,
}

impl WorkingSet {
    pub fn open(pin_file: &Path, host: &str) -> Result<Self> {
        let lock = lock_folder_of(pin_file)?;
        let bytes = read(pin_file)?;
        let pins = PinFile::parse(&pin_file.to_string_lossy(), &bytes, host)?;
        let mut originals = vec![(pin_file.into(), bytes)];

        let path = pin_file.with_file_name(MANIFEST_NAME);
        let mut manifest = None;
        if path.exists() {
            let bytes = read(&path)?;
            manifest = Some(ManifestFile::parse(&path.to_string_lossy(), &bytes)?);
            originals.push((path, bytes));
        }
        Ok(Self {
            files: EditableSet { pins, manifest },
            host: host.into(),
            clone: None,
            fork: None,
            originals,
            _lock: lock,
        })
    }

    pub fn lookup(&self) -> PinLookup<'_> {
        PinLookup {
            links: self.files.pins.links().cloned().collect(),
            host: &self.host,
            fork: self.fork.as_ref(),
        }
    }

    /// The clone around the files, if its origin is on GitHub.
    pub fn clone_of_fork(&self) -> Option<&UserClone> {
        self.clone.as_ref().filter(|_| self.fork.is_some())
    }

    pub fn find(&self, text: &str) -> Result<(usize, PullLink)> {
        self.lookup().find(text)
    }

    /// The commit of `pull` that `text` names: a URL, an id, or a revision of the clone.
    pub fn commit_named(
        &self,
        text: &str,
        pull: &PullLink,
        connection: &ConnectionArgs,
    ) -> Result<CommitId> {
        let text = text.trim();
        let at = |commit| PullLink {
            commit,
            ..pull.clone()
        };
        if let Some(clone) = &self.clone
            && let Some(commit) = clone.resolve(text)?
        {
            return Ok(commit);
        }
        match (PullLink::parse(text, &self.host), commit_digits(text)) {
            (Ok(link), _) if link.same_pr(pull) => commit_of(&at(link.commit), connection),
            (Ok(link), _) => Err(Error::input(
                format!("that URL is of {}, not of {}", link.name(), pull.name()),
                "to put one pull request in another's place, use `pinset swap`",
            )),
            (_, Ok(digits)) => commit_of(&at(Some(digits)), connection),
            (Err(error), _) if text.contains("://") => Err(error),
            _ => Err(Error::input(
                format!(
                    "{} is no pin of the set, no commit id of 7 digits or more, and no revision of the clone",
                    quoted(text)
                ),
                "give a commit's id or URL, a local branch, or nothing for the head",
            )),
        }
    }

    /// Whether the clone knows that `new` does not have `old` in its history.
    pub fn drops_history(&self, old: &str, new: CommitId) -> bool {
        self.clone.as_ref().is_some_and(|clone| {
            let missing = ["rev-list", "--max-count=1", old, &format!("^{new}"), "--"];
            clone
                .run(&missing, "compare two commits")
                .is_ok_and(|listed| !listed.is_empty())
        })
    }

    /// Each file's path, its bytes as they were read, and its bytes now.
    pub fn versions(&self) -> impl Iterator<Item = (&Path, &[u8], Vec<u8>)> {
        let manifest = self.files.manifest.as_ref().map(ManifestFile::bytes);
        let edited = std::iter::once(self.files.pins.bytes()).chain(manifest);
        self.originals
            .iter()
            .zip(edited)
            .map(|((path, old), new)| (&**path, &**old, new))
    }

    /// Writes the files that changed: both or neither.
    pub fn save(self) -> Result<()> {
        let mut ready = Vec::new();
        for (path, original, bytes) in self.versions() {
            if read(path)? != *original {
                return Err(changed_meanwhile(path));
            }
            if bytes != *original {
                ready.push((
                    Replacement::of(path, &bytes)?,
                    Replacement::of(path, original)?,
                ));
            }
        }
        let mut undo: Vec<Replacement> = Vec::new();
        for (new, old) in ready {
            if let Err(error) = new.put_in_place() {
                undo.into_iter().try_for_each(Replacement::put_in_place)?;
                return Err(error);
            }
            undo.push(old);
        }
        Ok(())
    }
}
