//! A conflicted file with its versions, and what the rules make of it.

use std::rc::Rc;

use memchr::memmem;

use super::evidence::{Histories, MAX_FILE_BYTES};
use super::file::decide;
use super::hunk::{ChangedFile, Context, Decision, hunks};
use super::language::Language;
use super::names::Names;
use super::text::{filled_lines, has_word, lines};
use super::versions::Versions;
use super::{ProposedFile, Proposing};
use crate::error::Result;
use crate::git::{File, Objects, TreePath};
use crate::model::TreeId;

/// A file with the contents of its versions.
pub struct Loaded {
    pub described: ProposedFile,
    pub own: Rc<ChangedFile>,
    pub upstream: Vec<u8>,
    pub pin: Vec<u8>,
}

impl Loaded {
    pub(super) fn read(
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
    pub(super) fn may_change(&self, other: &Self) -> bool {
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

    pub(super) fn decide(
        &self,
        histories: &Histories<'_>,
        request: &Proposing,
    ) -> Result<Vec<Decision<'_>>> {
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

pub(super) fn merged_file(
    objects: &Objects,
    tree: TreeId,
    path: &TreePath,
) -> Result<Option<File>> {
    // git leaves a null id where a folder became a file inside a folder that the other side moved.
    Ok(objects
        .file(tree, path)?
        .filter(|file| file.blob.0 != [0; 20]))
}
