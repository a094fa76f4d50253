//! From the lists' snapshots to their reports, and the report that sums them up.

use super::{ListKind, ListSnapshot, Lists, contents};
use crate::collect::{Snapshot, Source};
use crate::engine::audit::{Audit, PinChange};
use crate::engine::calls::{ListEvaluation, ListQuery};
use crate::engine::{Request, Simulation, TagOutcome};
use crate::error::{Error, ErrorKind, Result};
use crate::model::TreeId;
use crate::report::{Parts, Report, ReportMeta};

pub async fn evaluate(source: &Source, file: &Snapshot, lists: &Lists) -> Result<Report> {
    source.say(format!("Merging the lists of {}", file.meta.set_path));
    let mut answers = match merge(source, lists).await {
        // The engine read a commit that is older than all merge bases.
        Err(error)
            if error.kind == ErrorKind::Damaged
                && source.is_online()
                && !source.mirror.is_damaged().await =>
        {
            for list in &lists.lists {
                contents::fetch_whole(source, &list.needs).await?;
            }
            merge(source, lists).await?
        }
        answers => answers?,
    }
    .into_iter();

    let seconds = source
        .clock
        .now()
        .duration_since(file.started)
        .as_secs_f64()
        .max(0.0);
    let about = |snapshot: &Snapshot| ReportMeta {
        seconds,
        local_flags: file.meta.local_flags.clone(),
        ..snapshot.meta.clone()
    };
    let mut reports = Vec::new();
    for ListSnapshot { snapshot, kind, .. } in &lists.lists {
        let (simulation, audit, changes) = match kind {
            ListKind::Broken(problem) => {
                reports.push(Report::broken(about(snapshot), problem.clone()));
                continue;
            }
            ListKind::BaseOnly(tree) => (unmerged(snapshot, *tree), Default::default(), Vec::new()),
            ListKind::Merges(_) => answers
                .next()
                .ok_or_else(|| Error::bug("a list has no answer"))?,
        };
        reports.push(Report::assemble(Parts {
            about: about(snapshot),
            pins: snapshot.set.pins.pins.clone(),
            aged: snapshot.aged.as_ref().map(|base| base.tag.clone()),
            policy: snapshot.config.policy,
            simulation,
            audit,
            changes,
            not_covered: snapshot.not_covered.clone(),
        }));
    }
    let parts = Parts {
        about: about(file),
        policy: file.config.policy,
        not_covered: file.not_covered.clone(),
        ..Parts::default()
    };
    Ok(Report::of_lists(parts, reports))
}

/// An answer for each list that merges something.
async fn merge(source: &Source, lists: &Lists) -> Result<Vec<(Simulation, Audit, Vec<PinChange>)>> {
    let (mut queries, mut rules) = (Vec::new(), None);
    for list in lists
        .lists
        .iter()
        .filter(|list| matches!(list.kind, ListKind::Merges(_)))
    {
        rules.get_or_insert_with(|| list.snapshot.rules());
        queries.push(ListQuery {
            // There is no earlier tag to fall back to.
            request: list.snapshot.request().map(|request| Request {
                aged: None,
                ..request
            }),
            facts: list.snapshot.audit_facts()?,
            recipes: list.recipes.clone(),
        });
    }
    let Some(rules) = rules else {
        return Ok(Vec::new());
    };
    let engine = source.reading_lists().engine;
    Ok(engine.perform(&rules, ListEvaluation(queries)).await?.0)
}

fn unmerged(snapshot: &Snapshot, tree: TreeId) -> Simulation {
    let bases = snapshot.bases.iter().filter(|_| snapshot.options.sim);
    Simulation {
        tags: bases.map(|base| TagOutcome::bare(base, tree)).collect(),
        ..Simulation::default()
    }
}
