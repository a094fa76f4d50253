//! Which of the scripts the nightly's workflow calls, as far as its text can tell.

mod passage;

use std::collections::BTreeSet;

use crate::config::Config;
use crate::engine::calls::{FindWorkflow, WORKFLOWS};
use crate::error::Result;
use crate::model::CommitId;
use crate::pinfile::beside;
use passage::{Passage, file_name, words};

/// Beyond this many passages, what else the workflow reaches is not known.
const MAX_PASSAGES: usize = 600;
/// These programs run what a file that they never name tells them to.
const RUNNERS: [(&str, &str); 3] = [
    ("make", "Makefile"),
    ("just", "justfile"),
    ("npm", "package.json"),
];

/// From the least that a workflow can do with a script to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    Never,
    /// It may be run, but the workflow goes on whatever comes of that.
    Tolerated,
    Perhaps,
    Surely,
}

/// The fork's files, in a commit or on disk.
pub trait ForkFiles {
    /// `None` unless there is a file of a usual size at `path`. For a link, it may be the target's path.
    fn text(&self, path: &str) -> Result<Option<String>>;
    /// The names in the folder of workflows.
    fn workflows(&self) -> Result<Vec<String>>;
}

/// The default knows no workflow, so any script may be called.
#[derive(Default)]
pub struct Callers {
    /// The workflow's steps, and every file that they lead to.
    passages: Vec<Passage>,
    /// Whether that is all that the workflow runs.
    is_whole: bool,
}

impl Callers {
    pub fn read(files: &impl ForkFiles, config: &Config, set_path: &str) -> Result<Self> {
        let (folder, pin_file) = set_path.rsplit_once('/').unwrap_or(("", set_path));
        let mut texts = Vec::new();
        for name in files.workflows()? {
            let text = files.text(&format!("{WORKFLOWS}/{name}"))?;
            texts.extend(text.map(|text| (name, text)));
        }
        let find = FindWorkflow {
            commit: CommitId([0; 20]),
            pin_file: pin_file.into(),
            scripts: Vec::new(),
            configured: config.nightly.workflow.clone(),
        };
        // A fork also lints its pin file in other workflows, which cannot stop the nightly.
        let nightly = find.choose(&texts).ok().map(|workflow| workflow.file);
        texts.retain(|(name, text)| {
            nightly.as_ref().is_none_or(|nightly| nightly == name)
                && text.contains(pin_file)
                && text.contains(folder)
        });
        let steps = texts.iter().map(|(_, text)| Passage::of_workflow("", text));
        let steps: Option<Vec<_>> = steps.collect();
        let Some(steps) = steps.filter(|all| !all.is_empty()) else {
            return Ok(Self::default());
        };
        let passages = follow(files, set_path, steps.concat())?;
        let hides_calls =
            |passage: &Passage| passage.is_elsewhere || passage.computes_names(folder);
        Ok(Self {
            is_whole: passages.len() <= MAX_PASSAGES && !passages.iter().any(hides_calls),
            passages,
        })
    }

    pub fn of(&self, script: &str) -> Call {
        let is_itself = |passage: &&Passage| file_name(&passage.path) == script;
        let others = self.passages.iter().filter(|passage| !is_itself(passage));
        let call = others.map(|passage| passage.call_of(script)).max();
        let least = if self.is_whole {
            Call::Never
        } else {
            Call::Perhaps
        };
        let call = call.unwrap_or(least).max(least);
        // A file of that name that was found is not missing, wherever it lies.
        if self.passages.iter().any(|passage| is_itself(&passage)) {
            return call.min(Call::Perhaps);
        }
        call
    }

    /// Whether the merge loop is among what was read, so that nothing unseen can call a resolver.
    pub fn show_the_merge(&self) -> bool {
        self.passages.iter().any(Passage::runs_git_merge)
    }
}

/// `passages`, with every file of the fork that they name, and those that these name.
fn follow(
    files: &impl ForkFiles,
    set_path: &str,
    mut passages: Vec<Passage>,
) -> Result<Vec<Passage>> {
    let (mut tried, mut next) = (BTreeSet::from([set_path.to_owned()]), 0);
    // A job's `working-directory` holds for its steps, and a step's for the files that it runs.
    let mut folders = BTreeSet::from([String::new(), beside(set_path, "")]);
    while let Some(passage) = passages
        .get(next)
        .cloned()
        .filter(|_| passages.len() <= MAX_PASSAGES)
    {
        folders.extend(passage.folders());
        let named: BTreeSet<_> = words(&passage.text).flat_map(names).collect();
        for name in &named {
            let paths = folders.iter().filter_map(|folder| joined(folder, name));
            for path in paths.filter(|path| tried.insert(path.clone())) {
                if let Some(text) = files.text(&path)? {
                    passages.extend(passage.leads_to(&path, &text, name));
                }
            }
        }
        next += 1;
    }
    Ok(passages)
}

/// The files that a word may stand for: a path, with or without a variable before it, a local
/// action, or a module.
fn names(word: &str) -> Vec<String> {
    let starts = word.match_indices('/').map(|(at, _)| at + 1);
    let tails = [0]
        .into_iter()
        .chain(starts)
        .map(|start| word[start..].to_owned());
    let actions = ["yml", "yaml"].map(|ending| format!("{word}/action.{ending}"));
    let runner = RUNNERS.iter().filter(|(program, _)| *program == word);
    tails
        .chain(actions.into_iter().filter(|_| word.starts_with("./")))
        .chain(runner.map(|(_, file)| (*file).to_owned()))
        .chain([format!("{}.py", file_name(word).replace('.', "/"))])
        .filter(|name| !name.ends_with(".md"))
        .collect()
}

/// `None` if it leads out of the fork, or to its root.
fn joined(folder: &str, name: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(name.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            part => parts.push(part),
        }
    }
    (!parts.is_empty()).then(|| parts.join("/"))
}
