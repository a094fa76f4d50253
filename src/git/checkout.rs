//! Writing a tree out as files.

use std::path::Path;

use super::{Objects, command};
use crate::error::{IoContext, Result};
use crate::model::TreeId;

impl Objects {
    /// Fills `dir` as a checkout would, with no `.git` in it. git refuses paths that leave it.
    pub fn checkout(&self, tree: TreeId, dir: &Path) -> Result<()> {
        let dir = std::fs::create_dir_all(dir)
            .and_then(|()| dir.canonicalize())
            .doing(format_args!("create {}", dir.display()))?;
        let mut git = self.git()?;
        git.arg("-C")
            .arg(&dir)
            .env("GIT_WORK_TREE", &dir)
            .env("GIT_INDEX_FILE", self.unused_path())
            .args([
                "-c",
                "core.bare=false",
                "read-tree",
                "--reset",
                "-u",
                &tree.to_string(),
            ]);
        command::local_stdout(&mut git, b"", "check out the merged tree").map(drop)
    }
}
