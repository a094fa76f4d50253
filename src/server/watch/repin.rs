//! The job that repins and retires, on a command or by opt-in.

use serde::{Deserialize, Serialize};

use super::{Done, WATCH};
use crate::collect::{self, Collected, Options, Snapshot, Source};
use crate::engine::repin::Plan;
use crate::error::{Error, Result};
use crate::model::{CommitId, PinName};
use crate::report::Part;
use crate::server::check::Subject;
use crate::server::command::Asked;
use crate::server::job::{SIM, Task};
use crate::server::work::{Repo, Work};
use crate::upkeep::{self, Proposal};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// With the command to answer, if there was one.
    Repin(Option<Asked>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct LastRepin {
    pub done: Done,
    pub proposal: Proposal,
    /// `None` if it could not be worked out.
    plan: Option<Plan>,
    /// The default branch's head at the time.
    head: Option<CommitId>,
    /// The changes of the latest pull request that pinset has not withdrawn.
    proposed: Vec<(PinName, Option<CommitId>)>,
}

impl LastRepin {
    pub async fn load(work: &Work) -> Result<Option<Self>> {
        work.records().get(WATCH, "repin").await
    }

    pub fn is_about(&self, snapshot: &Snapshot) -> bool {
        let aged = snapshot.aged.as_ref().map(|base| &base.tag);
        // An automatic repin is about to follow a new tag; until then the last one is the best known.
        let is_current = |plan: &Plan| snapshot.config.repin.auto || Some(&plan.onto) == aged;
        self.head == snapshot.meta.head && self.plan.as_ref().is_none_or(is_current)
    }

    pub fn found_nothing(&self) -> bool {
        self.plan.as_ref().is_some_and(|plan| plan.items.is_empty())
    }

    pub fn parts(&self) -> Vec<Part> {
        let plan = self.plan.iter().flat_map(Plan::parts);
        plan.chain(self.proposal.part()).collect()
    }
}

impl Job {
    pub fn key(&self) -> String {
        match self {
            Self::Repin(None) => "repin".into(),
            Self::Repin(Some(asked)) => format!("repin/{}/{}", asked.comment, asked.position),
        }
    }

    pub fn queue(&self) -> String {
        SIM.into()
    }

    pub fn version(&self) -> String {
        String::new()
    }

    pub async fn run(self, work: &Work) -> Result<()> {
        let Self::Repin(asked) = self;
        let repo = &work.repo().await?;
        work.hold("repin").await?;
        let outcome = repin(work, repo, asked.is_some()).await;
        let Some(asked) = asked else {
            return outcome.map(drop);
        };
        let _shield = work.publishing().await?;
        match outcome {
            Ok(Some(last)) => {
                let answer = super::concerns::markdown(&last.parts())?;
                asked.reply(repo, &answer).await
            }
            Ok(None) => {
                let refusal = Error::input(
                    "the default branch has no readable, enabled set to repin",
                    "see the `pinset` check on its head",
                );
                asked.refuse(repo, &refusal).await
            }
            Err(error) if work.is_last_try(&error) => asked.refuse(repo, &error).await,
            Err(error) => Err(error),
        }
    }
}

/// `None` if there is no set to work on.
async fn repin(work: &Work, repo: &Repo, asked: bool) -> Result<Option<LastRepin>> {
    let Some(head) = Subject::DefaultBranch.locate(repo).await? else {
        return Ok(None);
    };
    let source = work.source(repo).await?;
    let snapshot =
        match collect::collect(&source, &head.to_evaluate(repo), &Options::default()).await? {
            // The opt-in may have been withdrawn since the job was queued.
            Collected::Ready(snapshot) if asked || snapshot.config.repin.auto => snapshot,
            _ => return Ok(None),
        };
    let earlier = LastRepin::load(work).await?;
    let mut proposed = earlier.map(|last| last.proposed).unwrap_or_default();
    let closed_by_a_person = if asked { &[][..] } else { &proposed };
    let (plan, proposal) = match carry_out(work, &source, &snapshot, closed_by_a_person).await {
        Ok((plan, proposal)) => (Some(plan), proposal),
        Err(error) if work.is_last_try(&error) => (None, Proposal::Blocked(error)),
        Err(error) => return Err(error),
    };
    match (&proposal, &plan) {
        (Proposal::Open { .. }, Some(plan)) => proposed = plan.outcomes(),
        (Proposal::None | Proposal::Withdrawn(_), _) => proposed.clear(),
        _ => {}
    }
    let last = LastRepin {
        done: Done::now(&snapshot)?,
        proposal,
        plan,
        head: snapshot.meta.head,
        proposed,
    };
    work.records().put(WATCH, "repin", &last).await?;
    // The branch's check is the alert's only writer.
    work.request(Task::Check(Subject::DefaultBranch)).await?;
    Ok(Some(last))
}

/// If no pull request is open for changes that were `proposed` before, a person closed it.
async fn carry_out(
    work: &Work,
    source: &Source,
    snapshot: &Snapshot,
    proposed: &[(PinName, Option<CommitId>)],
) -> Result<(Plan, Proposal)> {
    let prepared = upkeep::prepare(source, snapshot, Vec::new()).await?;
    let _shield = work.publishing().await?;
    let plan = prepared.push(source).await?;
    let proposal = upkeep::propose(source, snapshot, &plan, plan.outcomes() == proposed).await?;
    Ok((plan, proposal))
}
