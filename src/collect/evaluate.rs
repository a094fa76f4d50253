//! From gathered inputs to the report.

use super::{Snapshot, Source};
use crate::engine::calls::Evaluation;
use crate::engine::{self};
use crate::error::Result;
use crate::report::{Parts, Report, ReportMeta};

pub async fn evaluate(source: &Source, snapshot: &Snapshot) -> Result<Report> {
    let Snapshot {
        options, config, ..
    } = snapshot;
    source.say(match options.sim {
        true => format!(
            "Merging {} pins on {} tags",
            snapshot.entries.len(),
            snapshot.bases.len()
        ),
        false => "Auditing the set".into(),
    });
    let request = options.sim.then(|| engine::Request {
        bases: snapshot.bases.clone(),
        entries: snapshot.entries.clone(),
        baseline: snapshot.baseline_entries.clone(),
        aged: snapshot.aged.clone(),
        fallback_tags: snapshot.fallback_tags(),
        upstream: snapshot.meta.upstream.clone(),
        known_tags: snapshot.known_tags.clone(),
        blame_budget: options.blame.then_some(config.blame.budget),
    });
    let evaluation = Evaluation {
        request,
        facts: snapshot.audit_facts()?,
        whole_audit: options.audit,
    };
    let ((mut simulation, mut audit, changes), _) =
        source.engine.perform(&snapshot.rules(), evaluation).await?;
    super::fallback::confirm(source, snapshot, &mut simulation).await;

    if snapshot.baseline_entries.is_none() {
        audit.baseline = None;
    }
    let mut not_covered = snapshot.not_covered.clone();
    if options.sim && !config.platforms.is_empty() {
        not_covered.push(format!(
            "The nightly's builds for {}.",
            config.platforms.join(", ")
        ));
    }
    let mut report = Report::assemble(Parts {
        about: ReportMeta {
            seconds: (source.clock.now() - snapshot.started)
                .as_seconds_f64()
                .max(0.0),
            git_version: Some(crate::git::version()?.into()),
            ..snapshot.meta.clone()
        },
        pins: snapshot.set.pins.pins.clone(),
        aged: snapshot.aged.as_ref().map(|aged| aged.tag.clone()),
        policy: config.policy,
        simulation,
        audit,
        changes,
        not_covered,
    });
    // The audit's error speaks for such a pin in the verdict, but the nightly builds no tag either.
    if snapshot.require_whole_set().is_err() {
        report.tags.iter_mut().for_each(|tag| tag.ok = false);
    }
    Ok(report)
}
