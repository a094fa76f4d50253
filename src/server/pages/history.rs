//! How each pin fared in the runs before this one.

use jiff::Timestamp;

use super::frame::MINUTE;
use crate::error::Result;
use crate::model::{CommitId, PinName};
use crate::report::{Report, ReportMeta, State};
use crate::server::target::CheckTarget;
use crate::store::{Run, Store};

const RUNS_SHOWN: u32 = 8;

/// Earlier runs on the default branch or on the same pull request, newest first. Another pull request's
/// experiments are not a pin's history.
pub struct History(Vec<Run<Report>>);

/// A pin's worst result in one run.
pub struct Moment {
    pub when: Timestamp,
    pub subject: String,
    pub sha: CommitId,
    pub state: State,
    /// Where it had that result.
    pub tags: String,
}

impl Moment {
    pub fn description(&self) -> String {
        let when = self.when.strftime(MINUTE);
        format!("{when}: {} on {}", self.state.word(), self.tags)
    }
}

impl History {
    pub async fn before(store: &Store, run: &Run<Report>) -> Result<Self> {
        let subjects = [&*run.subject, &CheckTarget::DefaultBranch.key()];
        let runs = store.recent_runs(run.scope, subjects, run.created, RUNS_SHOWN + 1);
        let mut runs: Vec<Run<Report>> = runs.await?;
        runs.retain(|other| other.id != run.id);
        Ok(Self(runs))
    }

    /// Newest first.
    pub fn of(&self, list: Option<&str>, pin: &PinName) -> Vec<Moment> {
        self.0
            .iter()
            .filter_map(|run| moment(run, list, pin))
            .collect()
    }
}

fn moment(run: &Run<Report>, list: Option<&str>, pin: &PinName) -> Option<Moment> {
    let (_, set) = run.report.sets().find(|(name, _)| *name == list)?;
    let outcomes = set.tags.iter().filter_map(|tag| {
        let outcome = tag.pins.iter().find(|outcome| outcome.pin == *pin)?;
        Some((State::on(tag, outcome), outcome.sha, &tag.tag))
    });
    let (state, sha, _) = outcomes.clone().min_by_key(|(state, ..)| *state)?;
    let tags: Vec<_> = outcomes
        .filter(|outcome| outcome.0 == state)
        .map(|outcome| outcome.2)
        .collect();
    Some(Moment {
        when: run.created,
        subject: subject(&run.report.about),
        sha,
        state,
        tags: set.tag_span(&tags),
    })
}

/// What a run checked: `OWNER/REPO #12`.
pub fn subject(about: &ReportMeta) -> String {
    let repo = about.repo.iter().map(ToString::to_string);
    let what = about
        .pr
        .map(|pr| format!("#{pr}"))
        .or_else(|| about.target_branch.clone());
    repo.chain(what).collect::<Vec<_>>().join(" ")
}
