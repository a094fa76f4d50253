//! The phrases that titles, annotations and tables share, as plain text.

use std::fmt::Display;

use serde::Serialize;

use super::Report;
use crate::decide::{Failure, Fault};
use crate::engine::{
    BlamedCommit, Cause, Effect, MISSING_SCRIPT_RULE, Merge, NextStep, PinOutcome, TagOutcome,
};
use crate::model::{PinName, PrNumber, TagName};

/// `1 pin`, `2 pins`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// `a, b and 7 more`.
pub fn list(items: &[impl Display], most: usize) -> String {
    let shown: Vec<_> = items.iter().take(most).map(ToString::to_string).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Whether a character can drive a terminal, break a line or reorder the text around it.
pub fn is_disruptive(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One harmless line of at most `bytes`, which ends in `…` if it was cut.
pub fn clip(text: &str, bytes: usize) -> String {
    let mut line = String::new();
    for c in text.chars() {
        line.push(match c {
            '\n' | '\r' | '\t' => ' ',
            c if is_disruptive(c) => char::REPLACEMENT_CHARACTER,
            c => c,
        });
        if line.len() > bytes {
            line.truncate(line.floor_char_boundary(bytes.saturating_sub('…'.len_utf8())));
            line.push('…');
            break;
        }
    }
    line
}

/// Harmless lines, uncut, with spaces for tabs.
pub fn harmless_lines(text: &str) -> String {
    let line = |line: &str| clip(&line.replace('\t', "    "), usize::MAX);
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// How one pin fared on one tag, worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Refused,
    /// It merged, but its contract is broken.
    Broken,
    /// It merged intact, but has a part in a merge check's finding.
    Finding,
    /// pinset cannot tell whether it merges in the nightly's checkout.
    Unknown,
    Additive,
    Skipped,
    /// The mix already held it.
    Noop,
    Clean,
}

impl State {
    pub const ALL: [Self; 8] = [
        Self::Refused,
        Self::Broken,
        Self::Finding,
        Self::Unknown,
        Self::Additive,
        Self::Skipped,
        Self::Noop,
        Self::Clean,
    ];

    pub fn on(tag: &TagOutcome, outcome: &PinOutcome) -> Self {
        let mut findings = tag
            .findings
            .iter()
            .filter(|finding| finding.pins.contains(&outcome.pin));
        let is_in_doubt = findings.all(|finding| finding.effect == Effect::Unknown);
        match Self::of_merge(outcome) {
            Self::Additive | Self::Clean if tag.is_failed_by(outcome) && is_in_doubt => {
                Self::Unknown
            }
            Self::Additive | Self::Noop | Self::Clean if tag.is_failed_by(outcome) => Self::Finding,
            state => state,
        }
    }

    /// For a table that shows the merge checks apart.
    pub(super) fn of_merge(outcome: &PinOutcome) -> Self {
        match outcome.merge {
            Merge::Refused => Self::Refused,
            Merge::Skipped => Self::Skipped,
            _ if outcome.failed() => Self::Broken,
            Merge::Additive => Self::Additive,
            Merge::Clean if outcome.noop => Self::Noop,
            Merge::Clean => Self::Clean,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Broken => "loses work",
            Self::Finding => "fails a check",
            Self::Unknown => "not known",
            Self::Additive => "additive",
            Self::Skipped => "skipped",
            Self::Noop => "already in",
            Self::Clean => "clean",
        }
    }
}

/// Something to blame.
pub enum Culprit {
    UpstreamPull(PrNumber),
    Other(String),
}

impl<'a> Fault<'a> {
    /// The files in which it shows.
    pub fn files(self) -> Vec<&'a str> {
        let mut files: Vec<&str> = match self {
            Self::Refused(outcome) => outcome
                .conflicts
                .iter()
                .filter(|file| !file.resolved)
                .map(|file| &*file.path)
                .collect(),
            Self::Contract(outcome) => outcome
                .contract
                .problems
                .iter()
                .map(|problem| &*problem.path)
                .collect(),
            Self::Finding(finding) => vec![&finding.path],
            Self::Collision(collision) => collision.files.iter().map(|path| &**path).collect(),
            Self::Audit(_) => Vec::new(),
        };
        files.sort_unstable();
        files.dedup();
        files
    }
}

impl Report {
    pub(super) fn pin_list(&self, pins: &[PinName]) -> String {
        let labels: Vec<_> = pins.iter().map(|pin| self.about.pin_label(pin)).collect();
        list(&labels, 4)
    }

    /// Some of the report's tags, in few words.
    pub fn tag_span(&self, tags: &[&TagName]) -> String {
        let all: Vec<_> = self.tags.iter().map(|tag| &tag.tag).collect();
        match tags {
            [first, second] => format!("{first} and {second}"),
            [first, _, .., last] if all.windows(tags.len()).any(|run| run == tags) => {
                format!("{} tags, {first} to {last}", tags.len())
            }
            _ => list(tags, 3),
        }
    }

    /// A failure in one clause.
    pub(super) fn describe(&self, failure: &Failure) -> String {
        let pins = self.pin_list(failure.fault.pins());
        let tags = self.tag_span(&failure.tags);
        let unseen = match failure.fault.effect() {
            Effect::Advisory => ", which the nightly does not check",
            Effect::Stops | Effect::Unknown => "",
        };
        match failure.fault {
            Fault::Refused(_) => format!("{pins} is refused on {tags}"),
            Fault::Contract(_) => format!("{pins} loses work in the merge on {tags}{unseen}"),
            Fault::Finding(finding) if finding.effect == Effect::Unknown => {
                format!(
                    "pinset cannot tell whether {pins} merges into {} on {tags}",
                    finding.path
                )
            }
            Fault::Finding(finding) if finding.rule == MISSING_SCRIPT_RULE => {
                format!("The nightly calls {}, which is missing", finding.path)
            }
            Fault::Finding(finding) => {
                format!("{} in {} on {tags}{unseen}", finding.rule, finding.path)
            }
            Fault::Collision(collision) => {
                let other = self.about.pin_label(&collision.with);
                format!("{pins} collides with {other} on {tags}")
            }
            Fault::Audit(row) if pins.is_empty() => format!("Audit error {}", row.rule),
            Fault::Audit(row) => format!("Audit error {} on {pins}", row.rule),
        }
    }

    /// Each thing that is to blame for a fault.
    pub(super) fn broken_by(&self, fault: Fault) -> Vec<Culprit> {
        let words = match fault {
            Fault::Refused(outcome) => {
                let causes = outcome.cause.iter().flat_map(|cause| self.causes(cause));
                let causes: Vec<_> = causes
                    .chain(outcome.reason.clone().map(Culprit::Other))
                    .collect();
                if !causes.is_empty() {
                    return causes;
                }
                "a conflict (not traced)".into()
            }
            Fault::Contract(outcome) => match &outcome.rewriters()[..] {
                [] => "the merge, which lost some of its work".into(),
                pins => format!("{}, which rewrote its lines", self.pin_list(pins)),
            },
            Fault::Collision(collision) => {
                let other = self.about.pin_label(&collision.with);
                format!("pin {other}, once that merges again")
            }
            Fault::Finding(_) | Fault::Audit(_) => self.pin_list(fault.pins()),
        };
        vec![Culprit::Other(words)]
    }

    fn causes(&self, cause: &Cause) -> Vec<Culprit> {
        if !cause.follows.is_empty() {
            let pins = self.pin_list(&cause.follows);
            return vec![Culprit::Other(format!("{pins}, which it contains"))];
        }
        if matches!(cause.next_step, NextStep::Recut { .. }) {
            return vec![Culprit::Other(
                "its own history, which is not upstream's".into(),
            )];
        }
        // Of the commits around a pin's own squash, only the one that first broke it matters.
        if let Some(squash) = cause.commits.iter().find(|commit| commit.own_squash)
            && matches!(cause.next_step, NextStep::Drop { .. })
        {
            return match (cause.commits.first(), &squash.first_tag) {
                (Some(first), Some(tag)) if first.first_tag != squash.first_tag => {
                    let sha = squash.sha.short();
                    let then = format!("then its own squash `{sha}` in {tag}");
                    vec![culprit(first), Culprit::Other(then)]
                }
                _ => vec![culprit(squash)],
            };
        }
        let commits = cause.commits.iter().map(culprit);
        let pins = self.pin_list(&cause.pins);
        let pins = match cause.pins.len() {
            0 => None,
            1 => Some(format!("pin {pins}")),
            _ if cause.as_group => Some(format!("pins {pins} together")),
            _ => Some(format!("pins {pins}")),
        };
        pins.map(Culprit::Other)
            .into_iter()
            .chain(commits)
            .collect()
    }
}

fn culprit(commit: &BlamedCommit) -> Culprit {
    let sha = commit.sha.short();
    match commit.pr {
        _ if commit.own_squash => Culprit::Other(format!("its own squash `{sha}`")),
        Some(number) => Culprit::UpstreamPull(number),
        None => Culprit::Other(format!("`{sha}`")),
    }
}
