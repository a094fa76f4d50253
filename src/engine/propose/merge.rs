//! Has git merge two commits, and takes each conflicted file through the rules.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::evidence::Histories;
use super::file::splice;
use super::hunk::{Decision, Replacement};
use super::loaded::{Loaded, merged_file};
use super::write::write_file;
use super::{ProposedMerge, Proposing, syntax_problems};
use crate::error::{Error, Result};
use crate::git::{Node, Objects, TreePath};
use crate::model::TreeId;

/// A longer limit could overflow the clock.
const LONGEST_LIMIT: Duration = Duration::from_secs(24 * 3600);

pub fn propose(objects: &Objects, request: &Proposing) -> Result<ProposedMerge> {
    let heads = [request.upstream, request.pin];
    let Some(&base) = objects.merge_bases(request.upstream, request.pin)?.first() else {
        return Err(Error::input(
            format!(
                "{} and {} share no history",
                heads[0].short(),
                heads[1].short()
            ),
            "name two commits of one project; in a shallow clone, run `git fetch --unshallow`",
        ));
    };
    let merge = objects.merge(request.upstream, request.pin)?;
    let deadline = Instant::now() + request.time_limit.min(LONGEST_LIMIT);
    let histories = Histories::new(objects, heads, base, merge.tree, deadline);
    let only = request
        .only
        .as_ref()
        .map(|path| load_clean(objects, merge.tree, path))
        .transpose()?;

    let stages = merge.stages.iter();
    let conflicted = stages.map(|(path, stages)| Loaded::read(objects, merge.tree, path, *stages));
    let conflicted = conflicted.collect::<Result<Vec<_>>>()?;
    let mut moved = MovedEdits::default();
    let mut decided = Vec::new();
    for file in &conflicted {
        if only.as_ref().is_none_or(|only| file.may_change(only)) {
            let mut decisions = file.decide(&histories, request)?;
            moved.admit(objects, merge.tree, &mut decisions)?;
            decided.push((file, decisions));
        }
    }

    let mut files = Vec::new();
    for (file, decisions) in &decided {
        let edits = moved.0.remove(&file.described.path).unwrap_or_default();
        files.push(write_file(objects, file, decisions, &edits)?);
    }
    for (path, edits) in &moved.0 {
        files.push(write_file(
            objects,
            &load_clean(objects, merge.tree, path)?,
            &[],
            edits,
        )?);
    }
    files.retain(|file| request.only.as_ref().is_none_or(|only| *only == file.path));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    let changed = files.iter().filter(|file| file.proposed != file.conflicted);
    let edits: Vec<_> = changed
        .map(|file| (file.path.clone(), file.proposed.map(Node::File)))
        .collect();
    let in_no_file = !merge.clean && merge.stages.is_empty();
    Ok(ProposedMerge {
        tree: objects.edit_tree(merge.tree, &edits)?,
        files,
        problem: in_no_file.then(|| {
            "git reports a conflict that is in no one file, such as a split directory".into()
        }),
    })
}

fn load_clean(objects: &Objects, tree: TreeId, path: &TreePath) -> Result<Loaded> {
    let mut loaded = Loaded::read(objects, tree, path, [merged_file(objects, tree, path)?; 3])?;
    loaded.described.problem = None;
    Ok(loaded)
}

/// The edits that follow moved code, by the file that they go into.
#[derive(Default)]
struct MovedEdits(BTreeMap<TreePath, Vec<Replacement>>);

impl MovedEdits {
    /// Takes in the edits of each decision, or refuses it if they don't fit at the destination.
    fn admit(
        &mut self,
        objects: &Objects,
        tree: TreeId,
        decisions: &mut [Decision<'_>],
    ) -> Result<()> {
        for decision in decisions {
            let Ok(candidate) = &decision.outcome else {
                continue;
            };
            let mut touched = BTreeMap::new();
            for edit in &candidate.elsewhere {
                let path = TreePath(edit.path.clone());
                let known = self.0.get(&path).cloned().unwrap_or_default();
                touched.entry(path).or_insert(known).push(edit.clone());
            }
            let mut objection = None;
            for (path, edits) in &mut touched {
                objection = objection.or(misfit(objects, tree, path, edits)?);
            }
            match objection {
                Some(objection) => decision.outcome = Err(objection),
                None => self.0.extend(touched),
            }
        }
        Ok(())
    }
}

fn misfit(
    objects: &Objects,
    tree: TreeId,
    path: &TreePath,
    edits: &mut [Replacement],
) -> Result<Option<String>> {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    if edits
        .windows(2)
        .any(|pair| pair[1].range.start < pair[0].range.end)
    {
        return Ok(Some(format!(
            "the code moved to {path}, where two edits would overlap"
        )));
    }
    let file = merged_file(objects, tree, path)?;
    let before = file.map_or(Ok(Vec::new()), |file| objects.content(file))?;
    let after = splice(
        &before,
        edits
            .iter()
            .map(|edit| (edit.range.clone(), &edit.text[..]))
            .collect(),
    );
    let problems = syntax_problems(&path.to_string(), &after, &before, &before)?;
    Ok(problems
        .first()
        .map(|problem| format!("the code moved to {path}, and with the edit there {problem}")))
}
