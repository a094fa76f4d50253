//! What an alert says: what broke, since which tag, and when the nightly will meet it.

mod concerns;

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;

use super::{MendingProgress, Part, Report, Subject, Text, night_text, unmirrored_text};
use crate::decide::{Archived, Forecast, Outlook, RollingPull, Score};
use crate::engine::audit::Level;
use crate::engine::{Effect, ModelledEdit};
use crate::error::{Error, Result};
use crate::model::{Candidate, Nightly};
use concerns::{arrival, compile_concerns, concern, direct_edit, offer_concerns};

pub const UNWATCHED: &str = "The set is no longer watched.";
pub const PASSES_AGAIN: &str = "The set passes again.";
const MAX_LISTED: usize = 20;

pub struct Alert {
    pub title: String,
    pub body: String,
    /// Each fault's line, by a key that stays the same for as long as the fault does.
    pub concerns: BTreeMap<String, Text>,
    /// Not all is known yet, so what was told earlier may still hold.
    pub hides_others: bool,
}

/// What an alert rests on, besides the report.
pub struct AlertFacts<'a> {
    pub outlook: Outlook<'a>,
    pub scripts_changed: &'a [ModelledEdit],
    pub archived: &'a Archived,
    pub repins_by_itself: bool,
    pub progress: MendingProgress<'a>,
    /// Whether the proposals for this run have been worked out, or given up.
    pub has_offers: bool,
    pub nightly: &'a Nightly,
    /// The start and the score of the latest night, if that calls for an alert.
    pub bad_night: Option<(Timestamp, &'a Score)>,
    pub now: Timestamp,
}

impl AlertFacts<'_> {
    /// The start of the first nightly that meets a failure, which `arrives` with a young tag or
    /// has already.
    fn first_hit(&self, arrives: Option<&Candidate>) -> Option<Timestamp> {
        let published = arrives.and_then(|tag| Timestamp::from_second(tag.published?).ok());
        let aged = published.and_then(|published| published.checked_add(self.outlook.min_age).ok());
        self.nightly
            .next_start(aged.unwrap_or(self.now).max(self.now))
    }
}

/// The comment that tells of concerns which the issue did not have before.
pub fn news<'a>(lines: impl Iterator<Item = &'a Text>) -> [Part; 2] {
    [Part::line("New:"), list(lines)]
}

pub fn copy_of(issue: impl std::fmt::Display) -> String {
    format!("This is a copy of #{issue}.")
}

/// What is put above the text of an alert that is closed.
pub fn closing_preface(why: &str) -> String {
    format!("**{why}** What follows is the last alert.\n\n---\n")
}

fn list<'a>(lines: impl Iterator<Item = &'a Text>) -> Part {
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

    /// `None` if nothing needs a person. Its body takes about `room` bytes at most.
    pub fn of_report(report: &Report, facts: &AlertFacts, room: usize) -> Result<Option<Self>> {
        let AlertFacts {
            archived,
            progress,
            bad_night,
            ..
        } = *facts;
        if let Subject::List(_) | Subject::Lists(_) = report.subject() {
            return Self::of_lists(report, room);
        }
        let failures = report.failures();
        let mut concerns: Vec<_> = failures
            .iter()
            .map(|failure| concern(failure, report, facts))
            .collect();
        concerns.extend(archived.failed.iter().map(|pin| {
            (
                format!("mirror {}", pin.commit),
                unmirrored_text(&pin.pin, &pin.reason),
            )
        }));
        concerns.extend(facts.scripts_changed.iter().map(direct_edit));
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
        if facts.nightly.disabled.as_deref() == Some("disabled_inactivity") {
            let line = "GitHub has disabled the nightly's workflow after 60 idle days. Enable it \
                        under Actions.";
            concerns.push(("disabled".into(), Text::new(line)));
        }
        // Someone who gave the command has had the answer.
        if let Some(RollingPull::Blocked(error)) = progress.pull
            && facts.repins_by_itself
        {
            let line = format!("The automatic repin is stuck: {}.", error.cause);
            concerns.push(("repin".into(), Text::new(line)));
        }
        concerns.extend(bad_night.map(|(start, score)| {
            let key = format!("night {start} {:?}", score.outcome);
            (key, night_text(start, score))
        }));
        if concerns.is_empty() {
            return Ok(None);
        }

        let on_tags = || failures.iter().filter(|failure| !failure.tags.is_empty());
        let upcoming: Option<Vec<_>> = on_tags()
            .map(|outcome| arrival(outcome, facts.outlook))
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
            _ if concerns.len() == facts.scripts_changed.len() => {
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
        let title = match facts.first_hit(next.copied()) {
            Some(start) if on_tags().next().is_some() => {
                format!("{title} (nightly of {})", Text::time(start).plain())
            }
            _ => title,
        };
        let mut parts = if progress.found_nothing() {
            Vec::new()
        } else {
            progress.repin_parts()
        };
        if let Some(offers) = progress.offers {
            parts.extend(offers.parts(room / 2)?);
        }
        let mut rest = report.clone();
        let next = rest.take_in_progress(progress, Text::new("this issue"));
        parts.splice(
            ..0,
            next.map(|next| Part::Line(Text::new("Do next: ").and(next))),
        );
        concerns.extend(progress.offers.into_iter().flat_map(offer_concerns));
        let has_builds = report.verify.is_some() || !report.compare.is_empty();
        let evidence = Some((&rest, room)).filter(|_| !failures.is_empty() || has_builds);
        Ok(Some(Self {
            // A proposal that is being drafted again for a new tag is no news when it comes back.
            hides_others: !facts.has_offers && report.has_mends(),
            ..Self::new(title, concerns, parts, evidence)?
        }))
    }

    /// An entry that was merged or closed needs a person too, though the list still builds.
    fn of_lists(report: &Report, room: usize) -> Result<Option<Self>> {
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
        Self::new(title, concerns.collect(), Vec::new(), Some((report, room))).map(Some)
    }

    fn new(
        title: String,
        concerns: Vec<(String, Text)>,
        mut parts: Vec<Part>,
        evidence: Option<(&Report, usize)>,
    ) -> Result<Self> {
        parts.insert(0, list(concerns.iter().map(|(_, line)| line)));
        let ending = Part::all_as_markdown(&[Part::line(
            "pinset edits this as things change, and closes it once all is well. \
             A comment on the alert issue can give commands, such as `/pinset fix`.",
        )])?;
        let mut body = Part::all_as_markdown(&parts)?;
        if let Some((report, room)) = evidence {
            let room = room.saturating_sub(body.len() + ending.len());
            body += &report.alert_markdown(room)?;
        }
        body += &ending;
        Ok(Self {
            title,
            body,
            concerns: concerns.into_iter().collect(),
            hides_others: false,
        })
    }
}
