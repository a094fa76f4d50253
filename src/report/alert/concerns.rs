//! An alert's lines. Each has a key that stays the same for as long as its fault does.

use indexmap::IndexMap;
use jiff::Timestamp;

use super::AlertFacts;
use crate::builds::GateRun;
use crate::decide::{Offers, Outlook};
use crate::engine::{Effect, ModelledEdit};
use crate::model::{Candidate, TagName};
use crate::report::{Failure, Fault, Report, Text};

pub(super) fn concern(failure: &Failure, report: &Report, facts: &AlertFacts) -> (String, Text) {
    let (key, what) = match failure.fault {
        Fault::Refused(pin) => (
            format!("refused {}", pin.sha),
            Text::new(format!("{} does not merge", pin.pin)),
        ),
        Fault::Contract(pin) => (
            format!("contract {}", pin.sha),
            Text::new(format!("{} loses part of its work", pin.pin)),
        ),
        Fault::Finding(finding) => (
            format!("{} {} {}", finding.rule, finding.path, finding.subject),
            Text::code(&finding.path).then(format!(" fails `{}`", finding.rule)),
        ),
        Fault::Collision(pair) => (
            format!("collision {} {}", pair.pin, pair.with),
            Text::new(format!("{} collides with {}", pair.pin, pair.with)),
        ),
        Fault::Audit(row) => {
            let subject = row
                .pin
                .as_ref()
                .map_or_else(|| "The set".into(), ToString::to_string);
            let alike = report
                .audit
                .iter()
                .filter(|other| (&other.rule, &other.message) == (&row.rule, &row.message))
                .filter_map(|other| other.pin.as_ref().map(Text::code));
            let subjects = match alike.collect::<Vec<_>>() {
                all if all.len() > 1 => Text::list(all.into_iter(), 4),
                _ => Text::new(&subject),
            };
            let mut line = subjects.then(format!(": {}.", row.message));
            let is_kept = |commit: &_| facts.archived.kept.contains(commit);
            if let Some(commit) = row
                .sha
                .filter(|commit| row.rule == "not-in-pr" && is_kept(commit))
            {
                line = line.then(format!(
                    " The fork keeps the commit at `refs/pins/{commit}`."
                ));
            }
            return (format!("{} {subject} {:?}", row.rule, row.sha), line);
        }
    };
    let when = match (arrival(failure, facts.outlook), failure.tags.first()) {
        (Some(next), _) => {
            let (tag, min_age) = (&next.base.tag, facts.outlook.min_age);
            let time = next
                .published
                .and_then(|published| Timestamp::from_second(published).ok())
                .and_then(|published| published.checked_add(min_age).ok())
                .map(|aged| aged.strftime(" at %Y-%m-%d %H:%M UTC").to_string())
                .unwrap_or_default();
            format!(" on {tag}, which becomes the aged tag{time}.")
        }
        (None, Some(aged)) => match (failure.fault.effect(), &report.fallback_tag) {
            (Effect::Stops, Some(fallback)) => {
                format!(
                    " on {aged}, the aged tag: the nightly falls back to {fallback} until it is mended."
                )
            }
            (Effect::Stops, None) => {
                format!(" on {aged}, the aged tag: the nightly fails until it is mended.")
            }
            (Effect::Unknown, _) => format!(" on {aged}, the aged tag: the nightly may fail."),
            (Effect::Advisory, _) => {
                format!(" on {aged}, the aged tag: the nightly will not notice.")
            }
        },
        (None, None) => ".".into(),
    };
    (key, what.then(when).then(" ").and(report.origin(failure)))
}

/// A new concern gets a comment, so nobody has to watch the issue for these.
pub(super) fn offer_concerns(offers: &Offers) -> Vec<(String, Text)> {
    let outgrown = offers.outgrown.iter().map(|(pin, tag)| {
        let line = format!("The accepted repin of {pin} is no longer enough: it fails on {tag}.");
        (format!("outgrown {pin}"), Text::new(line))
    });
    let ready = offers.acceptable().map(|(offer, id)| {
        let compiled = offer.effects.iter().flat_map(|effects| &effects.compiled);
        let compiled: String = compiled.map(|compiled| compiled.sentence()).collect();
        let line = format!(
            "A proposal for {} waits for one approval, in this issue's text. {compiled}",
            offer.pin.name()
        );
        (format!("offer {id}"), Text::new(line))
    });
    outgrown.chain(ready).collect()
}

/// One for each pin and file, on the first tag that has an error there.
pub(super) fn compile_concerns(runs: &[&GateRun], report: &Report) -> Vec<(String, Text)> {
    let mut concerns = IndexMap::new();
    for run in runs {
        let heading = Text::new(format!("The set does not compile on {}: ", run.tag));
        for error in run.compile_errors() {
            let key = format!("compile {:?} {}", error.pin, error.path);
            concerns
                .entry(key)
                .or_insert_with(|| heading.clone().and(error.text(&report.about)));
        }
        if let Some(why) = &run.reason {
            concerns
                .entry(format!("compile {why}"))
                .or_insert(heading.then(format!("{why}.")));
        }
    }
    concerns.into_iter().collect()
}

pub(super) fn direct_edit(ModelledEdit { path, blob }: &ModelledEdit) -> (String, Text) {
    let line = Text::code(path).then(
        " was edited without a pull request. pinset does not run it: check that its \
         configuration still describes the nightly, then close this.",
    );
    (format!("edit {path} {blob:?}"), line)
}

/// The young tag with which a failure will reach the nightly; `None` if it has already.
pub(super) fn arrival<'a>(failure: &Failure, outlook: Outlook<'a>) -> Option<&'a Candidate> {
    let aged = outlook.aged?;
    let first = *failure.tags.first().filter(|tag| **tag != aged)?;
    // A long window is only sampled, and blame may know an earlier tag than any that was tried.
    let blamed: Vec<&TagName> = match failure.fault {
        Fault::Refused(pin) => pin
            .cause
            .iter()
            .flat_map(|cause| &cause.commits)
            .filter_map(|commit| commit.first_tag.as_ref())
            .collect(),
        _ => Vec::new(),
    };
    let mut young = outlook
        .candidates
        .iter()
        .skip_while(|tag| tag.base.tag != *aged)
        .skip(1);
    young.find(|tag| tag.base.tag == *first || blamed.contains(&&tag.base.tag))
}
