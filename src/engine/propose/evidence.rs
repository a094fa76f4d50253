//! Reads what the rules ask of the two histories, and only when they ask.
//!
//! A commit or file that cannot be read is evidence that is lacking, and no error: git has
//! already read all that the merge itself needs.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Instant;

use super::hunk::{ChangedFile, Evidence};
use super::language::Language;
use super::versions::Side;
use crate::git::{File, Objects, TreePath};
use crate::model::{CommitId, TreeId};

/// How far back a side's history is read.
const MAX_COMMITS: usize = 3000;
const MAX_VERSIONS: usize = 48;
const MAX_HISTORY_BYTES: usize = 32 << 20;

/// How much of a side's changed files is searched for moved code.
const MAX_CHANGED_BYTES: usize = 96 << 20;

/// Larger files are generated, and nobody moves code into them.
pub const MAX_FILE_BYTES: usize = 4 << 20;

type Files = Vec<Rc<ChangedFile>>;

/// What all the files of one merge share.
pub struct Histories<'a> {
    pub objects: &'a Objects,
    pub deadline: Instant,
    heads: [CommitId; 2],
    base: CommitId,
    merged: TreeId,
    trees: [OnceCell<Vec<TreeId>>; 2],
    fork_points: OnceCell<Vec<TreeId>>,
    changed: RefCell<HashMap<(Side, Language), Option<Files>>>,
}

impl<'a> Histories<'a> {
    pub fn new(
        objects: &'a Objects,
        heads: [CommitId; 2],
        base: CommitId,
        merged: TreeId,
        deadline: Instant,
    ) -> Self {
        Self {
            objects,
            deadline,
            heads,
            base,
            merged,
            trees: Default::default(),
            fork_points: OnceCell::new(),
            changed: RefCell::default(),
        }
    }

    /// `files` are upstream's and the pin's version of the file that was merged into `path`.
    pub fn about(&'a self, path: &'a TreePath, files: [File; 2]) -> FileEvidence<'a> {
        FileEvidence {
            histories: self,
            path,
            files,
            versions: Default::default(),
            inherited: OnceCell::new(),
        }
    }

    fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    fn read(&self, file: File) -> Option<Vec<u8>> {
        let fits = file.is_regular() && self.objects.blob_size(file.blob).ok()? <= MAX_FILE_BYTES;
        fits.then(|| self.objects.blob(file.blob).ok())?
    }

    fn commits(&self, side: Side) -> Vec<CommitId> {
        let [head, other] = [side, side.other()].map(|side| self.heads[side as usize]);
        self.objects
            .commits_only_in(head, &[other])
            .unwrap_or_default()
    }

    /// The trees of the upstream commits that the pin began from or has merged.
    fn fork_points(&self) -> &[TreeId] {
        self.fork_points.get_or_init(|| {
            let commits = self.commits(Side::Pin);
            let own: HashSet<_> = commits.iter().collect();
            let commits = commits.iter().take(MAX_COMMITS);
            let parents = commits
                .filter_map(|id| self.objects.commit(*id).ok())
                .flat_map(|commit| commit.parents);
            let shared = parents.filter(|parent| !own.contains(parent));
            shared
                .filter_map(|parent| self.objects.tree_of(parent).ok())
                .collect()
        })
    }

    /// The trees of the commits that only `side` has, latest first.
    fn trees(&self, side: Side) -> &[TreeId] {
        self.trees[side as usize].get_or_init(|| {
            let commits = self.commits(side).into_iter().take(MAX_COMMITS);
            commits
                .filter_map(|commit| self.objects.tree_of(commit).ok())
                .collect()
        })
    }

    fn read_changed(&self, side: Side, language: Language) -> Option<Files> {
        let tree = |commit| self.objects.tree_of(commit).ok();
        let changes = self
            .objects
            .changes(tree(self.base)?, tree(self.heads[side as usize])?);
        let (mut files, mut bytes) = (Vec::new(), 0);
        for change in changes.ok()? {
            if !self.has_time() || bytes > MAX_CHANGED_BYTES {
                // A search of some files could take a copy for the only destination.
                return None;
            }
            if change.new.is_some()
                && Language::of(&change.path.to_string()) == language
                && let Some(file) = self.objects.file(self.merged, &change.path).ok()?
                && let Some(merged) = self.read(file)
            {
                let base = change
                    .old
                    .and_then(|file| self.read(file))
                    .unwrap_or_default();
                bytes += base.len() + merged.len();
                let path = change.path.0;
                files.push(Rc::new(ChangedFile { path, base, merged }));
            }
        }
        Some(files)
    }
}

pub struct FileEvidence<'a> {
    histories: &'a Histories<'a>,
    path: &'a TreePath,
    files: [File; 2],
    versions: [OnceCell<Vec<Vec<u8>>>; 2],
    inherited: OnceCell<Vec<Vec<u8>>>,
}

impl FileEvidence<'_> {
    /// The file's name on `side`, which differs if only the other side renamed it.
    fn path_on(&self, side: Side) -> Option<TreePath> {
        let objects = self.histories.objects;
        let tree = objects.tree_of(self.histories.heads[side as usize]).ok()?;
        if objects.file(tree, self.path).ok()?.is_some() {
            return Some(self.path.clone());
        }
        let mut files = objects.files(tree).ok()?.into_iter();
        Some(
            files
                .find(|(_, file)| *file == self.files[side as usize])?
                .0,
        )
    }

    fn read_history(&self, side: Side, trees: &[TreeId]) -> Option<Vec<Vec<u8>>> {
        let histories = self.histories;
        let path = self.path_on(side)?;
        let base = histories.objects.tree_of(histories.base).ok()?;
        let mut seen: HashSet<_> = histories
            .objects
            .file(base, &path)
            .ok()?
            .into_iter()
            .collect();
        let (mut versions, mut bytes) = (Vec::new(), 0);
        for &tree in trees {
            if versions.len() == MAX_VERSIONS || bytes > MAX_HISTORY_BYTES || !histories.has_time()
            {
                break;
            }
            if let Ok(Some(file)) = histories.objects.file(tree, &path)
                && seen.insert(file)
                && let Some(version) = histories.read(file)
            {
                bytes += version.len();
                versions.push(version);
            }
        }
        Some(versions)
    }
}

impl Evidence for FileEvidence<'_> {
    fn history(&self, side: Side) -> &[Vec<u8>] {
        let read = || self.read_history(side, self.histories.trees(side));
        self.versions[side as usize].get_or_init(|| read().unwrap_or_default())
    }

    fn inherited(&self) -> &[Vec<u8>] {
        let read = || self.read_history(Side::Pin, self.histories.fork_points());
        self.inherited.get_or_init(|| read().unwrap_or_default())
    }

    fn changed_files(&self, side: Side) -> Option<Files> {
        let language = Language::of(&self.path.to_string());
        let mut known = self.histories.changed.borrow_mut();
        let read = || self.histories.read_changed(side, language);
        let mut files = known.entry((side, language)).or_insert_with(read).clone()?;
        files.retain(|file| file.path != self.path.0);
        Some(files)
    }
}
