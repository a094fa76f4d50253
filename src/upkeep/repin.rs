//! Which branches pinset may push to, and the pushes themselves.

use crate::collect::{Snapshot, Source};
use crate::engine::Scratch;
use crate::engine::repin::{Action, Branch, Plan, Planning, Reason, Repin};
use crate::error::{Error, Result};
use crate::git::{Push, PushOutcome};
use crate::github::redact;
use crate::model::{Base, Pin, PinName, RepoName};

/// A plan whose merge commits exist, and have been sent nowhere.
pub struct Prepared {
    pub plan: Plan,
    /// Those that the configuration lets pinset push to.
    branches: Vec<Branch>,
    commits: Scratch,
}

/// `also` names pins to bring up to the aged tag even if they merge cleanly. `snapshot` must have
/// been gathered for an audit, so that they hold every pull request.
pub async fn prepare(source: &Source, snapshot: &Snapshot, also: Vec<PinName>) -> Result<Prepared> {
    let fork = source
        .online("a repin")?
        .github
        .repository(fork(snapshot)?)
        .await?;
    let branches: Vec<_> = (snapshot.entries.iter())
        .map(|entry| branch_of(&entry.pin, snapshot, &fork.name, &fork.default_branch))
        .collect();
    let planning = Planning {
        facts: snapshot.audit_facts()?,
        entries: snapshot.entries.clone(),
        aged: aged(snapshot)?,
        bases: snapshot.bases.clone(),
        branches: branches.clone(),
        also,
    };
    source.say("Trying repins");
    let (plan, commits) = source.engine.perform(&snapshot.rules(), planning).await?;
    Ok(Prepared {
        plan,
        branches: branches.into_iter().flatten().collect(),
        commits,
    })
}

pub(super) fn fork(snapshot: &Snapshot) -> Result<&RepoName> {
    snapshot.meta.repo.as_ref().ok_or_else(|| {
        let cause = "the clone's origin is not a GitHub repository";
        Error::input(cause, "name the fork with --repo OWNER/REPO")
    })
}

/// A pin that held a younger tag would bring it into the release before its time.
fn aged(snapshot: &Snapshot) -> Result<Base> {
    match (snapshot.bases.first(), &snapshot.aged) {
        (Some(first), Some(aged)) if first == aged => Ok(aged.clone()),
        (first, _) => Err(Error::input(
            format!(
                "{} is not the aged tag, and pinset merges no other into a pin",
                first.map_or("that", |base| base.tag.as_str())
            ),
            "leave out --tags, or begin the list with `aged`",
        )),
    }
}

fn branch_of(
    pin: &Pin,
    snapshot: &Snapshot,
    fork: &RepoName,
    default_branch: &str,
) -> Result<Branch, Reason> {
    let pull = snapshot.pull(pin).filter(|pull| pull.is_open());
    let head = &pull.ok_or(Reason::NoBranch)?.head;
    let repo = head.repo.as_ref().ok_or(Reason::NoBranch)?.name.clone();
    let is_owner = |owner: &str| owner.eq_ignore_ascii_case(repo.owner());
    let ours = match snapshot.config.repin.owners.as_slice() {
        [] => is_owner(fork.owner()),
        owners => owners.iter().any(|owner| is_owner(owner)),
    };
    if !ours {
        return Err(Reason::StrangersBranch(repo));
    }
    if repo == *fork && head.branch == default_branch {
        return Err(Reason::DefaultBranch);
    }
    Ok(Branch {
        repo,
        name: head.branch.clone(),
        head: head.sha,
    })
}

impl Prepared {
    /// Fast-forwards each branch, unless it has moved. Gives the plan as it turned out.
    pub async fn push(&self, source: &Source) -> Result<Plan> {
        let mut plan = self.plan.clone();
        let mut failed = Vec::new();
        for item in &mut plan.items {
            let Action::Repin(repin) = &item.action else {
                continue;
            };
            let obstacle = match repin.stands_on.iter().find(|pin| failed.contains(*pin)) {
                Some(parent) => Some(Reason::WaitsFor(parent.clone())),
                None => self.push_one(source, repin).await?,
            };
            if let Some(reason) = obstacle {
                item.action = Action::Leave(reason);
                failed.push(item.pin.name());
            }
        }
        Ok(plan)
    }

    async fn push_one(&self, source: &Source, repin: &Repin) -> Result<Option<Reason>> {
        let Repin { branch, to, .. } = repin;
        // The plan was made beside strangers' data, so it does not get to choose where to write.
        if !self.branches.contains(branch) {
            return Err(Error::bug("a repin names a branch that it was not given"));
        }
        if *to == branch.head {
            return Ok(None);
        }
        // The lease below would let any move through, so the fast-forward is proven here.
        let objects = &[self.commits.object_dir()];
        if !source.mirror.descends(*to, branch.head, objects).await? {
            return Err(Error::bug("a repin would rewrite its branch"));
        }
        source.say(format!("Pushing to {}", branch.repo));
        let push = Push {
            commit: *to,
            to: &format!("refs/heads/{}", branch.name),
            expected: Some(branch.head),
            objects,
        };
        let remote = source.fresh_remote().await?;
        Ok(
            match source.mirror.push(&remote, &branch.repo, &push).await? {
                PushOutcome::Pushed => None,
                PushOutcome::Moved => Some(Reason::HeadMoved),
                PushOutcome::Refused(words) => Some(Reason::PushRefused(redact(&words).into())),
            },
        )
    }
}
