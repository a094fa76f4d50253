//! The required check: follow a subject to its head, judge it, and publish the verdict.

mod judge;
mod publish;
mod runs;
mod state;
mod subject;

use std::time::Duration;

use chrono::Utc;

pub use judge::Seen;
pub use runs::{CheckRuns, REQUIRED, VERIFY};
pub use state::State;
pub use subject::{Head, Subject};

use super::job::{SIM, Task};
use super::work::{Repo, Work};
use super::{bodies, watch};
use crate::error::Result;
use crate::store::Ending;
use judge::{Judgement, Outcome};
use state::Trouble;

/// One try at one subject's check.
struct Check<'a> {
    work: &'a Work,
    repo: &'a Repo,
    head: Head,
    /// As it was last saved.
    state: State,
}

pub async fn run(work: &Work, subject: Subject) -> Result<Ending> {
    let repo = &work.repo().await?;
    let Some(mut check) = follow(work, repo, subject).await? else {
        return Ok(Ending::Done);
    };
    let mut outcome = match check.judge().await? {
        Judgement::Reached(outcome) => *outcome,
        Judgement::NeedsSeat => return Ok(Ending::Move(SIM.into())),
        Judgement::Overtaken => return Ok(Ending::Postpone(Duration::ZERO)),
    };
    match check.publish(&mut outcome).await {
        // A report that GitHub will not take must not leave the check running for ever.
        Err(error) if check.state.basis.is_none() && work.is_last_try(&error) => {
            outcome = Outcome::Trouble(Trouble::new(error, None));
            check.publish(&mut outcome).await?;
        }
        published => published?,
    }

    if check.head.subject == Subject::DefaultBranch {
        watch::after_branch(work, repo, &check.head, &outcome.seen()).await?;
    }
    Ok(Ending::Done)
}

/// Finds where the subject stands now, and winds up the head that it has left.
async fn follow<'a>(work: &'a Work, repo: &'a Repo, subject: Subject) -> Result<Option<Check<'a>>> {
    let head = subject.locate(repo).await?;
    let before = State::load(work, &subject).await?;
    let state = match (&head, before) {
        (Some(head), Some(state)) if head.shares_check_with(&state.head) => state,
        (None, None) => return Ok(None),
        (None, Some(state)) => {
            leave(work, repo, &state).await?;
            super::verify::withdraw_all(work, &state.head).await?;
            state.delete(work).await?;
            return Ok(None);
        }
        (Some(head), before) => {
            if let Some(state) = &before {
                leave(work, repo, state).await?;
            }
            let comment = match (before, head.pr()) {
                (Some(state), _) => state.comment,
                // One may be left from before the pull request was closed, or the database lost.
                (None, Some(pr)) => (repo.github.own_comment(&repo.name, pr, publish::MARKER))
                    .await?
                    .map(|_| String::new()),
                (None, None) => None,
            };
            let state = State {
                subject,
                head: head.clone(),
                head_since: Utc::now(),
                basis: None,
                comment,
                pinned: Vec::new(),
            };
            state.save(work).await?;
            state
        }
    };
    Ok(head.map(|head| Check {
        work,
        repo,
        head,
        state,
    }))
}

/// Cancels what still runs on a head that the subject no longer has, and wakes those whom that
/// concerns: subjects that still have the head, and sets that pin this pull request.
async fn leave(work: &Work, repo: &Repo, state: &State) -> Result<()> {
    let head = &state.head;
    if !state.is_untouched() {
        let _shield = work.publishing().await?;
        for name in [REQUIRED, VERIFY] {
            let runs = CheckRuns::new(repo, head, name);
            runs.cancel(bodies::superseded()).await?;
        }
    }
    let mut requests = Vec::new();
    for other in State::all(work).await? {
        let pins_it = head.pr().is_some_and(|pr| other.pinned.contains(&pr));
        if other.subject != state.subject && (pins_it || other.head.shares_check_with(head)) {
            requests.push(work.follow_up(Task::Check(other.subject))?);
        }
    }
    work.app.store.request(requests).await
}

impl Check<'_> {
    fn runs(&self) -> CheckRuns<'_> {
        CheckRuns::new(self.repo, &self.head, REQUIRED)
    }

    async fn save(&mut self, change: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = self.state.clone();
        change(&mut state);
        if state != self.state {
            state.save(self.work).await?;
            self.state = state;
        }
        Ok(())
    }
}
