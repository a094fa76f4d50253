//! A gate that is a GitHub Actions workflow: what its file must say, and what its run shows.

mod file;

pub use file::check_file;

use super::{Count, GateRun, JobRun, Status};
use crate::github::{WorkflowJob, WorkflowRun};

/// What pinset gives a workflow.
pub const INPUTS: [&str; 6] = ["id", "gate", "tag", "commit", "target", "tree"];

/// How the titles begin of the notices that pinset reads.
const NOTICE: &str = "pinset ";

impl GateRun {
    /// This gate, as far as its workflow's run has got. It is deferred until that has ended.
    pub fn with_workflow(self, run: &WorkflowRun, jobs: &[WorkflowJob]) -> Self {
        let tree = self.tree.to_string();
        let mut trees = jobs
            .iter()
            .flat_map(notices)
            .filter(|(title, _)| *title == "tree");
        let made_tree = trees.clone().next().is_some() && trees.all(|(_, made)| made == tree);
        let has_ended = run.has_ended(jobs);
        let jobs: Vec<_> = jobs.iter().map(JobRun::from).collect();
        let first = |status| jobs.iter().find(|job| job.status == status);
        let deferred = |reason: String| (Status::Deferred, Some(reason));
        let (status, reason) = match (run.conclusion.as_deref(), first(Status::Deferred)) {
            _ if !has_ended => deferred("running on GitHub Actions".into()),
            _ if first(Status::Failed).is_some() => (Status::Failed, None),
            (Some("success" | "failure"), Some(job)) => {
                deferred(format!("job {}: {}", job.name, job.result))
            }
            (Some("success"), None) if made_tree => (Status::Passed, None),
            (Some("success"), None) => deferred(format!(
                "the run did not report making the tree {tree}; begin it with pinset's action"
            )),
            (other, _) => deferred(format!(
                "the run ended as {}",
                words(other.unwrap_or("unknown"))
            )),
        };
        Self {
            status,
            reason,
            device: Some("GitHub Actions".into()),
            url: Some(run.html_url.clone()),
            jobs,
            ..self
        }
    }
}

impl From<&WorkflowJob> for JobRun {
    fn from(job: &WorkflowJob) -> Self {
        let (mut counts, mut fault, mut device) = (Vec::new(), None, job.labels.join(", "));
        for (title, message) in notices(job) {
            match (title, title.strip_prefix("count ")) {
                ("device", _) => device = message.into(),
                ("count", name) | (_, name @ Some(_)) => {
                    let name = name.unwrap_or("tests");
                    let count = parse_count(message);
                    counts.extend(count.map(|count| (name.to_owned(), count)));
                    fault = fault.or(match count {
                        None => Some(format!("the count of {name} is not like 12/12")),
                        Some(Count { total: 0, .. }) => Some(format!("{name} ran no cases")),
                        Some(count) => {
                            (count.passed != count.total).then(|| format!("{name} passed {count}"))
                        }
                    });
                }
                _ => {}
            }
        }
        let mut steps = job.steps.iter();
        let failed_step = steps.find(|step| step.conclusion.as_deref() == Some("failure"));
        let (status, result) = match (job.conclusion.as_deref(), fault, failed_step) {
            (Some("success"), None, _) => (Status::Passed, "success".into()),
            (Some("success"), Some(fault), _) => (Status::Failed, fault),
            (Some("failure"), _, Some(step)) => (Status::Failed, format!("step {}", step.name)),
            // As when the account's billing is in arrears.
            (Some("failure"), ..) if job.steps.is_empty() => {
                (Status::Deferred, "GitHub did not start it".into())
            }
            (Some("cancelled"), ..) if has_timed_out(job) => (Status::Failed, "timed out".into()),
            (Some(end @ ("failure" | "timed_out")), ..) => (Status::Failed, words(end)),
            (other, ..) => (Status::Deferred, words(other.unwrap_or(&job.status))),
        };
        Self {
            name: job.name.clone(),
            status,
            result,
            counts,
            device,
            url: job.html_url.clone(),
        }
    }
}

/// GitHub cancels a job that passes `timeout-minutes`, and only an annotation says why.
fn has_timed_out(job: &WorkflowJob) -> bool {
    let mut messages = job
        .notices
        .iter()
        .filter_map(|notice| notice.message.as_ref());
    messages.any(|message| message.contains("exceeded the maximum execution time"))
}

/// Each title, without its beginning, and its message.
fn notices(job: &WorkflowJob) -> impl Iterator<Item = (&str, &str)> + Clone {
    job.notices.iter().filter_map(|notice| {
        let title = notice.title.as_deref()?.strip_prefix(NOTICE)?;
        Some((title.trim(), notice.message.as_deref().unwrap_or("").trim()))
    })
}

fn parse_count(text: &str) -> Option<Count> {
    let (passed, total) = text.split_once('/')?;
    Some(Count {
        passed: passed.trim().parse().ok()?,
        total: total.trim().parse().ok()?,
    })
}

fn words(state: &str) -> String {
    state.replace('_', " ")
}
