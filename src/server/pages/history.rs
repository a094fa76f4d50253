//! How each pin fared in the runs before this one.

use chrono::{DateTime, Utc};

use crate::error::Result;
use crate::model::{CommitId, PinName};
use crate::report::{Report, State};
use crate::store::{Run, Store};

const RUNS_READ: u32 = 24;
const RUNS_SHOWN: usize = 8;

/// Earlier runs on a branch or on the same pull request, newest first. Another pull request's
/// experiments are not a pin's history.
pub struct History(Vec<Run<Report>>);

/// A pin's worst result in one run.
pub struct Moment {
    pub when: DateTime<Utc>,
    pub subject: String,
    pub sha: CommitId,
    pub state: State,
    /// Where it had that result.
    pub tags: String,
}

impl History {
    pub async fn before(store: &Store, run: &Run<Report>) -> Result<Self> {
        let mut runs: Vec<Run<Report>> =
            store.recent_runs(run.scope, run.created, RUNS_READ).await?;
        runs.retain(|other| {
            let pr = other.report.about.pr;
            other.id != run.id && (pr.is_none() || pr == run.report.about.pr)
        });
        runs.truncate(RUNS_SHOWN);
        Ok(Self(runs))
    }

    /// Newest first.
    pub fn of(&self, pin: &PinName) -> Vec<Moment> {
        self.0.iter().filter_map(|run| moment(run, pin)).collect()
    }
}

fn moment(run: &Run<Report>, pin: &PinName) -> Option<Moment> {
    let outcomes = run.report.tags.iter().filter_map(|tag| {
        let outcome = tag.pins.iter().find(|outcome| outcome.pin == *pin)?;
        Some((State::of(outcome), outcome.sha, &tag.tag))
    });
    let (state, sha, _) = outcomes.clone().min_by_key(|(state, ..)| *state)?;
    let tags: Vec<_> = outcomes.filter(|it| it.0 == state).map(|it| it.2).collect();
    Some(Moment {
        when: run.created,
        subject: subject(&run.report),
        sha,
        state,
        tags: run.report.tag_span(&tags),
    })
}

/// What a run checked: `OWNER/REPO #12`.
pub fn subject(report: &Report) -> String {
    let about = &report.about;
    let repo = about.repo.iter().map(ToString::to_string);
    let what = (about.pr.map(|pr| format!("#{pr}"))).or_else(|| about.target_branch.clone());
    repo.chain(what).collect::<Vec<_>>().join(" ")
}
