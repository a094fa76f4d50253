//! What the fork's own branch tells about its nightly: the workflow, and how long each pin has
//! been in the set.

use serde::{Deserialize, Serialize};
use serde_yaml_ng::Value;

use super::document::Document;
use crate::engine::Engine;
use crate::engine::call::EngineCall;
use crate::error::Result;
use crate::git::{Node, Objects};
use crate::model::text::TextFile;
use crate::model::{CommitId, Cron, MergingJob, Schedule, Timer, TreeId, Workflow};

pub const WORKFLOWS: &str = ".github/workflows";
const MAX_WORKFLOWS: usize = 500;
const MAX_COMMITS_WALKED: usize = 20_000;
/// The usual ways in which a workflow makes a release.
const RELEASING: [&str; 5] = [
    "gh release create",
    "action-gh-release",
    "release-action",
    "create-release",
    "createRelease",
];

#[derive(Serialize, Deserialize)]
pub struct FindWorkflow {
    pub commit: CommitId,
    /// The pin file's name, and then those of the scripts that check a merge.
    pub pin_file: String,
    pub scripts: Vec<String>,
    /// The workflow that the configuration names.
    pub configured: Option<String>,
}

impl EngineCall for FindWorkflow {
    /// The workflow, or why there is none.
    type Reply = Result<Workflow, String>;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        let root = objects.tree_of(self.commit)?;
        let mut texts = Vec::new();
        for name in workflow_names(objects, root)? {
            let path = format!("{WORKFLOWS}/{name}");
            if let Ok(Some(file)) = Document::in_tree(objects, root, &path)?
                && let Ok(file) = TextFile::decode(&path, &file.bytes)
            {
                texts.push((name, file.text.to_string()));
            }
        }
        Ok(self.choose(&texts))
    }
}

pub fn workflow_names(objects: &Objects, root: TreeId) -> Result<Vec<String>> {
    let folder = objects
        .node(root, &WORKFLOWS.into())?
        .and_then(Node::folder);
    let files = folder.map(|tree| objects.files(tree)).transpose()?;
    let names = files
        .into_iter()
        .flatten()
        .map(|(name, _)| name.to_string());
    Ok(names
        .filter(|name| is_workflow(name))
        .take(MAX_WORKFLOWS)
        .collect())
}

fn is_workflow(name: &str) -> bool {
    !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml"))
}

impl FindWorkflow {
    /// A fork also schedules checks of its pin file, and inherits upstream's timers. So the
    /// nightly is the scheduled workflow with the most signs of being one.
    pub fn choose(&self, texts: &[(String, String)]) -> Result<Workflow, String> {
        if let Some(wanted) = &self.configured {
            let wanted = wanted.rsplit('/').next().unwrap_or(wanted);
            let (file, text) = texts
                .iter()
                .find(|(file, _)| file == wanted)
                .ok_or_else(|| format!("there is no {WORKFLOWS}/{wanted}"))?;
            return self.read(file, text).map(|(_, workflow)| workflow);
        }
        let (mut found, mut unreadable) = (Vec::new(), None);
        for (file, text) in texts.iter().filter(|(_, text)| text.contains("cron")) {
            match self.read(file, text) {
                Ok((signs @ 1.., workflow)) if !workflow.schedule.0.is_empty() => {
                    found.push((signs, workflow))
                }
                Err(why) if text.contains(&self.pin_file) => unreadable = Some(why),
                _ => {}
            }
        }
        if let Some(why) = unreadable {
            return Err(why);
        }
        found.sort_by_key(|(signs, _)| std::cmp::Reverse(*signs));
        match &found[..] {
            [] => Err("no scheduled workflow looks like the nightly".into()),
            [(best, one), (next, other), ..] if best == next => Err(format!(
                "either {} or {} could be the nightly",
                one.file, other.file
            )),
            [(_, workflow), ..] => Ok(workflow.clone()),
        }
    }

    /// The workflow, and how strong its signs of being the nightly are.
    fn read(&self, file: &str, text: &str) -> Result<(u8, Workflow), String> {
        let unusable = |error| format!("{WORKFLOWS}/{file} cannot be read: {error}");
        let workflow: Value = serde_yaml_ng::from_str(text).map_err(unusable)?;
        let mut timers = workflow["on"]["schedule"].clone();
        if let Some(timers) = timers.as_sequence_mut() {
            timers.retain(|timer| !timer["cron"].as_str().is_some_and(Cron::never_fires));
        }
        let timers: Option<Vec<Timer>> = serde_yaml_ng::from_value(timers).map_err(unusable)?;
        let jobs = &workflow["jobs"];
        let makes_releases = RELEASING.iter().any(|words| mentions(jobs, words));
        let title = format!("{file} {}", workflow["name"].as_str().unwrap_or_default());
        let signs = 2 * u8::from(makes_releases)
            + 2 * u8::from(mentions(jobs, &self.pin_file))
            + u8::from(title.to_lowercase().contains("nightly"));
        let workflow = Workflow {
            file: file.into(),
            schedule: Schedule(timers.unwrap_or_default()),
            makes_releases,
            merging: self.merging_job(jobs),
        };
        Ok((signs, workflow))
    }

    fn merging_job(&self, jobs: &Value) -> Option<MergingJob> {
        let mut jobs = jobs.as_mapping()?.iter();
        let (id, job) = jobs.find(|(_, job)| mentions(job, &self.pin_file))?;
        let merges = |step: &&Value| {
            self.scripts
                .iter()
                .chain([&self.pin_file])
                .any(|name| mentions(step, name))
        };
        let mut steps = job["steps"].as_sequence().into_iter().flatten();
        Some(MergingJob {
            name: job["name"].as_str().or(id.as_str())?.into(),
            last_step: steps.rfind(merges).and_then(step_name),
        })
    }
}

/// GitHub calls a step that has no name by the first line of its script, or by its action.
fn step_name(step: &Value) -> Option<String> {
    let script = step["run"].as_str().or(step["uses"].as_str());
    let default =
        script.and_then(|script| Some(format!("Run {}", script.trim_start().lines().next()?)));
    step["name"].as_str().map(String::from).or(default)
}

fn mentions(value: &Value, words: &str) -> bool {
    match value {
        Value::String(text) => text.contains(words),
        Value::Sequence(items) => items.iter().any(|item| mentions(item, words)),
        Value::Mapping(fields) => fields.values().any(|field| mentions(field, words)),
        _ => false,
    }
}

/// For each text, since when the file at `path` has held it without a break, by the dates of the
/// branch's own commits. `None` if it does not, or the history ends too soon to tell.
#[derive(Serialize, Deserialize)]
pub struct HeldSince {
    pub commit: CommitId,
    pub path: String,
    pub texts: Vec<String>,
}

impl EngineCall for HeldSince {
    /// In seconds since 1970.
    type Reply = Vec<Option<i64>>;

    fn perform(self, Engine { objects, .. }: &Engine) -> Result<Self::Reply> {
        let texts: Vec<_> = self.texts.iter().map(|text| text.to_lowercase()).collect();
        let mut since = vec![None; texts.len()];
        let mut held: Vec<usize> = (0..texts.len()).collect();
        let (mut next, mut version) = (self.commit, None);
        for _ in 0..MAX_COMMITS_WALKED {
            // A shallow clone's history just ends.
            let Ok(commit) = objects.commit(next) else {
                break;
            };
            let node = Some(objects.node(commit.tree, &self.path.as_str().into())?);
            if node != version {
                version = node;
                let file = Document::in_tree(objects, commit.tree, &self.path)?;
                let bytes = file.ok().flatten().map(|file| file.bytes);
                let file = TextFile::decode(&self.path, bytes.as_deref().unwrap_or_default());
                let content = file
                    .map(|file| file.text.to_lowercase())
                    .unwrap_or_default();
                held.retain(|&index| holds(&content, &texts[index]));
            }
            held.iter()
                .for_each(|&index| since[index] = Some(commit.time));
            match commit.parents.first() {
                Some(&parent) if !held.is_empty() => next = parent,
                _ => return Ok(since),
            }
        }
        held.iter().for_each(|&index| since[index] = None);
        Ok(since)
    }
}

/// `pull/12` is not held by `pull/123`.
fn holds(content: &str, text: &str) -> bool {
    let mut ends = content.match_indices(text).map(|(at, _)| at + text.len());
    ends.any(|end| !content[end..].starts_with(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(files: &[(&str, &str, &str)], configured: Option<&str>) -> Result<Workflow, String> {
        let text = |&(file, cron, run): &(&str, &str, &str)| {
            let text = format!(
                "on:\n  schedule:\n    - cron: '{cron}'\njobs:\n  lint:\n    steps: []\n  mix:\n    \
                 steps:\n      - {{name: Merge, run: '{run}'}}\n      - {{name: Build, run: make}}\n"
            );
            (file.to_owned(), text)
        };
        let call = FindWorkflow {
            commit: CommitId([0; 20]),
            pin_file: "pr-set.json".into(),
            scripts: Vec::new(),
            configured: configured.map(Into::into),
        };
        call.choose(&files.iter().map(text).collect::<Vec<_>>())
    }

    #[test]
    fn the_nightly_is_told_from_other_scheduled_workflows() {
        let stale = ("stale.yml", "0 1 * * *", "close old issues");
        let preflight = ("preflight.yml", "0 2 * * *", "check pr-set.json");
        let lint = ("lint.yml", "0 3 * * *", "lint pr-set.json");
        let ship = (
            "ship.yml",
            "0 4 * * *",
            "mix pr-set.json; gh release create",
        );

        let found = choose(&[stale, preflight, ship], None).unwrap();
        assert_eq!(found.file, "ship.yml");
        assert_eq!(found.schedule.0[0].to_string(), "0 4 * * * UTC");
        let merging = found.merging.unwrap();
        assert_eq!(merging.last_step.as_deref(), Some("Merge"));
        assert!(merging.is_shown_as("mix (linux)") && !merging.is_shown_as("mixer"));

        let why = |files, configured| choose(files, configured).unwrap_err();
        let (alone, alike) = ([stale], [preflight, lint]);
        assert!(why(&alone, None).starts_with("no scheduled workflow"));
        assert!(why(&alike, None).starts_with("either preflight.yml or lint.yml"));
        assert!(why(&alone, Some("ship.yml")).starts_with("there is no"));
        let mistyped = [("ship.yml", "0 25 * * *", ship.2), preflight];
        assert!(why(&mistyped, None).contains("names no time"));
        let parked = ("parked.yml", "0 0 31 2 *", ship.2);
        assert_eq!(choose(&[parked, ship], None).unwrap().file, "ship.yml");
        let named = choose(&[stale, ship], Some(".github/workflows/stale.yml"));
        assert_eq!(named.unwrap().file, "stale.yml");
    }
}
