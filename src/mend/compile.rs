//! Compiles a set with its drafted merges, before anything is committed, pushed or offered.

use crate::builds::{Builder, CompileScope, Reuse, Status};
use crate::collect::EditedSet;
use crate::decide::Compiled;
use crate::engine::Merge;
use crate::error::Result;
use crate::model::{Base, PinName, SelectedBase};

/// Checks what `mended` affects, or with none what every pin does. `set` has been evaluated on `tag`.
pub async fn compile(set: &EditedSet, tag: &Base, mended: Option<&PinName>) -> Result<Compiled> {
    let EditedSet {
        source,
        snapshot,
        report,
        ..
    } = set;
    let gates = snapshot.config.gate.iter().filter(|gate| gate.compiles());
    let gates: Vec<_> = gates.cloned().collect();
    let site = match &source.build_site {
        _ if gates.is_empty() => return Ok(Compiled::not("no compile gate is configured")),
        None => {
            return Ok(Compiled::not(
                "the pins' code waits for a maintainer's command",
            ));
        }
        Some(site) => site.clone(),
    };
    let outcomes = report.tags.iter().filter(|outcome| outcome.tag == tag.tag);
    let refused = outcomes
        .flat_map(|outcome| &outcome.pins)
        .filter(|pin| pin.merge == Merge::Refused);
    let refused: Vec<_> = refused.map(|outcome| &outcome.pin).collect();
    let mut plan = snapshot.plan();
    plan.fork.clone = source.clone.clone();
    match mended.filter(|pin| refused.contains(pin)) {
        // It still collides with another pin, which a later step sees to.
        Some(alone) => plan.pins.retain(|pin| pin.name() == *alone),
        None => plan.pins.retain(|pin| !refused.contains(&&pin.name())),
    }
    plan.target = None;
    plan.compile_scope = CompileScope {
        pins: mended.map(|pin| vec![pin.clone()]),
        is_quick: site.is_quick,
    };
    let base = snapshot
        .meta
        .base(&tag.tag)
        .cloned()
        .unwrap_or_else(|| SelectedBase::named(tag));
    let scripts = snapshot.scripts.for_merging();
    let work = move |builder: &Builder| -> Result<Vec<_>> {
        gates
            .iter()
            .map(|gate| builder.gate(&plan, gate, &base))
            .collect()
    };
    let (engine, progress) = (source.engine.clone(), source.progress.clone());
    let runs = Builder::run(
        engine,
        scripts,
        progress,
        site.machine,
        site.dir,
        Reuse::All,
        work,
    )
    .await?;

    let mut compiled = Compiled {
        is_quick: site.is_quick,
        ..Compiled::default()
    };
    for run in runs {
        let mut failures = run.steps.iter().flat_map(|step| &step.failure);
        let printed = failures
            .next()
            .map(|failure| format!(": {:.400}", failure.excerpt.trim()));
        let why = run.reason.as_ref();
        let why = why.map(|why| format!("{}: {why}{}", run.gate, printed.unwrap_or_default()));
        match run.compilation {
            Some(compilation) => {
                *compiled.units.get_or_insert(0) += compilation.affected;
                let errors = compilation.distinct_errors().cloned();
                compiled
                    .errors
                    .extend(errors.filter(|error| mended.is_none_or(|pin| error.involves(pin))));
                compiled.faults.extend(why);
            }
            None if run.status == Status::Failed => compiled.faults.extend(why),
            None => compiled.skipped.extend(why),
        }
    }
    Ok(compiled)
}
