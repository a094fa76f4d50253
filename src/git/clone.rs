//! The user's own clone. Only `git` itself is sure to understand its refs and configuration.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::command;
use super::mirror::parse_refs;
use crate::error::{Error, Result};
use crate::model::{CommitId, RepoName};

#[derive(Debug, Clone)]
pub struct UserClone {
    /// The top of the work tree, or the git directory of a bare clone.
    root: PathBuf,
    bare: bool,
    shallow: bool,
    objects: PathBuf,
    common_dir: PathBuf,
}

impl UserClone {
    /// The clone that `dir` is in.
    pub fn open(dir: &Path) -> Result<Self> {
        let mut git = git_in(dir);
        git.args([
            "rev-parse",
            "--is-bare-repository",
            "--is-shallow-repository",
            "--show-object-format",
        ]);
        // The last of these fails in a bare clone, after the others have answered.
        git.args([
            "--path-format=absolute",
            "--git-path",
            "objects",
            "--git-common-dir",
            "--git-dir",
            "--show-toplevel",
        ]);
        let output = command::output(&mut git, b"")?;
        let lines: Vec<_> = output.stdout.split(|&byte| byte == b'\n').collect();
        let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
        match lines[..] {
            [_, shallow, b"sha1", objects, common_dir, git_dir, top, ..] => Ok(Self {
                root: path(if top.is_empty() { git_dir } else { top }),
                bare: top.is_empty(),
                shallow: shallow == b"true",
                objects: path(objects),
                common_dir: path(common_dir),
            }),
            [_, _, _, _, _, _, _, ..] => Err(Error::input(
                format!("{} does not use SHA-1 object ids", dir.display()),
                "use a clone of the repository on GitHub",
            )),
            _ => Err(Error::input(
                command::failure(&format!("open {} as a git clone", dir.display()), &output).cause,
                "run pinset in a clone, name one with -C, or use --repo OWNER/REPO",
            )),
        }
    }

    /// Makes a new, empty clone at `dir`.
    pub fn create(dir: &Path) -> Result<Self> {
        let mut git = git_in(".".as_ref());
        command::stdout(
            git.args(["init", "--quiet", "--object-format=sha1", "--"])
                .arg(dir),
            b"",
            "create a repository",
        )?;
        Self::open(dir)
    }

    /// `None` for a bare clone.
    pub fn work_tree(&self) -> Option<&Path> {
        (!self.bare).then_some(&self.root)
    }

    pub fn object_dir(&self) -> &Path {
        &self.objects
    }

    /// The git directory that all of its work trees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Whether every commit in it has all of its history and files.
    pub fn is_whole(&self) -> bool {
        let packs = std::fs::read_dir(self.objects.join("pack"))
            .into_iter()
            .flatten()
            .flatten();
        let partial = packs
            .into_iter()
            .any(|file| file.file_name().as_bytes().ends_with(b".promisor"));
        !self.shallow && !partial
    }

    /// git in this clone, with the user's own configuration.
    pub fn git(&self) -> Command {
        git_in(&self.root)
    }

    /// Runs git here and gives what it printed; `action` completes "cannot …".
    pub fn run(&self, arguments: &[impl AsRef<OsStr>], action: &str) -> Result<Vec<u8>> {
        command::stdout(self.git().args(arguments), b"", action)
    }

    /// Copies commits in from the repository at `source`.
    pub fn receive(&self, source: &Path, refspecs: &[String]) -> Result<()> {
        let mut git = self.git();
        // Only version 2 of the protocol serves a commit that no ref names.
        git.args([
            "-c",
            "protocol.version=2",
            "-c",
            "protocol.file.allow=always",
            "fetch",
            "--quiet",
        ]);
        git.args([
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "--",
        ]);
        command::stdout(
            git.arg(source).args(refspecs),
            b"",
            "write the merge into the clone",
        )
        .map(drop)
    }

    /// Merges `commit` as the nightly does, but commits nothing. Gives the conflicted paths.
    pub fn start_merge(&self, commit: CommitId) -> Result<Vec<String>> {
        let mut git = self.git();
        // git asks who the user is even though it will not commit.
        for setting in [
            "merge.conflictStyle=diff3",
            "rerere.enabled=false",
            "user.name=pinset",
            "user.email=pinset@localhost",
        ] {
            git.args(["-c", setting]);
        }
        let merge = command::output(
            git.args(["merge", "--no-ff", "--no-commit", &commit.to_string()]),
            b"",
        )?;
        if !merge.status.success() && self.resolve("MERGE_HEAD")?.is_none() {
            return Err(command::failure(
                &format!("merge {}", commit.short()),
                &merge,
            ));
        }
        let unmerged = self.run(
            &["diff", "--name-only", "--diff-filter=U", "-z"],
            "list the conflicts",
        )?;
        Ok(String::from_utf8_lossy(&unmerged)
            .split_terminator('\0')
            .map(str::to_owned)
            .collect())
    }

    /// The commit that a revision such as `origin/master` names.
    pub fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        let mut git = self.git();
        git.args([
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]);
        Ok(
            String::from_utf8_lossy(&command::output(&mut git, b"")?.stdout)
                .trim()
                .parse()
                .ok(),
        )
    }

    /// Each tag's commit, by the tag's name.
    pub fn tags(&self) -> Result<BTreeMap<String, CommitId>> {
        let output = command::output(
            self.git().args(["show-ref", "--tags", "--dereference"]),
            b"",
        )?;
        // It exits 1 when there are none.
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(command::failure("list the clone's tags", &output));
        }
        let tags = parse_refs(&output.stdout).into_iter();
        Ok(tags
            .filter_map(|(name, id)| Some((name.strip_prefix("refs/tags/")?.into(), id)))
            .collect())
    }

    /// The repository that each remote's URL ends in, by the remote's name.
    pub fn remotes(&self) -> Result<BTreeMap<String, RepoName>> {
        let output = command::output(
            self.git()
                .args(["config", "--get-regexp", r"^remote\..*\.url$"]),
            b"",
        )?;
        let listing = String::from_utf8_lossy(&output.stdout);
        let remotes = listing.lines().filter_map(|line| {
            let (key, url) = line.split_once(' ')?;
            // A clone of a folder is not a clone of the repository that its path resembles.
            if !url.contains(':') && !url.ends_with(".git") {
                return None;
            }
            let mut parts = url
                .trim_end_matches('/')
                .trim_end_matches(".git")
                .rsplit(['/', ':']);
            let (name, owner) = (parts.next()?, parts.next()?);
            let remote = key.strip_prefix("remote.")?.strip_suffix(".url")?;
            Some((remote.to_owned(), format!("{owner}/{name}").parse().ok()?))
        });
        Ok(remotes.collect())
    }

    /// The paths in the work tree, tracked or not yet, of the files called `name`.
    pub fn files_named(&self, name: &str) -> Result<Vec<String>> {
        let glob = format!(":(glob)**/{name}");
        let arguments = [
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
            "--deduplicate",
            "--",
            &glob,
        ];
        let listing = self.run(&arguments, "list the clone's files")?;
        let listing = String::from_utf8_lossy(&listing);
        let present = listing
            .split_terminator('\0')
            .filter(|path| self.root.join(path).exists());
        Ok(present.map(str::to_owned).collect())
    }
}

fn git_in(dir: &Path) -> Command {
    let mut git = Command::new("git");
    git.arg("-C").arg(dir).env("LC_ALL", "C");
    // Reading must neither refresh the index nor fill in a partial clone.
    git.env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_NO_LAZY_FETCH", "1");
    git
}
