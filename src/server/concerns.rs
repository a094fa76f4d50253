//! What an alert says: what broke, since which tag, and when the nightly will meet it.

use std::collections::{BTreeMap, HashSet};

use askama::Template;
use indexmap::IndexMap;
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::bodies::ROOM;
use super::records::nightly::NightlyRecord;
use super::records::offers::OffersRecord;
use super::records::watch::LastRepin;
use crate::builds::GateRun;
use crate::collect::Snapshot;
use crate::decide::{Forecast, Offers, RollingPull};
use crate::engine::audit::Level;
use crate::engine::{Effect, ModelledEdit};
use crate::error::{Error, Result};
use crate::github::redact;
use crate::mend::Archived;
use crate::model::{Candidate, TagName};
use crate::report::Subject;
use crate::report::{Failure, Fault, Part, Report, Text, fill, night_text, unmirrored_text};

pub const ALERT_MARKER: &str = "<!-- pinset alert -->";
const MAX_LISTED: usize = 20;

pub struct Alert {
    pub title: String,
    pub body: String,
    /// Each fault's line, by a key that stays the same for as long as the fault does.
    pub concerns: BTreeMap<String, Text>,
    /// Changes when what the alert says does.
    pub digest: String,
    /// Not all is known yet, so what was told earlier may still hold.
    pub hides_others: bool,
}

/// The nightly's schedule and its record.
#[derive(Clone, Copy)]
pub struct Nights<'a> {
    pub record: &'a NightlyRecord,
    pub now: Timestamp,
}

impl Nights<'_> {
    /// The start of the first nightly that meets a failure, which `arrives` with a young tag or
    /// has already.
    fn first_hit(self, arrives: Option<&Candidate>, snapshot: &Snapshot) -> Option<Timestamp> {
        let published = arrives.and_then(|tag| Timestamp::from_second(tag.published?).ok());
        let aged = published
            .and_then(|published| published.checked_add(snapshot.config.base.min_age).ok());
        self.record
            .nightly
            .next_start(aged.unwrap_or(self.now).max(self.now))
    }
}

#[derive(Template)]
#[template(path = "upkeep/alert.md")]
struct Parts<'a> {
    parts: &'a [Part],
}

pub fn markdown(parts: &[Part]) -> Result<String> {
    Ok(redact(&fill(&Parts { parts })?).into_owned())
}

pub fn list<'a>(lines: impl Iterator<Item = &'a Text>) -> Part {
    let mut lines: Vec<_> = lines.cloned().collect();
    // Pins that an audit rule says the same of share a line.
    let mut seen = HashSet::new();
    lines.retain(|line| seen.insert(line.plain()));
    if let more @ 1.. = lines.len().saturating_sub(MAX_LISTED) {
        lines.truncate(MAX_LISTED);
        lines.push(Text::new(format!(
            "and {more} more, which the `pinset` check lists"
        )));
    }
    Part::List(lines)
}

pub fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

impl Alert {
    /// For a set that cannot be tried at all, as when upstream has no usable tag.
    pub fn of_error(error: &Error) -> Result<Self> {
        Self::of_cause("pinset cannot check the pin set", error)
    }

    pub fn of_unreadable(report: &Report) -> Result<Self> {
        let problem = report.problem.clone();
        let error = &problem.map_or_else(|| Error::bug("the set is unreadable"), Error::from);
        match report.forecast_as_it_stands() {
            Forecast::Unknown { .. } => Self::of_error(error),
            _ => Self::of_cause("The pin set cannot be built", error),
        }
    }

    fn of_cause(title: &str, error: &Error) -> Result<Self> {
        let line = Text::new(format!("{}. Next step: {}.", error.cause, error.hint));
        let concerns = vec![(format!("error {}", error.cause), line)];
        Ok(Self {
            hides_others: true,
            ..Self::new(title.into(), concerns, Vec::new(), None)?
        })
    }

    /// `None` if nothing needs a person.
    pub fn of_report(
        snapshot: &Snapshot,
        report: &Report,
        archived: &Archived,
        repin: Option<&LastRepin>,
        offers: Option<&OffersRecord>,
        nights: Nights,
    ) -> Result<Option<Self>> {
        if let Subject::List(_) | Subject::Lists(_) = report.subject() {
            return Self::of_lists(report);
        }
        let failures = report.failures();
        let mut concerns: Vec<_> = failures
            .iter()
            .map(|failure| concern(failure, report, snapshot, archived))
            .collect();
        concerns.extend(archived.failed.iter().map(|pin| {
            (
                format!("mirror {}", pin.commit),
                unmirrored_text(&pin.pin, &pin.reason),
            )
        }));
        concerns.extend(snapshot.scripts_changed.iter().map(direct_edit));
        let uncompilable: Vec<_> = report
            .compile_runs()
            .filter(|run| run.does_not_compile())
            .collect();
        concerns.extend(compile_concerns(&uncompilable, report));
        let accepted = report.audit.iter().filter(|row| row.accepted.is_some());
        let stopping: Vec<_> = accepted.filter(|row| row.stops_the_nightly()).collect();
        concerns.extend(stopping.iter().map(|row| {
            let pins = Text::list(row.pin.iter().map(Text::code), 1);
            let line = format!(
                ": {}. That is accepted, but the nightly stops at it.",
                row.message
            );
            (format!("accepted {:?}", row.sha), pins.then(line))
        }));
        if nights.record.nightly.disabled.as_deref() == Some("disabled_inactivity") {
            let line = "GitHub has disabled the nightly's workflow after 60 idle days. Enable it \
                        under Actions.";
            concerns.push(("disabled".into(), Text::new(line)));
        }
        // Someone who gave the command has had the answer.
        if let Some(RollingPull::Blocked(error)) = repin.map(|last| &last.pull)
            && snapshot.config.repin.auto
        {
            let line = format!("The automatic repin is stuck: {}.", error.cause);
            concerns.push(("repin".into(), Text::new(line)));
        }
        let bad_night = nights.record.bad_night();
        concerns.extend(bad_night.map(|(start, score)| {
            let key = format!("night {start} {:?}", score.outcome);
            (key, night_text(start, score))
        }));
        if concerns.is_empty() {
            return Ok(None);
        }

        let on_tags = || failures.iter().filter(|failure| !failure.tags.is_empty());
        let upcoming: Option<Vec<_>> = on_tags()
            .map(|outcome| arrival(outcome, snapshot))
            .collect();
        let next = upcoming
            .as_ref()
            .and_then(|all| all.iter().min_by_key(|tag| tag.published));
        let has = |effect| on_tags().any(|failure| failure.fault.effect() == effect);
        let title = match (&upcoming, next) {
            _ if !stopping.is_empty() => "The nightly stops at an entry of the pin set".into(),
            _ if !has(Effect::Stops) && !uncompilable.is_empty() => {
                format!("The pin set does not compile on {}", uncompilable[0].tag)
            }
            _ if !has(Effect::Stops) && has(Effect::Unknown) => {
                "pinset cannot tell whether the pin set merges".into()
            }
            _ if !has(Effect::Stops) && has(Effect::Advisory) => {
                "The pin set has a fault that the nightly does not check".into()
            }
            (None, _) => "The pin set fails on the tag that the nightly builds".into(),
            _ if on_tags().count() < failures.len() => "The pin set fails its audit".into(),
            (_, Some(next)) => format!("The pin set will fail once {} has aged", next.base.tag),
            _ if concerns.len() == snapshot.scripts_changed.len() => {
                "The nightly has changed where pinset only models it".into()
            }
            _ => match bad_night {
                Some((start, score)) => {
                    let night = Text::time(start).plain();
                    format!("The nightly of {night}: {}", score.outcome.word())
                }
                None => "The pin set's upkeep needs attention".into(),
            },
        };
        let title = match nights.first_hit(next.copied(), snapshot) {
            Some(start) if on_tags().next().is_some() => {
                format!("{title} (nightly of {})", Text::time(start).plain())
            }
            _ => title,
        };
        let mut parts = repin
            .filter(|last| !last.found_nothing())
            .map_or_else(Vec::new, LastRepin::parts);
        parts.extend(offers.map_or(Ok(Vec::new()), OffersRecord::parts)?);
        let (progress, mut rest) = (LastRepin::progress(repin, offers), report.clone());
        let next = rest.take_in_progress(progress, Text::new("this issue"));
        parts.splice(
            ..0,
            next.map(|next| Part::Line(Text::new("Do next: ").and(next))),
        );
        concerns.extend(progress.offers.into_iter().flat_map(offer_concerns));
        let has_builds = report.verify.is_some() || !report.compare.is_empty();
        let evidence = Some(&rest).filter(|_| !failures.is_empty() || has_builds);
        Ok(Some(Self {
            // A proposal that is being drafted again for a new tag is no news when it comes back.
            hides_others: offers.is_none() && report.has_mends(),
            ..Self::new(title, concerns, parts, evidence)?
        }))
    }

    /// An entry that was merged or closed needs a person too, though the list still builds.
    fn of_lists(report: &Report) -> Result<Option<Self>> {
        let mut advice = report.list_advice();
        advice.retain(|advice| advice.level == Level::Error || advice.suggests_a_drop());
        let failing: Vec<_> = report.each_list().filter(|list| !list.ok).collect();
        let title = match failing[..] {
            _ if advice.is_empty() => return Ok(None),
            [] => format!(
                "{} has entries that were merged or closed",
                report.about.set_path
            ),
            [list] if list.problem.is_some() => format!("{} cannot be checked", list.list_name()),
            [list] => format!("{} cannot be built", list.list_name()),
            _ => format!("{} lists cannot be built or checked", failing.len()),
        };
        let concerns = advice.into_iter().map(|advice| {
            let key = format!("{} {}", advice.kind, advice.subject().plain());
            (key, advice.subject().then(": ").and(advice.seen).then("."))
        });
        Self::new(title, concerns.collect(), Vec::new(), Some(report)).map(Some)
    }

    fn new(
        title: String,
        concerns: Vec<(String, Text)>,
        mut parts: Vec<Part>,
        evidence: Option<&Report>,
    ) -> Result<Self> {
        parts.insert(0, list(concerns.iter().map(|(_, line)| line)));
        let ending = markdown(&[Part::line(
            "pinset edits this as things change, and closes it once all is well. \
             A comment on the alert issue can give commands, such as `/pinset fix`.",
        )])?;
        let mut body = markdown(&parts)?;
        if let Some(report) = evidence {
            let room = ROOM.saturating_sub(body.len() + ending.len());
            body += &report.alert_markdown(room)?;
        }
        body += &ending;
        Ok(Self {
            digest: digest(&format!("{title}{body}")),
            title,
            body,
            concerns: concerns.into_iter().collect(),
            hides_others: false,
        })
    }
}

fn concern(
    failure: &Failure,
    report: &Report,
    snapshot: &Snapshot,
    archived: &Archived,
) -> (String, Text) {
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
            let is_kept = |commit: &_| archived.kept.contains(commit);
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
    let when = match (arrival(failure, snapshot), failure.tags.first()) {
        (Some(next), _) => {
            let (tag, min_age) = (&next.base.tag, snapshot.config.base.min_age);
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
fn offer_concerns(offers: &Offers) -> Vec<(String, Text)> {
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
fn compile_concerns(runs: &[&GateRun], report: &Report) -> Vec<(String, Text)> {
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

fn direct_edit(ModelledEdit { path, blob }: &ModelledEdit) -> (String, Text) {
    let line = Text::code(path).then(
        " was edited without a pull request. pinset does not run it: check that its \
         configuration still describes the nightly, then close this.",
    );
    (format!("edit {path} {blob:?}"), line)
}

/// The young tag with which a failure will reach the nightly; `None` if it has already.
fn arrival<'a>(failure: &Failure, snapshot: &'a Snapshot) -> Option<&'a Candidate> {
    let aged = snapshot.aged.as_ref()?;
    let first = *failure.tags.first().filter(|tag| ***tag != aged.tag)?;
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
    let mut young = snapshot
        .candidates
        .iter()
        .skip_while(|tag| tag.base != *aged)
        .skip(1);
    young.find(|tag| tag.base.tag == *first || blamed.contains(&&tag.base.tag))
}
