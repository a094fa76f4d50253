//! The rules that need only the pin file and the manifest.

use std::collections::HashSet;

use super::rule::{COVERAGE, DUPLICATE, ENTRY_FORM, REPO_NOT_ALLOWED};
use super::{AuditRow, Coverage, Entries, Facts, Level};
use crate::config::CONFIG_PATH;
use crate::model::{FormProblem, Pin, PinName};
use crate::pinfile::Manifest;

/// What is wrong with the files as they are written: `entry-form` and `repo-not-allowed`.
pub fn form(entries: &Entries, facts: &Facts) -> Vec<AuditRow> {
    let set = &entries.pins;
    let row = |path: &str, problem: &FormProblem| {
        let named = set
            .pins
            .iter()
            .filter(|pin| Some(pin.name().short()) == problem.pin);
        let pin = named.min_by_key(|pin| pin.line != problem.line);
        AuditRow {
            pin: pin.map(Pin::name).or_else(|| problem.pin.clone()),
            sha: pin.map(|pin| pin.commit),
            path: Some(path.into()),
            line: Some(problem.line),
            ..ENTRY_FORM.row(&problem.message, &problem.fix)
        }
    };
    let mut rows: Vec<_> = set
        .form
        .iter()
        .map(|problem| row(&set.path, problem))
        .collect();
    if let Some(manifest) = &entries.manifest {
        rows.extend(
            manifest
                .form
                .iter()
                .map(|problem| row(&manifest.path, problem)),
        );
    }
    let strangers = || set.pins.iter().filter(|pin| !facts.allows(pin));
    let mut seen = HashSet::new();
    let repos = facts
        .configured_allow
        .iter()
        .chain(strangers().map(|pin| &pin.repo));
    let allow: Vec<_> = repos
        .filter(|repo| seen.insert(*repo))
        .map(|repo| format!("\"{repo}\""))
        .collect();
    let fix = format!(
        "open the pull request in the fork or upstream, or first merge a change that writes \
         `allow = [{}]` at the top of `{CONFIG_PATH}`",
        allow.join(", ")
    );
    // It shows which repository was taken for the fork, as a clone's origin may be another.
    let allowed = facts.allowed.iter().flatten().map(ToString::to_string);
    let allowed = Vec::from_iter(allowed).join(", ");
    for pin in strangers() {
        let message = format!(
            "{} is not on the allow list, so it was not fetched; the list has {allowed}",
            pin.repo
        );
        rows.push(AuditRow {
            path: Some(set.path.clone()),
            ..REPO_NOT_ALLOWED.about(pin, message, &fix)
        });
    }
    rows
}

pub(super) fn duplicates(pins: &[Pin]) -> impl Iterator<Item = AuditRow> {
    pins.iter().enumerate().filter_map(|(index, pin)| {
        let first = pins.iter().take(index).find(|first| first.same_pr(pin))?;
        let message = format!("line {} lists this pull request too", first.line);
        Some(DUPLICATE.about(
            pin,
            message,
            "keep one entry, at the commit that should ship",
        ))
    })
}

fn owns_feature(manifest: &Manifest, pin: &Pin) -> bool {
    let name = Some(pin.name().short());
    manifest
        .features
        .values()
        .any(|feature| feature.owner == name)
}

fn is_unchecked(manifest: &Manifest, pin: &Pin) -> bool {
    let name = pin.name().short();
    !owns_feature(manifest, pin) && manifest.unchecked.iter().any(|excuse| excuse.pin == name)
}

pub(super) fn count_coverage(pins: &[Pin], manifest: &Manifest) -> Coverage {
    let count = |is: fn(&Manifest, &Pin) -> bool| pins.iter().filter(|p| is(manifest, p)).count();
    Coverage {
        pins: pins.len(),
        checked: count(owns_feature),
        unchecked: count(is_unchecked),
    }
}

pub(super) fn coverage(pins: &[Pin], manifest: &Manifest) -> Vec<AuditRow> {
    let mut rows = Vec::new();
    for pin in pins {
        if !owns_feature(manifest, pin) && !is_unchecked(manifest, pin) {
            let fix = format!(
                "in `{}`, give it a feature with a check, or a reason under `unchecked`",
                manifest.path
            );
            rows.push(COVERAGE.about(pin, "the manifest does not account for this pin", fix));
        }
    }
    let mut warn_unless_pinned = |name: &PinName, line, entry: String, fix| {
        if !pins.iter().any(|pin| pin.name().short() == *name) {
            rows.push(AuditRow {
                level: Level::Warning,
                pin: Some(name.clone()),
                path: Some(manifest.path.clone()),
                line: Some(line),
                ..COVERAGE.row(format!("{entry} names a pin that is not in the set"), fix)
            });
        }
    };
    for (name, feature) in &manifest.features {
        if let Some(owner) = &feature.owner {
            let fix = "set its owner to null if upstream has the work; otherwise remove it";
            warn_unless_pinned(owner, feature.line, format!("the feature `{name}`"), fix);
        }
    }
    for entry in &manifest.unchecked {
        let what = "an `unchecked` entry".into();
        warn_unless_pinned(&entry.pin, entry.line, what, "remove it");
    }
    rows
}
