//! A merge that git does from end to end.

use super::{Doubt, Merged, resolve};
use crate::engine::Engine;
use crate::error::Result;
use crate::git::{Conversion, File, Node, TreePath};
use crate::model::{CommitId, TreeId};

struct Resolved<'a> {
    path: &'a TreePath,
    file: File,
    content: Vec<u8>,
}

impl Engine {
    pub(super) fn merge_whole(&self, ours: CommitId, theirs: CommitId) -> Result<Merged> {
        let merge = self.objects.merge(ours, theirs)?;
        let mut merged = Merged {
            tree: merge.clean.then_some(merge.tree),
            ..Merged::default()
        };
        let mut resolved = Vec::new();
        for path in &merge.unmerged {
            let file = self
                .objects
                .file(merge.tree, path)?
                // git leaves a null id where a folder became a file inside a folder that the other side moved.
                .filter(|file| file.is_regular() && file.blob.0 != [0; 20]);
            let written = file.map_or(Ok(Vec::new()), |file| self.objects.blob(file.blob))?;
            // A file in a folder's way is set aside under the name of its side.
            let shown = path.to_string().replace(&format!("~{ours}"), "~HEAD");
            let resolution = resolve(&shown, &written);
            merged.conflicts.push(resolution.conflict);
            resolved.extend(
                file.zip(resolution.content)
                    .map(|(file, content)| Resolved {
                        path,
                        file,
                        content,
                    }),
            );
        }
        if !resolved.is_empty() && resolved.len() == merge.unmerged.len() {
            merged.tree = Some(self.stage(ours, merge.tree, &resolved, &mut merged.doubts)?);
        }
        Ok(merged)
    }

    /// Puts resolved files into `tree` as `git add` would.
    fn stage(
        &self,
        ours: CommitId,
        tree: TreeId,
        resolved: &[Resolved<'_>],
        doubts: &mut Vec<Doubt>,
    ) -> Result<TreeId> {
        let objects = &self.objects;
        let edit = |one: &Resolved<'_>, blob| {
            (
                one.path.clone(),
                Some(Node::File(File { blob, ..one.file })),
            )
        };
        let as_written = resolved
            .iter()
            .map(|one| Ok(edit(one, objects.write_blob(&one.content)?)));
        let tree = objects.edit_tree(tree, &as_written.collect::<Result<Vec<_>>>()?)?;

        let attributes = objects.attributes(tree)?;
        let paths: Vec<_> = resolved.iter().map(|one| one.path).collect();
        let mut converted = Vec::new();
        for (one, answer) in resolved
            .iter()
            .zip(objects.path_attributes(&attributes, &paths)?)
        {
            match answer.conversion {
                Conversion::None => {}
                Conversion::Encoding => doubts.push(Doubt {
                    path: one.path.to_string(),
                    why: "the conflict was settled as the file is stored, but the nightly's resolver \
                          sees it in its working-tree-encoding",
                }),
                Conversion::AutoText if self.has_crlf(ours, one.path)? => {}
                Conversion::Text | Conversion::AutoText => {
                    converted.push(edit(one, objects.add(&attributes, one.path, &one.content)?));
                }
            }
        }
        objects.edit_tree(tree, &converted)
    }

    fn has_crlf(&self, commit: CommitId, path: &TreePath) -> Result<bool> {
        let Some(file) = self.objects.file(self.objects.tree_of(commit)?, path)? else {
            return Ok(false);
        };
        Ok(memchr::memmem::find(&self.objects.content(file)?, b"\r\n").is_some())
    }
}
