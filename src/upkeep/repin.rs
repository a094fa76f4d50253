//! Making and pushing the repins that need no judgement.

use super::branches::Branches;
use super::tasks::task_of;
use crate::collect::{Snapshot, Source};
use crate::decide::{self, DropReason, Due};
use crate::engine::Scratch;
use crate::engine::repin::{Acceptance, Action, Plan, Planning, Reason};
use crate::error::{Error, Result};
use crate::model::{Base, Pin, PinName};

/// A repin whose merge commits exist, and have been sent nowhere.
pub struct Prepared<'a> {
    pub plan: Plan,
    snapshot: &'a Snapshot,
    branches: Branches<'a>,
    commits: Scratch,
}

/// What a repin is to do.
pub struct RepinRequest<'a> {
    /// The plan for the snapshot's set.
    pub steps: &'a decide::Plan,
    /// Pins to bring up to the aged tag even if they merge cleanly.
    pub also: Vec<PinName>,
    pub accepted: Vec<Acceptance>,
    /// Otherwise it takes up only the merges that are on the branches already.
    pub may_merge: bool,
}

/// `snapshot` must have been collected for an audit, so that it holds every pull request.
pub async fn prepare<'a>(
    source: &'a Source,
    snapshot: &'a Snapshot,
    request: RepinRequest<'_>,
) -> Result<Prepared<'a>> {
    let (branches, aged) = (Branches::read(source, snapshot).await?, aged(snapshot)?);
    // A step that waits for a tag is tried with the aged one, which is sometimes enough.
    let tasks = request.steps.steps.iter().filter_map(|step| {
        let mut task = task_of(step, snapshot, Some(&aged))?;
        if matches!(step.due, Due::OnceAged { .. }) {
            (task.pins, task.tag) = (Vec::new(), Some(aged.clone()));
        }
        Some(task)
    });
    let is_taken = |pin: &&Pin| {
        request.steps.now().any(|step| {
            use DropReason::{InBase, Retired};
            step.is_about(&pin.name())
                && matches!(
                    step.action,
                    decide::Action::Drop {
                        reason: Retired | InBase { .. }
                    }
                )
        })
    };
    let pins = || snapshot.entries.iter().map(|entry| &entry.pin);
    let planning = Planning {
        entries: snapshot.entries.clone(),
        bases: snapshot.bases.clone(),
        branches: pins().map(|pin| branches.of(pin)).collect(),
        tasks: tasks.collect(),
        retiring: pins().filter(is_taken).cloned().collect(),
        also: request.also,
        accepted: request.accepted,
        may_merge: request.may_merge,
        aged,
    };
    source.say("Trying repins");
    let (plan, commits) = source.engine.perform(&snapshot.rules(), planning).await?;
    Ok(Prepared {
        plan,
        snapshot,
        branches,
        commits,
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

impl Prepared<'_> {
    /// Fast-forwards each branch, unless it has moved. Gives the plan as it turned out.
    pub async fn push(&self) -> Result<Plan> {
        let mut plan = self.plan.clone();
        let shipping = self.snapshot.entries.iter().filter(|entry| !entry.skipped);
        let pins: Vec<_> = shipping.map(|entry| &entry.pin).collect();
        let mut parents: Vec<_> = pins.iter().map(|pin| pin.commit).collect();
        let (objects, mut failed) = ([self.commits.object_dir()], Vec::new());
        for item in &mut plan.items {
            let Action::Repin(repin) = &mut item.action else {
                continue;
            };
            // The plan was made beside strangers' data, so it does not get to choose where to write.
            if !pins.contains(&&item.pin) {
                return Err(Error::bug("a repin names a pin that it was not given"));
            }
            let others: Vec<_> = (parents.iter().copied())
                .filter(|commit| *commit != item.pin.commit)
                .collect();
            let pushed = match repin.stands_on.iter().find(|pin| failed.contains(*pin)) {
                Some(parent) => Err(Reason::WaitsFor(parent.clone())),
                None => {
                    (self
                        .branches
                        .advance(&item.pin, repin.to, &others, &objects))
                    .await?
                }
            };
            match pushed {
                Ok(base) => {
                    repin.base = base;
                    parents.push(repin.to);
                }
                Err(reason) => {
                    item.action = Action::Leave(reason);
                    failed.push(item.pin.name());
                }
            }
        }
        Ok(plan)
    }
}
