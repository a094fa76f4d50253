//! Runs a workflow's real steps on this machine, each job in a folder of its own.
//!
//! It knows as much of GitHub's syntax as the example workflow uses, and panics on more. The two
//! artifact actions are played by copying, and pinset's own action is read from this repository.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::actions::{Job, WorkflowRun};
use super::{GitHub, Hosted};

/// The value of each expression, such as `inputs.tag`.
pub type Context = BTreeMap<String, String>;

pub fn expand(text: &str, context: &Context) -> String {
    let Some((before, rest)) = text.split_once("${{") else {
        return text.into();
    };
    let (name, after) = rest.split_once("}}").unwrap();
    let value = context
        .get(name.trim())
        .unwrap_or_else(|| panic!("{name} is not defined"));
    format!("{before}{value}{}", expand(after, context))
}

struct Runner<'a> {
    artifacts: &'a Path,
    workspace: PathBuf,
    env: BTreeMap<String, String>,
    job: Job,
}

impl GitHub {
    /// Runs a queued run to its end, and gives its jobs. `pinset` is on the runners' `PATH`.
    pub fn run_workflow(&self, repo: &Hosted, run: &WorkflowRun) -> Vec<Job> {
        let file = repo.read(&run.head, &format!(".github/workflows/{}", run.file));
        let workflow: serde_yaml_ng::Value = serde_yaml_ng::from_str(&file.unwrap()).unwrap();
        let dir = tempfile::tempdir().unwrap();
        let mut jobs: Vec<(&str, Job)> = Vec::new();
        for (name, spec) in workflow["jobs"].as_mapping().unwrap() {
            let (name, spec) = (name.as_str().unwrap(), serde_json::to_value(spec).unwrap());
            let has_failed =
                |(of, job): &(&str, Job)| spec["needs"] == *of && job.conclusion != "success";
            if jobs.iter().any(has_failed) {
                jobs.push((name, Job::new(name, "skipped", &[])));
                continue;
            }
            for mut context in matrix(&spec) {
                let leg = context.values().next().map(|value| format!(" ({value})"));
                let inputs = run.inputs.iter();
                context.extend(inputs.map(|(key, value)| (format!("inputs.{key}"), value.clone())));
                let home = dir.path().join(jobs.len().to_string());
                let mut runner = self.runner(repo, dir.path(), &home, &mut context);
                runner.job.name = format!("{name}{}", leg.unwrap_or_default());
                runner.job.labels = vec![expand(spec["runs-on"].as_str().unwrap(), &context)];
                runner.job.conclusion = conclusion(runner.steps(&spec["steps"], &context));
                jobs.push((name, runner.job));
            }
        }
        let jobs: Vec<_> = jobs.into_iter().map(|(_, job)| job).collect();
        let passed = jobs.iter().all(|job| job.conclusion == "success");
        repo.end_workflow_run(run.id, &conclusion(passed), jobs.clone());
        jobs
    }

    fn runner<'a>(
        &self,
        repo: &Hosted,
        artifacts: &'a Path,
        home: &Path,
        context: &mut Context,
    ) -> Runner<'a> {
        let [workspace, temp] = ["work", "temp"].map(|name| home.join(name));
        fs::create_dir_all(&workspace).unwrap();
        fs::create_dir_all(&temp).unwrap();
        context.insert("runner.temp".into(), temp.display().to_string());
        context.insert("github.action_repository".into(), "OWNER/pinset".into());
        context.insert("github.token".into(), self.token_for("reader"));
        let pinset = super::super::binary::program();
        let path = std::env::var("PATH").unwrap();
        let env = [
            (
                "PATH",
                format!("{}:{path}", pinset.parent().unwrap().display()),
            ),
            ("HOME", home.display().to_string()),
            ("GITHUB_API_URL", self.api()),
            ("GITHUB_SERVER_URL", self.site()),
            ("GITHUB_REPOSITORY", repo.name.clone()),
            ("RUNNER_TEMP", temp.display().to_string()),
            ("RUNNER_OS", "Linux".into()),
            ("RUNNER_ARCH", "X64".into()),
        ];
        Runner {
            artifacts,
            workspace,
            env: env.map(|(name, value)| (name.into(), value)).into(),
            job: Job::default(),
        }
    }
}

fn conclusion(passed: bool) -> String {
    if passed { "success" } else { "failure" }.into()
}

fn fields(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

/// One context for each value of a matrix with one key.
fn matrix(job: &Value) -> Vec<Context> {
    let Some((key, values)) = fields(&job["strategy"]["matrix"]).next() else {
        return vec![Context::new()];
    };
    let leg = |value: &Value| [(format!("matrix.{key}"), value.as_str().unwrap().into())].into();
    values.as_array().unwrap().iter().map(leg).collect()
}

impl Runner<'_> {
    fn steps(&mut self, steps: &Value, context: &Context) -> bool {
        steps.as_array().unwrap().iter().all(|step| {
            let known = ["name", "uses", "with", "run", "shell", "env"];
            assert!(
                fields(step).all(|(key, _)| known.contains(&key.as_str())),
                "{step}"
            );
            let passed = match step["uses"].as_str() {
                Some(action) => self.action(action, &step["with"], context),
                None => self.script(step, context),
            };
            let name = step["name"].as_str().or(step["uses"].as_str()).unwrap();
            self.job.steps.push((name.into(), conclusion(passed)));
            passed
        })
    }

    fn action(&mut self, uses: &str, with: &Value, context: &Context) -> bool {
        let (action, commit) = uses.split_once('@').unwrap();
        assert_eq!(commit.len(), 40, "{uses} is not pinned");
        let given = |value: &Value| expand(value.as_str().unwrap(), context);
        let artifact = || self.artifacts.join(given(&with["name"]));
        let copy = |file: &Path, into: &Path| {
            fs::create_dir_all(into).unwrap();
            fs::copy(file, into.join(file.file_name().unwrap())).is_ok()
        };
        match action {
            "actions/upload-artifact" => copy(given(&with["path"]).as_ref(), &artifact()),
            "actions/download-artifact" => artifact()
                .read_dir()
                .unwrap()
                .all(|file| copy(&file.unwrap().path(), &self.workspace)),
            _ => {
                let folder = action.strip_prefix("OWNER/pinset/").unwrap();
                let folder = format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"));
                let text = fs::read_to_string(format!("{folder}/action.yml")).unwrap();
                let action: Value = serde_yaml_ng::from_str(&text).unwrap();
                let mut inner = context.clone();
                inner.retain(|name, _| !name.starts_with("inputs."));
                for (name, input) in fields(&action["inputs"]) {
                    let value = with.get(name).unwrap_or(&input["default"]);
                    inner.insert(format!("inputs.{name}"), given(value));
                }
                self.env.insert("GITHUB_ACTION_PATH".into(), folder);
                self.steps(&action["runs"]["steps"], &inner)
            }
        }
    }

    fn script(&mut self, step: &Value, context: &Context) -> bool {
        let text = |value: &Value| expand(value.as_str().unwrap(), context);
        let output = Command::new("bash")
            .args(["--noprofile", "--norc", "-eo", "pipefail", "-c"])
            .arg(text(&step["run"]))
            .env_clear()
            .envs(&self.env)
            .envs(fields(&step["env"]).map(|(name, value)| (name, text(value))))
            .current_dir(&self.workspace)
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).to_string();
        let notices = printed
            .lines()
            .filter_map(|line| line.strip_prefix("::notice title=")?.split_once("::"));
        self.job
            .notices
            .extend(notices.map(|(title, message)| (title.into(), message.into())));
        self.job.output += &printed;
        output.status.success()
    }
}
