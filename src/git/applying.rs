//! Applying patches to a tree, as `git am` and `git apply` would to its checkout.

use std::fs;
use std::path::Path;

use super::{Objects, command};
use crate::error::{IoContext, Result};
use crate::model::{CommitId, PatchOptions, TreeId};

/// The patched tree, or git's words for why there is none.
pub type Applied = std::result::Result<TreeId, String>;

impl Objects {
    /// The diff of each message in a mailbox. Empty if it is none.
    pub fn diffs_in_mail(&self, mail: &[u8], keeps_cr: bool) -> Result<Vec<Vec<u8>>> {
        let dir = self.unused_path();
        fs::create_dir(&dir).doing("split a mailbox")?;
        let mut split = self.git_unflushed();
        split
            .args(["mailsplit", "-b"])
            .args(keeps_cr.then_some("--keep-cr"));
        let output = command::output(split.arg(format!("-o{}", dir.display())), mail)?;
        let count = String::from_utf8_lossy(&output.stdout)
            .trim()
            .parse()
            .unwrap_or(0);
        let mut diffs = Vec::new();
        for number in 1..=count {
            let message = fs::read(dir.join(format!("{number:04}"))).doing("split a mailbox")?;
            let mut read = self.git_unflushed();
            read.arg("mailinfo")
                .args([dir.join("message"), dir.join("diff")]);
            // `git am` needs an author.
            if !command::output(&mut read, &message)?
                .stdout
                .starts_with(b"Author: ")
            {
                return Ok(Vec::new());
            }
            diffs.push(fs::read(dir.join("diff")).doing("split a mailbox")?);
        }
        Ok(diffs)
    }

    pub fn diff_of(&self, commit: CommitId) -> Result<Vec<u8>> {
        let mut git = self.git()?;
        git.args([
            "diff-tree",
            "--root",
            "--no-commit-id",
            "-p",
            "-M",
            "--binary",
            "--full-index",
        ]);
        command::local_stdout(git.arg(commit.to_string()), b"", "write a commit's patch")
    }

    /// Applies `diffs` in order or, `in_reverse`, takes them back.
    pub fn apply(
        &self,
        tree: TreeId,
        diffs: &[Vec<u8>],
        options: &PatchOptions,
        in_reverse: bool,
    ) -> Result<Applied> {
        let index = self.unused_path();
        let applied = self.apply_in(&index, tree, diffs, options, in_reverse);
        // It is in a scratch folder, which goes anyway.
        let _ = fs::remove_file(index);
        applied
    }

    fn apply_in(
        &self,
        index: &Path,
        tree: TreeId,
        diffs: &[Vec<u8>],
        options: &PatchOptions,
        in_reverse: bool,
    ) -> Result<Applied> {
        let git = |arguments: &[&str]| -> Result<_> {
            let mut git = self.git()?;
            git.env("GIT_INDEX_FILE", index).args(arguments);
            Ok(git)
        };
        command::local_stdout(
            &mut git(&["read-tree", &tree.to_string()])?,
            b"",
            "read a tree to patch",
        )?;
        let mut diffs: Vec<_> = diffs.iter().collect();
        if in_reverse {
            diffs.reverse();
        }
        for diff in diffs {
            let apply = |flag: Option<&str>| {
                command::output(
                    git(&["apply", "--cached"])?.args(flag).args(&options.flags),
                    diff,
                )
            };
            let plain = apply(in_reverse.then_some("--reverse"))?;
            let is_applied = plain.status.success()
                || options.three_way && !in_reverse && apply(Some("--3way"))?.status.success();
            if !is_applied {
                let said = String::from_utf8_lossy(&plain.stderr);
                let error = said.lines().find_map(|line| line.strip_prefix("error: "));
                return Ok(Err(format!("{:.200}", error.unwrap_or(said.trim()))));
            }
        }
        let written =
            command::local_stdout(&mut git(&["write-tree"])?, b"", "write the patched tree")?;
        String::from_utf8_lossy(&written).trim().parse().map(Ok)
    }

    /// The paths that `diffs` change.
    pub fn paths_in(&self, diffs: &[Vec<u8>], options: &PatchOptions) -> Result<Vec<String>> {
        let mut git = self.git_unflushed();
        git.args(["apply", "--numstat", "-z"]).args(&options.flags);
        let listing = command::output(&mut git, &diffs.concat())?.stdout;
        let listing = String::from_utf8_lossy(&listing);
        let paths = listing
            .split('\0')
            .filter_map(|line| line.rsplit('\t').next());
        Ok(paths
            .filter(|path| !path.is_empty())
            .map(Into::into)
            .collect())
    }
}
