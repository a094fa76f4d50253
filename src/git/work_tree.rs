//! A linked work tree of the user's clone, in which a merge is open.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{File, Mode, TreePath, UserClone, command};
use crate::error::{Error, IoContext, Result};
use crate::model::{CommitId, TreeId};

/// The files are a stranger's, and a relative `core.hooksPath` would run some of them.
const SETTINGS: [&str; 6] = [
    "-c",
    "submodule.recurse=false",
    "-c",
    "core.hooksPath=/dev/null",
    "-c",
    "core.sparseCheckout=false",
];

/// `git ls-files --unmerged` prints a mode, an object's id, the stage and the path.
const STAGE_COLUMN: usize = 48;

pub struct WorkTree {
    repo: UserClone,
    /// Its own git directory, with its index and `HEAD`.
    git_dir: PathBuf,
}

impl WorkTree {
    /// `None` unless `dir` is a linked work tree of `clone`.
    pub fn open(clone: &UserClone, dir: &Path) -> Option<Self> {
        let repo = UserClone::open(dir).ok()?;
        if !dir.join(".git").is_file() || repo.object_dir() != clone.object_dir() {
            return None;
        }
        let printed = repo.run(&["rev-parse", "--absolute-git-dir"], "").ok()?;
        let git_dir = OsStr::from_bytes(printed.strip_suffix(b"\n")?).into();
        Some(Self { repo, git_dir })
    }

    /// Makes one with no files yet. `dir` must be missing or empty.
    pub fn create(clone: &UserClone, dir: &Path, commit: CommitId) -> Result<Self> {
        let mut git = clone.git();
        // Forced twice, it replaces the record that a killed `git worktree add` leaves.
        git.args(SETTINGS).args(["worktree", "add", "-f", "-f"]);
        git.args(["--no-checkout", "--detach", "--"]);
        let action = format!("create a work tree in {}", dir.display());
        command::stdout(git.arg(dir).arg(commit.to_string()), b"", &action)?;
        Self::open(clone, dir).ok_or_else(|| Error::bug(format!("cannot {action}")))
    }

    /// Deletes the work tree in `dir` with all its files, or git's record of one that is gone.
    pub fn remove(clone: &UserClone, dir: &Path) -> Result<()> {
        let mut git = clone.git();
        git.args(["worktree", "remove", "-f", "-f", "--"]).arg(dir);
        let output = command::output(&mut git, b"")?;
        if output.status.success() || Self::open(clone, dir).is_none() {
            Ok(())
        } else {
            Err(command::failure("remove the work tree", &output))
        }
    }

    pub fn repo(&self) -> &UserClone {
        &self.repo
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut git = self.repo.git();
        git.args(SETTINGS).args(arguments);
        git
    }

    /// Replaces the files with those of `draft`, and leaves git's state as `git merge` would, so
    /// that editors and merge tools see the conflicts. Each of those has its base, our version and
    /// their version.
    pub fn open_merge(
        &self,
        [ours, theirs]: [CommitId; 2],
        draft: CommitId,
        conflicts: &[(TreePath, [Option<File>; 3])],
    ) -> Result<()> {
        for left_by_a_kill in ["index.lock", "HEAD.lock"] {
            let _ = fs::remove_file(self.git_dir.join(left_by_a_kill));
        }
        let mut stages = Vec::new();
        for (path, versions) in conflicts {
            let mut record = |fields: String| {
                stages.extend([fields.as_bytes(), b"\t", &path.0, b"\0"].concat());
            };
            record(format!("0 {:040}", 0));
            for (stage, file) in (1..).zip(versions) {
                if let Some(File { mode, blob }) = file {
                    record(format!("{} {blob} {stage}", octal(*mode)));
                }
            }
        }
        let (ours, draft) = (ours.to_string(), draft.to_string());
        for (arguments, input) in [
            (&["read-tree", "--reset", "-u", &draft][..], &[][..]),
            (&["update-ref", "--no-deref", "HEAD", &ours], &[]),
            (&["update-index", "-z", "--index-info"], &stages),
        ] {
            command::stdout(&mut self.git(arguments), input, "open the merge")?;
        }
        fs::write(self.git_dir.join("MERGE_HEAD"), format!("{theirs}\n")).doing("open the merge")
    }

    /// Whether the merge of these two is still open, or was committed by hand. Otherwise it was
    /// aborted or something else was checked out, and the files lack one side's work.
    pub fn is_merging(&self, [ours, theirs]: [CommitId; 2]) -> Result<bool> {
        let has = |commit: CommitId| {
            self.repo
                .run(
                    &["merge-base", "--is-ancestor", &commit.to_string(), "HEAD"],
                    "",
                )
                .is_ok()
        };
        Ok(has(ours) && (self.repo.resolve("MERGE_HEAD")? == Some(theirs) || has(theirs)))
    }

    /// Each commit that `HEAD` has been at, latest first.
    pub fn visited_commits(&self) -> Result<Vec<CommitId>> {
        // A clone may keep no reflogs.
        let log = self
            .repo
            .run(&["rev-list", "--walk-reflogs", "HEAD", "--"], "")
            .unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let earlier = log.lines().filter_map(|line| line.parse().ok());
        Ok(self
            .repo
            .resolve("HEAD")?
            .into_iter()
            .chain(earlier)
            .collect())
    }

    /// A submodule's commits, like those of any repository in the tree, go when it is removed.
    pub fn holds_a_repository(&self) -> bool {
        let files = self
            .repo
            .work_tree()
            .into_iter()
            .flat_map(|root| walkdir::WalkDir::new(root).min_depth(2));
        self.git_dir.join("modules").exists()
            || files.flatten().any(|file| file.file_name() == ".git")
    }

    /// The tracked files as they are on disk, staged or not. The index is left alone.
    pub fn tracked_files(&self) -> Result<TreeId> {
        self.write_files("--update")
    }

    /// The same, with the new files that git does not ignore.
    pub fn all_files(&self) -> Result<TreeId> {
        self.write_files("--all")
    }

    fn write_files(&self, which: &str) -> Result<TreeId> {
        let action = "read the work tree";
        let folder = tempfile::TempDir::with_prefix_in("pinset-", &self.git_dir).doing(action)?;
        let (index, copy) = (self.git_dir.join("index"), folder.path().join("index"));
        if let Ok(written) = fs::metadata(&index).and_then(|index| index.modified()) {
            // git reads again any file that is as new as the index, so the copy must keep its time.
            fs::copy(&index, &copy)
                .and_then(|_| fs::File::open(&copy)?.set_modified(written))
                .doing(action)?;
        }
        let run = |arguments: &[&str], input: &[u8]| {
            let mut git = self.git(arguments);
            command::stdout(git.env("GIT_INDEX_FILE", &copy), input, action)
        };
        // git cannot add a conflicted submodule that is not checked out. It counts as the last side's.
        let mut submodules = Vec::new();
        for stage in self.list(&["--unmerged"])? {
            if let Some((entry, path)) = stage.split_at_checked(STAGE_COLUMN)
                && entry.starts_with(octal(Mode::Submodule).as_bytes())
            {
                submodules.extend([entry, b"0", path.get(1..).unwrap_or_default(), b"\0"].concat());
            }
        }
        if !submodules.is_empty() {
            run(&["update-index", "-z", "--index-info"], &submodules)?;
        }
        // git was told to overlook these, but an edit of one is still a person's work.
        let listed = self.list(&["-v"])?;
        let marked = listed.iter().filter_map(|entry| {
            let [tag, b' ', path @ ..] = &entry[..] else {
                return None;
            };
            let is_marked = tag.is_ascii_lowercase() || *tag == b'S';
            let file = self.repo().work_tree().filter(|_| is_marked)?;
            let is_there = file.join(OsStr::from_bytes(path)).is_file();
            is_there.then(|| [path, b"\0"].concat())
        });
        let marked = marked.collect::<Vec<_>>().concat();
        for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
            if !marked.is_empty() {
                run(&["update-index", flag, "-z", "--stdin"], &marked)?;
            }
        }
        run(&["-c", "core.safecrlf=false", "add", which], b"")?;
        String::from_utf8_lossy(&run(&["write-tree"], b"")?)
            .trim()
            .parse()
    }

    pub fn unmerged(&self) -> Result<Vec<TreePath>> {
        let stages = self.list(&["--unmerged"])?.into_iter();
        let path = |line: Vec<u8>| Some(line.splitn(2, |&byte| byte == b'\t').nth(1)?.to_vec());
        Ok(stages.filter_map(path).map(TreePath).collect())
    }

    /// The new files that git neither tracks nor ignores, but for the backups of merge tools.
    pub fn untracked(&self) -> Result<Vec<String>> {
        let listed = self.list(&["--others", "--exclude-standard", "--exclude=*.orig"])?;
        Ok(listed
            .iter()
            .map(|path| String::from_utf8_lossy(path).into())
            .collect())
    }

    /// The ignored files outside folders that are ignored as a whole, where builds put theirs.
    pub fn loose_ignored_files(&self) -> Result<Vec<PathBuf>> {
        let listed = self.list(&["--others", "--ignored", "--exclude-standard", "--directory"])?;
        let files = listed.into_iter().filter(|name| !name.ends_with(b"/"));
        Ok(files.map(|name| OsString::from_vec(name).into()).collect())
    }

    fn list(&self, flags: &[&str]) -> Result<Vec<Vec<u8>>> {
        let mut git = self.git(&["ls-files", "-z"]);
        let listing = command::stdout(git.args(flags), b"", "list the work tree's files")?;
        let names = listing.split(|&byte| byte == 0);
        Ok(names
            .filter(|name| !name.is_empty())
            .map(Into::into)
            .collect())
    }

    /// Commits the files of `result` as a merge, unless a person has made that very merge.
    pub fn commit_merge(
        &self,
        result: CommitId,
        parents: [CommitId; 2],
        message: &str,
    ) -> Result<CommitId> {
        let shape = |commit: &str| {
            self.repo.run(
                &[
                    "rev-parse",
                    &format!("{commit}^{{tree}}"),
                    &format!("{commit}^@"),
                ],
                "read a commit",
            )
        };
        match self.repo.resolve("HEAD")? {
            Some(head) if shape("HEAD")? == shape(&result.to_string())? => Ok(head),
            _ => self.commit(&format!("{result}^{{tree}}"), &parents, message),
        }
    }

    /// Writes a commit of `tree`, a revision, in the user's name. No ref moves.
    pub fn commit(&self, tree: &str, parents: &[CommitId], message: &str) -> Result<CommitId> {
        let mut git = self.git(&[]);
        if self.repo.run(&["var", "GIT_COMMITTER_IDENT"], "").is_err() {
            git.args([
                "-c",
                "user.name=pinset",
                "-c",
                "user.email=pinset@localhost",
            ]);
        }
        git.args(["commit-tree", tree]);
        // Unlike `git commit`, `commit-tree` does not read this setting.
        let signs = self.repo.run(&["config", "--bool", "commit.gpgSign"], "");
        git.args(signs.is_ok_and(|value| value == b"true\n").then_some("-S"));
        for parent in parents {
            git.arg("-p").arg(parent.to_string());
        }
        let printed = command::stdout(&mut git, message.as_bytes(), "commit the merge")?;
        String::from_utf8_lossy(&printed).trim().parse()
    }
}

fn octal(mode: Mode) -> &'static str {
    match mode {
        Mode::Plain => "100644",
        Mode::Executable => "100755",
        Mode::Symlink => "120000",
        Mode::Submodule => "160000",
    }
}

impl UserClone {
    /// Points the ref with the full name `name` at `commit`, or deletes it.
    pub fn set_ref(&self, name: &str, commit: Option<CommitId>) -> Result<()> {
        let arguments = match commit {
            Some(commit) => ["update-ref", name, &commit.to_string()].map(String::from),
            None => ["update-ref", "-d", name].map(String::from),
        };
        self.run(&arguments, &format!("write {name}")).map(drop)
    }
}
