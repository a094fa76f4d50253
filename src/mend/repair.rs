//! Repairs a draft round by round, for as long as the compiler finds errors that have a repair.

use super::compile;
use crate::builds::CompileError;
use crate::collect::EditedSet;
use crate::engine::draft::Drafting;
use crate::engine::repair::{Learning, Repairs, Symptom};
use crate::error::Result;
use crate::model::Base;

/// One error can hide another. No real case has needed more than two rounds.
const MAX_ROUNDS: usize = 4;

/// The repairs with which the draft compiles on `tag`, those that `drafting` has among them.
/// `None` if none are found. `set` has the pin, at whatever commit.
pub async fn repair(
    set: &EditedSet,
    mut drafting: Drafting,
    tag: &Base,
) -> Result<Option<Repairs>> {
    let (name, mut blamed) = (drafting.pin.name(), Vec::new());
    let Some(listed) = set.snapshot.shipping(&name) else {
        return Ok(None);
    };
    for round in 0..=MAX_ROUNDS {
        let mut trial = set.clone();
        trial.snapshot = set.snapshot.only_on(tag);
        let draft = trial.draft_as(drafting.clone()).await?;
        if !draft.review.is_resolved() {
            break;
        }
        trial.snapshot.bump(listed, draft.commit);
        trial.evaluate().await?;
        let compiled = compile(&trial, tag, Some(&name)).await?;
        if compiled.passes() {
            return Ok(compiled.units.map(|_| drafting.repairs));
        }
        let causes = compiled.errors.iter().flat_map(|error| &error.cause);
        for commit in causes.flat_map(|cause| &cause.commits) {
            blamed.extend((!blamed.contains(&commit.sha)).then_some(commit.sha));
        }
        let learning = Learning {
            draft: draft.commit,
            pin: drafting.pin.commit,
            source: drafting.source.commit(),
            blamed: blamed.clone(),
            symptoms: compiled.errors.iter().map(symptom).collect(),
        };
        let more = trial.source.engine.ask(learning).await?;
        if more.is_empty() || round == MAX_ROUNDS {
            break;
        }
        drafting.repairs.edits.extend(more);
    }
    Ok(None)
}

fn symptom(error: &CompileError) -> Symptom {
    Symptom {
        path: error.path.clone(),
        code: error.code.clone(),
        message: format!("{} {}", error.message, error.note),
    }
}
