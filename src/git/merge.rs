//! Asking git for a merge.

use std::collections::BTreeMap;

use super::{Attributes, File, Mode, Node, Objects, Tree, TreePath, command};
use crate::error::{Error, Result};
use crate::model::{BlobId, CommitId, TreeId};

/// What `git merge` would leave behind.
#[derive(Debug, Clone)]
pub struct TreeMerge {
    /// Conflicted files hold their markers.
    pub tree: TreeId,
    /// It can be false with no unmerged path, as when a directory was split.
    pub clean: bool,
    pub unmerged: Vec<TreePath>,
    /// What the base, ours and theirs brought to each unmerged path.
    pub stages: BTreeMap<TreePath, [Option<File>; 3]>,
}

/// The three sides of one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct FileVersions {
    pub base: BlobId,
    pub ours: BlobId,
    pub theirs: BlobId,
}

impl Objects {
    /// Merges `theirs` into `ours`, under the attributes of `ours`. They must share history.
    pub fn merge(&self, ours: CommitId, theirs: CommitId) -> Result<TreeMerge> {
        self.merge_under(&self.attributes(self.tree_of(ours)?)?, ours, theirs)
    }

    /// The tree, if the merge is clean with git's default conflict style. Unlike diff3, that one
    /// dissolves a conflict whose two sides turn out to be the same.
    pub fn merge_in_default_style(
        &self,
        ours: CommitId,
        theirs: CommitId,
    ) -> Result<Option<TreeId>> {
        let mut git = self.git_with(&self.attributes(self.tree_of(ours)?)?)?;
        git.args(["-c", "merge.conflictStyle=merge"]);
        let merge = self.merge_with(git, ours, theirs)?;
        Ok(merge.clean.then_some(merge.tree))
    }

    fn merge_under(
        &self,
        attributes: &Attributes,
        ours: CommitId,
        theirs: CommitId,
    ) -> Result<TreeMerge> {
        self.merge_with(self.git_with(attributes)?, ours, theirs)
    }

    fn merge_with(
        &self,
        mut git: std::process::Command,
        ours: CommitId,
        theirs: CommitId,
    ) -> Result<TreeMerge> {
        self.flush_for_merge(ours, theirs)?;
        git.args(["merge-tree", "--write-tree", "-z", "--no-messages"]);
        let output = command::output(git.args([ours.to_string(), theirs.to_string()]), b"")?;
        let mut fields = output.stdout.split(|&byte| byte == 0);
        // git exits 1 for a missing commit too, so a conflict is one only with a tree.
        let tree = fields
            .next()
            .and_then(|id| str::from_utf8(id).ok()?.parse().ok());
        let stages = read_stages(fields.take_while(|entry| !entry.is_empty()));
        match (output.status.code(), tree.zip(stages)) {
            (Some(code @ (0 | 1)), Some((tree, stages))) if !reports_error(&output.stderr) => {
                Ok(TreeMerge {
                    tree,
                    clean: code == 0,
                    unmerged: stages.keys().cloned().collect(),
                    stages,
                })
            }
            _ => Err(command::local_failure(
                &format!("merge {}", theirs.short()),
                &output,
            )),
        }
    }

    /// Merges the contents of unrelated files in one process, by merging three made-up commits.
    /// Gives each result and whether it is clean.
    ///
    /// `git merge-file` would be plainer, but before 2.44 it cannot use the histogram diff.
    pub fn merge_files(&self, files: &[FileVersions]) -> Result<Vec<(BlobId, bool)>> {
        let names: Vec<_> = (0..files.len())
            .map(|index| TreePath(index.to_string().into()))
            .collect();
        let commit = |side: fn(&FileVersions) -> BlobId, parents: &[CommitId]| {
            let mut tree = Tree::default();
            for (name, versions) in names.iter().zip(files) {
                tree.put(
                    &name.0,
                    Some(Node::File(File {
                        mode: Mode::Plain,
                        blob: side(versions),
                    })),
                );
            }
            self.write_commit(self.write_tree(tree)?, parents, "")
        };
        let base = commit(|file| file.base, &[])?;
        let (ours, theirs) = (
            commit(|file| file.ours, &[base])?,
            commit(|file| file.theirs, &[base])?,
        );
        let merged = self.merge_under(&Attributes::default(), ours, theirs)?;
        names
            .iter()
            .map(|name| match self.file(merged.tree, name)? {
                Some(file) => Ok((file.blob, !merged.unmerged.contains(name))),
                None => Err(Error::bug("git lost a file that all three sides had")),
            })
            .collect()
    }
}

/// Each entry is `MODE ID STAGE`, a tab, and the path.
fn read_stages<'a>(
    entries: impl Iterator<Item = &'a [u8]>,
) -> Option<BTreeMap<TreePath, [Option<File>; 3]>> {
    let mut stages = BTreeMap::<_, [_; 3]>::new();
    for entry in entries {
        let (about, path) = entry.split_at(memchr::memchr(b'\t', entry)?);
        let mut about = str::from_utf8(about).ok()?.split(' ');
        let mode = match about.next()? {
            "100755" => Mode::Executable,
            "120000" => Mode::Symlink,
            "160000" => Mode::Submodule,
            _ => Mode::Plain,
        };
        let blob = about.next()?.parse().ok()?;
        let stage = about.next()?.parse::<usize>().ok()?.checked_sub(1)?;
        let of_path = stages.entry(TreePath(path[1..].into())).or_default();
        *of_path.get_mut(stage)? = Some(File { mode, blob });
    }
    Some(stages)
}

/// Some versions of git carry on past an object that they could not read or write.
fn reports_error(stderr: &[u8]) -> bool {
    let stderr = String::from_utf8_lossy(stderr).to_lowercase();
    ["could not read", "unable to", "corrupt"]
        .iter()
        .any(|sign| {
            stderr
                .lines()
                .any(|line| line.starts_with("error:") && line.contains(sign))
        })
}
