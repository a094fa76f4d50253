//! Has git merge two commits, and takes each conflicted file through the rules.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use memchr::memmem;

use super::evidence::{Histories, MAX_FILE_BYTES};
use super::file::{Decision, decide, hunks, splice};
use super::hunk::{ChangedFile, Context, Replacement, Versions};
use super::language::Language;
use super::names::Names;
use super::text::{filled_lines, has_word, lines};
use super::write::write_file;
use super::{ProposedFile, ProposedMerge, Proposing, syntax_problems};
use crate::error::{Error, Result};
use crate::git::{File, Node, Objects, TreePath};
use crate::model::TreeId;

/// A longer limit could overflow the clock.
const LONGEST_LIMIT: Duration = Duration::from_secs(24 * 3600);

/// A file with the contents of its versions.
pub struct Loaded {
    pub described: ProposedFile,
    pub own: Rc<ChangedFile>,
    pub upstream: Vec<u8>,
    pub pin: Vec<u8>,
}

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

fn merged_file(objects: &Objects, tree: TreeId, path: &TreePath) -> Result<Option<File>> {
    // git leaves a null id where a folder became a file inside a folder that the other side moved.
    Ok(objects
        .file(tree, path)?
        .filter(|file| file.blob.0 != [0; 20]))
}

impl Loaded {
    fn read(
        objects: &Objects,
        tree: TreeId,
        path: &TreePath,
        stages: [Option<File>; 3],
    ) -> Result<Self> {
        let conflicted = merged_file(objects, tree, path)?;
        let read = |file: Option<File>| match file {
            Some(file) if file.is_regular() && file.blob.0 != [0; 20] => objects.blob(file.blob),
            _ => Ok(Vec::new()),
        };
        let [base, upstream, pin] = stages;
        let mut loaded = Self {
            described: ProposedFile {
                path: path.clone(),
                conflicted,
                proposed: conflicted,
                base,
                upstream,
                pin,
                hunks: Vec::new(),
                problem: None,
            },
            own: Rc::new(ChangedFile {
                path: path.0.clone(),
                base: read(base)?,
                merged: read(conflicted)?,
            }),
            upstream: read(upstream)?,
            pin: read(pin)?,
        };
        loaded.described.problem = loaded.problem().map(Into::into);
        Ok(loaded)
    }

    /// Why no rule can help with this file.
    fn problem(&self) -> Option<&'static str> {
        let is_marker =
            |line: &&[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
        let has_markers =
            |text| memmem::find(text, b"<<<<<<< ").is_some() && lines(text).iter().any(is_marker);
        let ProposedFile {
            base,
            upstream,
            pin,
            ..
        } = self.described;
        Some(match (base, upstream, pin) {
            (Some(_), None, Some(_)) => "upstream deleted it, and the pin changed or moved it",
            (Some(_), Some(_), None) => "the pin deleted it, and upstream changed or moved it",
            (_, None, _) | (_, _, None) => "the sides disagree on where it belongs",
            (_, Some(upstream), Some(pin)) if !upstream.is_regular() || !pin.is_regular() => {
                "it is a link or a submodule"
            }
            (None, Some(upstream), Some(pin)) if upstream.mode != pin.mode => {
                "both sides added it, and only one made it executable"
            }
            _ if has_markers(&self.upstream) || has_markers(&self.pin) => {
                "one side's own text has conflict markers"
            }
            _ if self.own.merged.len() > MAX_FILE_BYTES => "it is larger than 4 MiB",
            _ if hunks(&self.own.merged).is_empty() => {
                "it is binary, or git marked no hunks in it that can be read"
            }
            _ => return None,
        })
    }

    pub fn versions(&self) -> Versions<'_> {
        Versions {
            upstream: &self.upstream,
            base: &self.own.base,
            pin: &self.pin,
        }
    }

    /// Whether this is `other`, or its code may have moved there.
    fn may_change(&self, other: &Self) -> bool {
        let moved_there = |(_, text): &(_, Versions<'_>)| {
            let lines = filled_lines(text.base).map(<[u8]>::trim_ascii);
            let mut lines = lines.filter(|line| has_word(line));
            lines.any(|line| {
                let is_in = |text| memmem::find(text, line).is_some();
                !(is_in(text.upstream) && is_in(text.pin))
                    && super::rules::is_landmark(line)
                    && is_in(&other.own.merged)
            })
        };
        self.own.path == other.own.path || hunks(&self.own.merged).iter().any(moved_there)
    }

    fn decide(&self, histories: &Histories<'_>, request: &Proposing) -> Result<Vec<Decision<'_>>> {
        let ProposedFile {
            path,
            upstream: Some(upstream),
            pin: Some(pin),
            problem: None,
            ..
        } = &self.described
        else {
            return Ok(Vec::new());
        };
        let language = Language::of(&path.to_string());
        let evidence = histories.about(path, [*upstream, *pin]);
        let file = Context {
            language,
            versions: self.versions(),
            own: Rc::clone(&self.own),
            names: Names::new(language, self.versions()),
            evidence: &evidence,
            deadline: histories.deadline,
            keeps_old_names: request.keeps_old_names,
        };
        decide(&file, hunks(&self.own.merged), request.sure_only)
    }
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
