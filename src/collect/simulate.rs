//! One pass of the engine over a snapshot, and the report of it.

use super::{Snapshot, Source};
use crate::config::NightlyRule;
use crate::engine;
use crate::engine::calls::Evaluation;
use crate::error::{ErrorKind, Result};
use crate::report::{NOT_COMPILED, Parts, Report, ReportMeta};

/// For a set that is being mended: the plan does not look ahead, and no fallback is sought.
pub(super) async fn evaluate_once(source: &Source, snapshot: &Snapshot) -> Result<Report> {
    evaluate_with_working_scripts(source, snapshot, false).await
}

pub(super) async fn evaluate_with_working_scripts(
    source: &Source,
    snapshot: &Snapshot,
    with_fallback: bool,
) -> Result<Report> {
    match evaluate_as_it_is(source, snapshot, with_fallback).await {
        // A script that hangs must not block the change that stops using it.
        Err(error) if matches!(error.kind, ErrorKind::Input | ErrorKind::TimedOut) => {
            let mut snapshot = snapshot.clone();
            let note = snapshot.scripts.adopt_proposed(&error).ok_or(error)?;
            snapshot.not_covered.push(note);
            evaluate_as_it_is(source, &snapshot, with_fallback).await
        }
        result => result,
    }
}

pub(super) async fn evaluate_as_it_is(
    source: &Source,
    snapshot: &Snapshot,
    with_fallback: bool,
) -> Result<Report> {
    let Snapshot {
        options, config, ..
    } = snapshot;
    source.say(if options.sim {
        format!(
            "Merging {} pins on {} tags",
            snapshot.entries.len(),
            snapshot.bases.len()
        )
    } else {
        "Auditing the set".into()
    });
    let mut request = snapshot.request();
    if let Some(request) = request.as_mut().filter(|_| !with_fallback) {
        request.fallback_tags.clear();
    }
    let evaluation = Evaluation {
        request,
        facts: snapshot.audit_facts()?,
        whole_audit: options.audit,
    };
    let ((mut simulation, mut audit, changes), _) =
        source.engine.perform(&snapshot.rules(), evaluation).await?;
    super::fallback::confirm(source, snapshot, &mut simulation).await?;

    if snapshot.baseline_entries.is_none() {
        audit.baseline = None;
    }
    let mut not_covered = snapshot.not_covered.clone();
    let nightly = &snapshot.scripts.nightly;
    not_covered.extend(nightly.not_covered().filter(|_| options.sim));
    if options.sim && !snapshot.entries.is_empty() {
        let why = match config.gate.iter().find(|gate| gate.compiles()) {
            Some(gate) => format!(
                "this only merges, and `pinset verify --gate {}` compiles",
                gate.name
            ),
            None => "no compile gate is configured".into(),
        };
        not_covered.push(format!("{NOT_COMPILED}: {why}."));
    }
    if options.sim && !config.platforms.is_empty() {
        not_covered.push(format!(
            "The nightly's builds for {}.",
            config.platforms.join(", ")
        ));
    }
    let mut report = Report::assemble(Parts {
        about: ReportMeta {
            seconds: source
                .clock
                .now()
                .duration_since(snapshot.started)
                .as_secs_f64()
                .max(0.0),
            git_version: Some(crate::git::version()?.into()),
            contract_off: nightly.rules.contract == NightlyRule::Off,
            merge_checks_off: nightly.rules.extra_checks.is_empty()
                && match nightly.rules.merge_checks {
                    NightlyRule::BuiltIn => config.checks.are_off(),
                    ref rule => *rule == NightlyRule::Off,
                },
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
    report
        .plan
        .set_ages(&snapshot.candidates, config.base.min_age);
    // The audit's error speaks for such a pin in the verdict, but the nightly builds no tag either.
    if snapshot.require_whole_set().is_err() {
        report.tags.iter_mut().for_each(|tag| tag.ok = false);
    }
    Ok(report)
}

impl Snapshot {
    /// `None` for an audit alone.
    pub(super) fn request(&self) -> Option<engine::Request> {
        self.options.sim.then(|| engine::Request {
            bases: self.bases.clone(),
            entries: self.entries.clone(),
            baseline: self.baseline_entries.clone(),
            aged: self.aged.clone(),
            fallback_tags: self.fallback_tags(),
            upstream: self.meta.upstream.clone(),
            known_tags: self.known_tags.clone(),
            blame_budget: self.options.blame.then_some(self.config.blame.budget),
        })
    }
}
