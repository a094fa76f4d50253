//! A merge taken apart into single files, so that git's answer for each can be used again.
//!
//! That is sound only where git itself would do no more than take what one side changed and merge
//! the contents of files that both changed. A rename or a moved directory matters to a merge only
//! if one side removed a path that the other touched, or both added one. Those, and any clash of
//! modes or any attribute, leave the step to git whole.

use super::Merged;
use super::open::{ByFile, Contested};
use crate::engine::{Conflict, Engine};
use crate::error::Result;
use crate::git::{Conversion, File, FileVersions, Node, Objects, TreePath};
use crate::model::{CommitId, TreeId};

/// How to get from our tree to the merged one.
#[derive(Default)]
struct TreeEdits {
    /// What only they changed.
    taken: Vec<(TreePath, Option<Node>)>,
    contested: Vec<Contested>,
}

impl TreeEdits {
    /// Adds one folder. False if git must decide.
    fn extend(
        &mut self,
        objects: &Objects,
        folder: &TreePath,
        [base, ours, theirs]: [TreeId; 3],
    ) -> Result<bool> {
        let (base, ours, theirs) = (
            objects.tree(base)?,
            objects.tree(ours)?,
            objects.tree(theirs)?,
        );
        for (name, base, theirs) in base.differences(&theirs) {
            match (base, ours.get(name), theirs) {
                (base, ours, theirs) if base == ours => {
                    self.taken.push((folder.join(name), theirs))
                }
                (
                    Some(Node::Folder(base)),
                    Some(Node::Folder(ours)),
                    Some(Node::Folder(theirs)),
                ) => {
                    if !self.extend(objects, &folder.descend(name)?, [base, ours, theirs])? {
                        return Ok(false);
                    }
                }
                (Some(Node::File(base)), Some(Node::File(ours)), Some(Node::File(theirs)))
                    if base.is_regular() && base.mode == ours.mode && base.mode == theirs.mode =>
                {
                    if ours != theirs {
                        let versions = FileVersions {
                            base: base.blob,
                            ours: ours.blob,
                            theirs: theirs.blob,
                        };
                        self.contested.push(Contested {
                            path: folder.join(name),
                            mode: base.mode,
                            versions,
                        });
                    }
                }
                _ => return Ok(false),
            }
        }
        Ok(true)
    }
}

impl Engine {
    /// `None` if git must do the whole step.
    pub(super) fn merge_by_file(
        &self,
        base: CommitId,
        ours: CommitId,
        theirs: CommitId,
    ) -> Result<Option<Merged>> {
        let objects = &self.objects;
        let trees @ [_, our_tree, _] = [
            objects.tree_of(base)?,
            objects.tree_of(ours)?,
            objects.tree_of(theirs)?,
        ];
        let mut plan = TreeEdits::default();
        if !plan.extend(objects, &TreePath::default(), trees)? {
            return Ok(None);
        }
        let TreeEdits {
            taken: mut edits,
            contested,
        } = plan;
        if !self.free_of_attributes(
            our_tree,
            &contested.iter().map(|file| &file.path).collect::<Vec<_>>(),
        )? {
            return Ok(None);
        }
        let merges = self.merge_files(
            &contested
                .iter()
                .map(|file| file.versions)
                .collect::<Vec<_>>(),
        )?;
        let (mut conflicts, mut unmerged) = (Vec::new(), Vec::new());
        for (file, merge) in contested.into_iter().zip(merges) {
            unmerged.extend(merge.conflict.is_some().then(|| file.clone()));
            let Contested { path, mode, .. } = file;
            conflicts.extend(merge.conflict.clone().map(|conflict| Conflict {
                path: path.to_string(),
                ..conflict
            }));
            edits.extend(
                merge
                    .blob
                    .map(|blob| (path, Some(Node::File(File { mode, blob })))),
            );
        }
        let settled = conflicts.iter().all(|conflict| conflict.resolved);
        let for_script = !unmerged.is_empty() && self.scripts.rules().resolver.command().is_some();
        let tree = (settled || for_script)
            .then(|| objects.edit_tree(our_tree, &edits))
            .transpose()?;
        if let Some(tree) = tree {
            // A resolved file is stored under the merged attributes, not ours.
            if !conflicts.is_empty() && objects.attributes(tree)? != objects.attributes(our_tree)? {
                return Ok(None);
            }
        }
        Ok(Some(Merged {
            by_file: tree.filter(|_| for_script).map(|tree| ByFile {
                base,
                tree,
                unmerged,
            }),
            tree: tree.filter(|_| settled),
            conflicts,
            ..Merged::default()
        }))
    }

    /// Whether `paths` merge in `tree` as they would with no attributes at all.
    pub(in crate::engine) fn free_of_attributes(
        &self,
        tree: TreeId,
        paths: &[&TreePath],
    ) -> Result<bool> {
        if paths.is_empty() {
            return Ok(true);
        }
        let answers = self.attributes_of(tree, paths)?;
        Ok(answers
            .iter()
            .all(|answer| !answer.affect_merge && answer.conversion == Conversion::None))
    }

    pub(in crate::engine) fn attributes_of(
        &self,
        tree: TreeId,
        paths: &[&TreePath],
    ) -> Result<Vec<crate::git::PathAttributes>> {
        let attributes = self.objects.attributes(tree)?;
        let ask = || self.objects.path_attributes(&attributes, paths);
        if attributes.is_empty() {
            return ask();
        }
        Ok(self
            .memo
            .get_or("attributes", &(&attributes, paths), ask)?
            .to_vec())
    }
}
