//! A merge that was taken apart into files, put back into the state in which `git merge` stops.

use crate::engine::Engine;
use crate::error::Result;
use crate::git::{File, FileVersions, Mode, Node, TreePath};
use crate::model::{CommitId, TreeId};

pub struct ByFile {
    pub base: CommitId,
    /// With what the built-in resolver settles, and our version of what it refuses.
    pub tree: TreeId,
    pub unmerged: Vec<Contested>,
}

pub struct OpenMerge {
    /// The conflicted files hold their markers.
    pub tree: TreeId,
    pub unmerged: Vec<Contested>,
    /// git would shorten the id in this marker to a length that depends on the repository.
    pub base_marker: String,
}

impl Engine {
    /// `None` if only `git merge` can tell.
    pub(in crate::engine) fn open_by_file(
        &self,
        merge: &ByFile,
        theirs: CommitId,
    ) -> Result<Option<OpenMerge>> {
        let objects = &self.objects;
        let versions: Vec<_> = merge.unmerged.iter().map(|file| file.versions).collect();
        let marked = self
            .memo
            .for_this_run("marked", &versions, || objects.merge_files(&versions))?;
        let base_marker = format!("||||||| {:.9}", merge.base);
        let markers = ["<<<<<<< HEAD", &base_marker, &format!(">>>>>>> {theirs}")];
        let mut edits = Vec::new();
        for (Contested { path, mode, .. }, &(blob, _)) in merge.unmerged.iter().zip(marked.iter()) {
            let Some(content) = relabel(&objects.blob(blob)?, markers) else {
                return Ok(None);
            };
            let (mode, blob) = (*mode, objects.write_blob(&content)?);
            edits.push((path.clone(), Some(Node::File(File { mode, blob }))));
        }
        Ok(Some(OpenMerge {
            tree: objects.edit_tree(merge.tree, &edits)?,
            unmerged: merge.unmerged.clone(),
            base_marker,
        }))
    }
}

/// Replaces the markers that name `merge_files`' made-up commits. `None` if the file has lines of
/// its own that look like markers.
fn relabel(file: &[u8], markers: [&str; 3]) -> Option<Vec<u8>> {
    let (mut relabelled, mut next) = (Vec::with_capacity(file.len()), 0);
    for line in file.split_inclusive(|&byte| byte == b'\n') {
        let starts_like = |marker: &&str| line.get(..8) == marker.as_bytes().get(..8);
        let Some(found) = markers.iter().position(starts_like) else {
            relabelled.extend(line);
            continue;
        };
        let (text, line_end) = line.split_at(line.trim_ascii_end().len());
        let label = text.get(8..)?;
        let is_id = label.iter().all(u8::is_ascii_hexdigit) && (found == 1 || label.len() == 40);
        if found != next || !is_id {
            return None;
        }
        relabelled.extend([markers[found].as_bytes(), line_end].concat());
        next = (next + 1) % markers.len();
    }
    Some(relabelled)
}

/// A file that both sides changed.
#[derive(Clone)]
pub struct Contested {
    pub path: TreePath,
    pub mode: Mode,
    pub versions: FileVersions,
}
