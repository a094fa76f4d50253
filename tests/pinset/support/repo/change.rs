//! A commit in the making.

use std::fmt::Display;

use git2::{Index, IndexEntry, IndexTime, Oid, Repository, Signature, Time};

use super::{EMAIL, FIRST_COMMIT_TIME, NAME, Repo};

#[must_use]
pub struct Change {
    repo: Repo,
    git: Repository,
    branch: String,
    parents: Vec<Oid>,
    index: Index,
    time: Option<i64>,
}

impl Change {
    pub(super) fn new(repo: &Repo, branch: &str, parent: Option<Oid>) -> Self {
        let (git, mut index) = (repo.open(), Index::new().unwrap());
        if let Some(parent) = parent {
            index
                .read_tree(&git.find_commit(parent).unwrap().tree().unwrap())
                .unwrap();
        }
        let parents = parent.into_iter().collect();
        Self {
            repo: repo.clone(),
            git,
            branch: branch.into(),
            parents,
            index,
            time: None,
        }
    }

    pub fn write(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.entry(path, 0o100644, content.as_ref())
    }

    pub fn executable(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.entry(path, 0o100755, content.as_ref())
    }

    pub fn symlink(self, path: &str, target: &str) -> Self {
        self.entry(path, 0o120000, target.as_bytes())
    }

    /// Replaces the first `old` in a file, which must hold it.
    #[track_caller]
    pub fn replace(self, path: &str, old: &str, new: &str) -> Self {
        let entry = self.index.get_path(path.as_ref(), 0).expect("no such file");
        let text =
            String::from_utf8(self.git.find_blob(entry.id).unwrap().content().into()).unwrap();
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.entry(path, entry.mode, text.replacen(old, new, 1).as_bytes())
    }

    pub fn remove(mut self, path: &str) -> Self {
        self.index.remove_path(path.as_ref()).unwrap();
        self
    }

    pub fn rename(mut self, from: &str, to: &str) -> Self {
        let entry = self.index.get_path(from.as_ref(), 0).expect("no such file");
        self.index
            .add(&IndexEntry {
                path: to.into(),
                ..entry
            })
            .unwrap();
        self.remove(from)
    }

    /// Takes in `rev`'s changes and makes it a parent. Call it first; then `write` any file that
    /// conflicts.
    pub fn merge(self, rev: impl Display) -> Self {
        let theirs = self.repo.rev(rev);
        let mut change = self.squash(theirs);
        change.parents.push(theirs);
        change
    }

    /// Takes in `rev`'s changes without its history. Call it first.
    pub fn squash(mut self, rev: impl Display) -> Self {
        let [ours, theirs] = [self.parents[0], self.repo.rev(rev)];
        let merged = {
            let [ours, theirs] = [ours, theirs].map(|id| self.git.find_commit(id).unwrap());
            self.git.merge_commits(&ours, &theirs, None).unwrap()
        };
        self.index = merged;
        self
    }

    /// Dates the commit, in seconds since 1970.
    pub fn at(mut self, time: i64) -> Self {
        self.time = Some(time);
        self
    }

    #[track_caller]
    pub fn commit(mut self, message: &str) -> Oid {
        let git = &self.git;
        let tree = git
            .find_tree(self.index.write_tree_to(git).expect("a conflict"))
            .unwrap();
        let parents: Vec<_> = self
            .parents
            .iter()
            .map(|id| git.find_commit(*id).unwrap())
            .collect();
        let after_parents = parents
            .iter()
            .map(|parent| parent.time().seconds() + 60)
            .max();
        let time = Time::new(self.time.or(after_parents).unwrap_or(FIRST_COMMIT_TIME), 0);
        let author = Signature::new(NAME, EMAIL, &time).unwrap();
        let parents: Vec<_> = parents.iter().collect();
        let commit = git
            .commit(None, &author, &author, message, &tree, &parents)
            .unwrap();
        self.repo.branch(&self.branch, commit)
    }

    fn entry(mut self, path: &str, mode: u32, content: &[u8]) -> Self {
        let never = IndexTime::new(0, 0);
        let entry = IndexEntry {
            path: path.into(),
            id: self.git.blob(content).unwrap(),
            mode,
            ctime: never,
            mtime: never,
            dev: 0,
            ino: 0,
            uid: 0,
            gid: 0,
            file_size: 0,
            flags: 0,
            flags_extended: 0,
        };
        self.index.remove_path(path.as_ref()).unwrap();
        self.index.add(&entry).unwrap();
        self
    }
}
