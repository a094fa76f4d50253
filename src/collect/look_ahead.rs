//! Adds to a plan what its own steps will bring out.
//!
//! A plan is made from the pins as they are, and a repin, a move or a drop can uncover another
//! failure. So the steps are tried, as far as they need no person, and the result is planned again.

use super::{EditedSet, Snapshot, Source};
use crate::decide::{Action, Due, Plan, Step};
use crate::engine::calls::{Recall, Remember};
use crate::error::{Error, ErrorKind, Result};
use crate::report::Report;

const MAX_ROUNDS: usize = 4;

pub async fn extend_plan(source: &Source, snapshot: &Snapshot, report: &mut Report) -> Result<()> {
    let tonight = report
        .plan
        .tag
        .as_ref()
        .and_then(|tag| snapshot.base_named(tag));
    let can_be_tried = |step: &Step| step.repins() || step.edits_the_set();
    let Some(tag) = tonight.filter(|tag| snapshot.bases.contains(tag)) else {
        return Ok(());
    };
    if !snapshot.options.sim || !snapshot.options.blame || !report.plan.now().any(can_be_tried) {
        return Ok(());
    }
    let (engine, rules) = (&source.engine, snapshot.rules());
    let question = (snapshot.fingerprint()?, &report.plan);
    let question = serde_json::to_string(&question).map_err(Error::bug)?;
    let recall = Recall {
        question: question.clone(),
    };
    let (known, _) = engine.perform(&rules, recall).await?;
    if let Some(plan) = known.and_then(|json| serde_json::from_str(&json).ok()) {
        report.plan = plan;
        return Ok(());
    }

    let mut set = EditedSet::with_report(source, snapshot.only_on(&tag), report.clone());
    match extend(&mut set, &mut report.plan).await {
        // The verdict does not rest on this, so a script that fails on a draft only ends it.
        Err(error) if matches!(error.kind, ErrorKind::Input | ErrorKind::TimedOut) => return Ok(()),
        result => result?,
    }
    let answer = serde_json::to_string(&report.plan).map_err(Error::bug)?;
    let remember = Remember { question, answer };
    engine.perform(&rules, remember).await.map(drop)
}

async fn extend(set: &mut EditedSet, plan: &mut Plan) -> Result<()> {
    for due in [Due::Tonight, Due::Anytime] {
        let steps = plan.steps.iter().filter(|step| step.due == due);
        let mut steps: Vec<_> = steps.cloned().collect();
        for _ in 0..MAX_ROUNDS {
            if steps.is_empty() {
                break;
            }
            for step in &steps {
                if !try_step(set, step).await? {
                    return Ok(());
                }
            }
            set.evaluate().await?;
            steps.clear();
            for step in set.report.plan.now() {
                let is_due = step.due == Due::Tonight || due == Due::Anytime;
                let is_new = match step.action {
                    Action::Merge { .. } | Action::Restore { .. } => {
                        let mut earlier = steps.iter();
                        earlier.any(|earlier| step.needs(earlier))
                            || set.lacking(step).await?.is_some()
                    }
                    Action::Drop { .. } => true,
                    Action::Move { .. } => !plan.steps.iter().any(|known| known.does_as(step)),
                    _ => false,
                };
                if is_due && is_new {
                    steps.push(Step {
                        due: due.clone(),
                        ..step.clone()
                    });
                }
            }
            plan.insert(&steps);
        }
    }
    Ok(())
}

/// False if the step needs a person, whose work cannot be foreseen.
async fn try_step(set: &mut EditedSet, step: &Step) -> Result<bool> {
    if matches!(step.action, Action::Recut { .. } | Action::Mend { .. }) {
        return Ok(false);
    }
    if let Some(edit) = set.snapshot.edit_for(step) {
        set.snapshot.apply(&edit);
    }
    while let Some(source) = set.lacking(step).await?
        && let Some(pin) = set.snapshot.pin_of(step).cloned()
    {
        let draft = set.draft(&pin, &source).await?;
        if !draft.review.is_resolved() {
            return Ok(false);
        }
        set.snapshot.bump(&pin, draft.commit);
    }
    Ok(true)
}
