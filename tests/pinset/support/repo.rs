//! Real git repositories, built without spawning git. Identity and dates are fixed and no outside
//! configuration is read, so the same calls give the same ids everywhere.

mod change;

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Once};

pub use change::Change;
pub use git2::Oid;
use git2::build::CheckoutBuilder;
use git2::{ConfigLevel, Repository};
use tempfile::TempDir;

/// 2025-01-01. Each commit is a minute after its latest parent.
const FIRST_COMMIT_TIME: i64 = 1_735_689_600;
const NAME: &str = "Test";
const EMAIL: &str = "test@example.com";

/// A `rev` is anything that git can name a commit by, or an `Oid`.
#[derive(Clone)]
pub struct Repo {
    path: PathBuf,
    /// A fork finds its parent's commits when they are named.
    pub(super) parent: Option<PathBuf>,
    pub(super) on_change: Option<Arc<dyn Fn() + Send + Sync>>,
    _dir: Option<Arc<TempDir>>,
}

impl Repo {
    /// An empty repository on `master`. Its work tree follows commits to the checked-out branch.
    pub fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let mut repo = Self::init(dir.path(), false);
        repo._dir = Some(Arc::new(dir));
        repo
    }

    pub fn init(path: &Path, bare: bool) -> Self {
        ignore_outside_configuration();
        let mut options = git2::RepositoryInitOptions::new();
        options
            .bare(bare)
            .initial_head("master")
            .external_template(false);
        Repository::init_opts(path, &options).unwrap();
        Self::at(path)
    }

    /// A repository that exists already.
    pub fn at(path: &Path) -> Self {
        Self {
            path: path.into(),
            parent: None,
            on_change: None,
            _dir: None,
        }
    }

    /// A clone with a work tree, whose `origin` is this repository.
    pub fn clone_out(&self) -> Self {
        let dir = Arc::new(TempDir::new().unwrap());
        let clone = Self {
            _dir: Some(dir.clone()),
            ..Self::at(dir.path())
        };
        clone.git(&["clone", "--quiet", "--template=", self.dir(), "."]);
        clone
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The path, as an argument for `-C`.
    pub fn dir(&self) -> &str {
        self.path.to_str().unwrap()
    }

    pub fn open(&self) -> Repository {
        ignore_outside_configuration();
        Repository::open(&self.path).unwrap()
    }

    /// Writes `files` on `branch`. A new branch starts from `master`.
    pub fn commit(&self, branch: &str, message: &str, files: &[(&str, &str)]) -> Oid {
        let write = |change: Change, (path, text): &(&str, &str)| change.write(path, text);
        files.iter().fold(self.on(branch), write).commit(message)
    }

    /// Starts a commit on `branch`. A new branch starts from `master`.
    pub fn on(&self, branch: &str) -> Change {
        let parent = self
            .find(format!("refs/heads/{branch}"))
            .or_else(|| self.find("master"));
        Change::new(self, branch, parent)
    }

    /// Starts a commit on top of `rev` that `branch` is then forced to.
    pub fn branch_off(&self, branch: &str, rev: impl Display) -> Change {
        Change::new(self, branch, Some(self.rev(rev)))
    }

    /// Starts a commit with no parent.
    pub fn orphan(&self, branch: &str) -> Change {
        Change::new(self, branch, None)
    }

    /// Merges `rev` into `branch`, which must be clean.
    pub fn merge(&self, branch: &str, rev: impl Display) -> Oid {
        self.on(branch).merge(&rev).commit(&format!("Merge {rev}"))
    }

    pub fn branch(&self, name: &str, rev: impl Display) -> Oid {
        self.set_ref(&format!("refs/heads/{name}"), rev)
    }

    pub fn tag(&self, name: &str, rev: impl Display) -> Oid {
        self.set_ref(&format!("refs/tags/{name}"), rev)
    }

    pub fn set_ref(&self, name: &str, rev: impl Display) -> Oid {
        let (git, commit) = (self.open(), self.rev(rev));
        let head = git.find_reference("HEAD").unwrap();
        if !git.is_bare() && head.symbolic_target_bytes() == Some(name.as_bytes()) {
            let target = git.find_object(commit, None).unwrap();
            git.checkout_tree(&target, Some(CheckoutBuilder::new().force()))
                .unwrap();
        }
        git.reference(name, commit, true, "test").unwrap();
        self.changed();
        commit
    }

    pub fn delete_ref(&self, name: &str) {
        self.open().find_reference(name).unwrap().delete().unwrap();
        self.changed();
    }

    #[track_caller]
    pub fn rev(&self, rev: impl Display) -> Oid {
        if let Some(found) = self.find(&rev) {
            return found;
        }
        let parent = self.parent.as_deref().map(Self::at);
        let Some(parent) = parent else {
            panic!("{rev} is not in {}", self.dir())
        };
        self.copy_objects_from(&parent);
        self.find(&rev).unwrap_or_else(|| parent.rev(rev))
    }

    pub fn find(&self, rev: impl Display) -> Option<Oid> {
        let git = self.open();
        let commit = git
            .revparse_single(&rev.to_string())
            .ok()?
            .peel_to_commit()
            .ok()?;
        Some(commit.id())
    }

    pub fn tree(&self, rev: impl Display) -> Oid {
        self.open().find_commit(self.rev(rev)).unwrap().tree_id()
    }

    pub fn read(&self, rev: impl Display, path: &str) -> Option<String> {
        let git = self.open();
        let blob = git
            .revparse_single(&format!("{}:{path}", self.rev(rev)))
            .ok()?;
        Some(String::from_utf8(blob.as_blob()?.content().into()).unwrap())
    }

    /// Whether `ancestor` is in the history of `rev`.
    pub fn contains(&self, rev: impl Display, ancestor: impl Display) -> bool {
        let (rev, ancestor) = (self.rev(rev), self.rev(ancestor));
        rev == ancestor || self.open().graph_descendant_of(rev, ancestor).unwrap()
    }

    /// Writes a file in the work tree, without committing it.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Reads a file in the work tree.
    pub fn file(&self, path: &str) -> String {
        fs::read_to_string(self.path.join(path)).unwrap()
    }

    /// Gives this repository every object of `other`, and none of its refs.
    pub fn copy_objects_from(&self, other: &Self) {
        fn link(from: &Path, to: &Path) {
            fs::create_dir_all(to).unwrap();
            for entry in fs::read_dir(from).into_iter().flatten().flatten() {
                let (from, to) = (entry.path(), to.join(entry.file_name()));
                if entry.file_name().to_string_lossy().starts_with("tmp") {
                    continue;
                } else if from.is_dir() {
                    link(&from, &to);
                } else if !to.exists() && fs::hard_link(&from, &to).is_err() {
                    fs::copy(&from, &to).unwrap();
                }
            }
        }
        link(
            &other.open().path().join("objects"),
            &self.open().path().join("objects"),
        );
    }

    /// Runs real git, which must succeed, and returns its trimmed output.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let output = self.git_command().args(args).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "git {args:?}: {stderr}");
        self.changed();
        String::from_utf8_lossy(&output.stdout).trim_end().into()
    }

    pub fn git_command(&self) -> Command {
        let mut git = Command::new("git");
        git.env_clear().current_dir(&self.path);
        git.env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), NAME)
                .env(format!("GIT_{role}_EMAIL"), EMAIL)
                .env(
                    format!("GIT_{role}_DATE"),
                    format!("{} +0000", FIRST_COMMIT_TIME + 86_400),
                );
        }
        git
    }

    fn changed(&self) {
        if let Some(notify) = &self.on_change {
            notify();
        }
    }
}

fn ignore_outside_configuration() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        for level in [ConfigLevel::System, ConfigLevel::Global, ConfigLevel::XDG] {
            // SAFETY: every use of libgit2 in this kit waits for this block.
            unsafe { git2::opts::set_search_path(level, "").unwrap() };
        }
    });
}
