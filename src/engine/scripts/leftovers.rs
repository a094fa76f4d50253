//! Removes what scripts left in a checkout.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::WalkDir;

use crate::error::{IoContext, Result};
use crate::git::{Mode, Node, Objects, TreePath};
use crate::model::TreeId;

/// Leaves only the top `.git` and the paths that `tree` has. `git clean` would spare a `.git` in a
/// tracked folder, a named pipe, and all that is in a submodule's folder. A folder whose mode a
/// script changed goes too, and git makes it again.
pub fn remove_untracked(objects: &Objects, tree: TreeId, root: &Path) -> Result<()> {
    let mode = |folder: &Path| folder.metadata().ok().map(|about| about.mode() & 0o777);
    let usual_mode = mode(root);
    let mut walk = WalkDir::new(root).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry
            .map_err(std::io::Error::from)
            .doing("list the scripts' checkout")?;
        let name = entry.path().strip_prefix(root).unwrap_or(entry.path());
        let is_folder = entry.file_type().is_dir();
        let is_tracked = match objects.node(tree, &TreePath(name.as_os_str().as_bytes().into()))? {
            Some(Node::File(file)) => is_folder == (file.mode == Mode::Submodule),
            Some(_) => is_folder && mode(entry.path()) == usual_mode,
            None => false,
        };
        if is_tracked {
            continue;
        }
        if is_folder {
            walk.skip_current_dir();
        }
        if name != Path::new(".git") {
            remove(entry.path()).doing("clean the scripts' checkout")?;
        }
    }
    Ok(())
}

/// The sandbox's rules hold the folder itself, so it must stay.
pub fn empty(dir: &Path) -> std::io::Result<()> {
    std::fs::read_dir(dir)?.try_for_each(|entry| remove(&entry?.path()))
}

/// Follows no link.
pub fn remove(path: &Path) -> std::io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => std::fs::remove_dir_all(path),
        Ok(_) => std::fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
