//! Which of the scripts the nightly's workflow calls, as far as its text can tell.

use std::collections::BTreeSet;

use serde_yaml_ng::Value;

use crate::config::Config;
use crate::engine::calls::{FindWorkflow, WORKFLOWS};
use crate::error::Result;
use crate::model::CommitId;
use crate::pinfile::beside;

/// Beyond this many files, what else the workflow reaches is not known.
const MAX_FILES_FOLLOWED: usize = 200;
/// A step that has one of these may well do without the script.
const GUARDS: [&str; 8] = [
    "[ -",
    "[ ! -",
    "test -",
    "hashFiles",
    "|| true",
    "|| :",
    "|| echo",
    "exists",
];
/// These stand before the file that a command starts.
const LEADING_WORDS: [&str; 9] = ["if", "elif", "then", "else", "do", "!", "{", "sh", "bash"];
/// These programs run what a file that they never name tells them to.
const RUNNERS: [(&str, &str); 3] = [
    ("make", "Makefile"),
    ("just", "justfile"),
    ("npm", "package.json"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Call {
    Surely,
    Perhaps,
    Never,
}

/// The fork's files, in a commit or on disk.
pub trait ForkFiles {
    /// `None` unless there is a regular file of a usual size at `path`.
    fn text(&self, path: &str) -> Result<Option<String>>;
    /// The names in the folder of workflows.
    fn workflows(&self) -> Result<Vec<String>>;
}

/// The default knows no workflow, so any script may be called.
#[derive(Default)]
pub struct Callers {
    /// The names of the files that its steps start, and cannot do without.
    started: Vec<String>,
    /// The workflow and every file that it leads to. `None` if some of that cannot be seen.
    reached: Option<Vec<String>>,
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
        let parse = |(_, text): &(String, String)| serde_yaml_ng::from_str::<Value>(text).ok();
        let workflows: Option<Vec<_>> = texts.iter().map(parse).collect();
        let Some(workflows) = workflows.filter(|all| !all.is_empty()) else {
            return Ok(Self::default());
        };
        let jobs = workflows
            .iter()
            .filter_map(|workflow| workflow["jobs"].as_mapping());
        let jobs: Vec<_> = jobs.flat_map(|jobs| jobs.values()).collect();
        let steps = jobs.iter().filter_map(|job| job["steps"].as_sequence());
        let is_elsewhere = |job: &&Value| job["uses"].as_str().is_some_and(|to| to.contains('@'));
        let texts = texts.into_iter().map(|(_, text)| text).collect();
        Ok(Self {
            started: steps.flatten().flat_map(started_by).collect(),
            reached: follow(files, set_path, texts)?.filter(|_| !jobs.iter().any(is_elsewhere)),
        })
    }

    pub fn of(&self, script: &str) -> Call {
        let module = script.rsplit_once('.').map_or(script, |(stem, _)| stem);
        let may_mean_it = |text: &String| text.contains(module) || text.contains("*.py; do");
        match &self.reached {
            _ if self.started.iter().any(|name| name == script) => Call::Surely,
            Some(texts) if !texts.iter().any(may_mean_it) => Call::Never,
            _ => Call::Perhaps,
        }
    }
}

/// The names of the files that a step starts, unless it can do without them.
fn started_by(step: &Value) -> Vec<String> {
    let (script, condition) = (
        step["run"].as_str().unwrap_or_default(),
        step["if"].as_str(),
    );
    let is_guarded = |name: &str| {
        let mut lines = script
            .lines()
            .chain(condition)
            .filter(|line| line.contains(name));
        lines.any(|line| GUARDS.iter().any(|guard| line.contains(guard)))
    };
    let leads_in = |word: &&str| {
        LEADING_WORDS.contains(word)
            || word.starts_with("python")
            || word.starts_with('-')
            || word.contains('=')
    };
    let lines = script
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let commands = lines.flat_map(|line| line.split([';', '&', '|', '(']));
    let programs =
        commands.filter_map(|command| command.split_whitespace().find(|word| !leads_in(word)));
    let names = programs.map(|path| file_name(path.trim_matches(['"', '\'', ')'])));
    let needed = names.filter(|name| !is_guarded(name) && step["continue-on-error"].is_null());
    needed.map(String::from).collect()
}

/// `texts`, with every file of the fork that they name, and those that these name.
fn follow(
    files: &impl ForkFiles,
    set_path: &str,
    mut texts: Vec<String>,
) -> Result<Option<Vec<String>>> {
    let (mut tried, mut next) = (BTreeSet::from([set_path.to_owned()]), 0);
    while let Some(text) = texts.get(next) {
        let paths: BTreeSet<_> = words(text).flat_map(|word| paths(word, set_path)).collect();
        for path in paths {
            if tried.insert(path.clone()) {
                texts.extend(files.text(&path)?);
            }
        }
        if texts.len() > MAX_FILES_FOLLOWED {
            return Ok(None);
        }
        next += 1;
    }
    Ok(Some(texts))
}

/// The files that a word may stand for: a path, with or without a variable before it, a local
/// action, or a script or module beside the pin file.
fn paths(word: &str, set_path: &str) -> Vec<String> {
    let starts = word.match_indices('/').map(|(at, _)| at + 1);
    let tails = [0].into_iter().chain(starts).map(|start| &word[start..]);
    let tails = tails.filter(|tail| tail.split('/').all(|part| !matches!(part, "" | "." | "..")));
    let runner = RUNNERS.iter().filter(|(program, _)| *program == word);
    let name = file_name(word);
    tails
        .flat_map(|tail| [tail.to_owned(), format!("{tail}/action.yml")])
        .chain(runner.map(|(_, file)| (*file).to_owned()))
        .chain([name.to_owned(), format!("{name}.py")].map(|name| beside(set_path, &name)))
        .filter(|path| !path.ends_with(".md"))
        .collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"._-/".contains(c));
    words.filter(|word| !word.is_empty())
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
