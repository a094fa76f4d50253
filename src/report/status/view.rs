//! The status in words.

use jiff::{SignedDuration, Timestamp};

use super::{ListStatus, NightlyState, PinStatus, PullVerdict, Status};
use crate::decide::Forecast;
use crate::error::{Error, Result};
use crate::report::markup::{Part, Section, Table, Text, Tone};
use crate::report::render;
use crate::report::view::View;
use crate::report::wording::{State, count};

/// The headings of `PinStatus::cells`.
pub const PIN_COLUMNS: [&str; 4] = ["in the set", "at this commit", "broke", "upstream has"];

impl NightlyState {
    pub fn tone(self) -> Tone {
        match self {
            Self::Builds => Tone::Good,
            Self::Unknown | Self::FallsBack => Tone::Warning,
            Self::Fails => Tone::Bad,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Builds => "Builds",
            Self::Unknown => "Unknown",
            Self::FallsBack => "Falls back",
            Self::Fails => "Fails",
        }
    }
}

impl PullVerdict {
    pub fn text(self) -> Text {
        match self {
            Self::Success => Text::toned(Tone::Good, "Passed"),
            Self::Neutral => Text::toned(Tone::Warning, "Warning"),
            Self::Failure => Text::toned(Tone::Bad, "Failed"),
            Self::Trouble => Text::toned(Tone::Bad, "No verdict"),
            Self::Pending => Text::new("Running"),
        }
    }
}

impl Status {
    /// It is "Builds" only if the tree was compiled.
    pub fn word(&self) -> &'static str {
        match self.state {
            NightlyState::Builds if self.lists.iter().any(|list| list.compiled.is_none()) => {
                "Merges"
            }
            state => state.word(),
        }
    }

    pub(super) fn summary(&self) -> String {
        let subject = match self.starts_at {
            Some(_) => "The next nightly",
            None => "A build that starts now",
        };
        let lists = count(self.lists.len(), "list");
        let worst = self.state.max(NightlyState::Unknown);
        let is_bad = |list: &&ListStatus| NightlyState::of(&list.forecast) == worst;
        match (&self.lists[..], self.lists.iter().filter(is_bad).count()) {
            ([only], _) => format!("{subject} {}", only.predicate()),
            ([], _) => String::new(),
            (_, 0) => format!("{subject} merges all {lists}"),
            (_, bad) if self.state == NightlyState::Unknown => {
                format!("pinset cannot tell whether {bad} of {lists} can be merged")
            }
            (_, bad) => format!("{subject} does not merge {bad} of {lists}"),
        }
    }

    /// What stands under the headline, each with its name.
    pub fn facts(&self) -> Vec<(&'static str, Text)> {
        let starts = match self.starts_at {
            Some(start) => {
                Text::time(start).then(format!(", in {}", span(start.duration_since(self.now))))
            }
            None if self.is_disabled => {
                Text::new("Not until its workflow is enabled again, under Actions on GitHub")
            }
            None if self.lists.iter().all(|list| list.name.is_some()) => Text::default(),
            None => Text::new(format!(
                "Not known: {}. Set or correct `schedule` or `workflow` under `[nightly]`.",
                self.origin
            )),
        };
        let mut facts = vec![
            ("Do next", self.next.clone().unwrap_or_default()),
            ("Starts", starts),
        ];
        if let ([only @ ListStatus { name: None, .. }], None) = (&self.lists[..], &self.doubt) {
            facts.extend(only.facts(self.starts_at.is_some()));
        }
        if !self.backed_out.is_empty() {
            let pins = Text::list(self.backed_out.iter().map(Text::code), 6);
            facts.push((
                "Ships nothing",
                pins.then(", which upstream took and then backed out"),
            ));
        }
        facts.extend(self.under_way.as_ref().map(|night| {
            let expected = match (&night.forecast, night.forecast.release()) {
                (_, Some(release)) => Text::new("; it should publish ").and(Text::code(release)),
                (Forecast::Fails { .. }, _) => Text::new("; it should fail"),
                _ => Text::default(),
            };
            let due = Text::new("The nightly of ").and(Text::time(night.start));
            ("Under way", due.then(" has no result yet").and(expected))
        }));
        let record = self.record.as_ref();
        facts.extend(record.map(|record| ("Record", Text::new(&record.summary))));
        facts.retain(|(_, text)| !text.is_empty());
        facts
    }

    /// The section on what is not covered, if anything is not.
    pub fn gaps(&self) -> Vec<Section> {
        let gaps: Vec<_> = self.not_covered.iter().map(Text::new).collect();
        Vec::from_iter((!gaps.is_empty()).then(|| Section {
            title: "Not covered",
            parts: vec![Part::List(gaps)],
        }))
    }

    /// Why the state is not known, and what to do about it.
    pub fn why_unknown(&self) -> Error {
        let mut forecasts = self.lists.iter().map(|list| &list.forecast);
        match (&self.doubt, forecasts.find(|forecast| !forecast.is_known())) {
            (Some(doubt), _) => Error::input(doubt, "enable it under Actions on GitHub"),
            (None, Some(Forecast::Unknown { why, .. })) => {
                Error::input(why, "`pinset sim` gives the next step")
            }
            _ => Error::input(
                "the next nightly's tag was not among those simulated",
                "raise base.max_tags, or ask again once that tag has aged",
            ),
        }
    }

    /// Where the answer comes from.
    pub fn footer(&self) -> Text {
        let branch = Text::new(self.branch.as_deref().unwrap_or_default());
        let commit = self.commit.map(|commit| Text::code(commit.short()));
        let head = Text::join([branch].into_iter().chain(commit), " ");
        let checked = self
            .checked_at
            .map(|at| Text::new("checked ").and(Text::time(at)));
        let timers = self.schedule.0.iter().map(Text::code);
        let schedule = self.starts_at.map(|_| {
            let timers = Text::new("schedule ").and(Text::list(timers, 3));
            timers.then(" from ").and(Text::code(&self.origin))
        });
        Text::join([head].into_iter().chain(checked).chain(schedule), " · ")
    }

    /// With colour codes, which the caller drops unless a terminal shows them.
    pub fn text(&self, columns: usize) -> Result<String> {
        render::terminal(&self.view(), &self.footer(), columns)
    }

    pub fn markdown(&self) -> Result<String> {
        render::markdown(|_| self.view(), &self.footer(), usize::MAX)
    }

    fn view(&self) -> View {
        let fact = |(name, text): (&str, Text)| Text::new(name).then(": ").and(text);
        let untitled = |part| Section {
            title: "",
            parts: vec![part],
        };
        let facts = self.facts().into_iter().map(fact);
        let mut sections = vec![untitled(Part::List(facts.collect()))];
        sections.extend(self.advice.iter().cloned());
        let pins = self.lists.iter().flat_map(|list| {
            let name = list.name.as_ref().map(|name| Text::code(name).then(" "));
            let line = name.map(|name| Part::Line(name.then(list.predicate()).then(".")));
            line.into_iter().chain(list.pin_table(self.now))
        });
        sections.push(Section {
            title: "Pins",
            parts: pins.collect(),
        });
        sections.extend(self.gaps());
        let (tone, title) = (self.state.tone(), Text::new(&self.headline));
        View::new(tone, title, sections, Vec::new()).called(self.word())
    }
}

impl ListStatus {
    /// What a build does with it.
    fn predicate(&self) -> String {
        match &self.forecast {
            Forecast::Builds { tag, .. } if self.compiled.is_some() => {
                format!("merges and compiles on {tag}")
            }
            Forecast::Fails { tag: Some(tag) } if self.does_not_compile => {
                format!("merges on {tag}, and then does not compile")
            }
            Forecast::Builds { tag, .. } | Forecast::Merges { tag } => format!("merges on {tag}"),
            Forecast::FallsBack { tag, to, .. } => {
                format!("fails on {tag}, and falls back to {to}")
            }
            Forecast::Fails { .. } if self.stops_at_an_entry => {
                "stops at an entry that it does not accept".into()
            }
            Forecast::Fails { tag: Some(tag) } if self.name.is_some() => format!("fails on {tag}"),
            Forecast::Fails { tag: Some(tag) } => {
                format!("fails on {tag}, and no fallback was found")
            }
            Forecast::Fails { tag: None } => "fails, as the set cannot be used".into(),
            Forecast::Untried { tag } => format!("meets {tag}, for which there is no answer yet"),
            Forecast::Unknown { tag: Some(tag), .. } => format!("may or may not merge on {tag}"),
            Forecast::Unknown { tag: None, .. } => "may build, but pinset cannot try it".into(),
        }
    }

    fn facts(&self, is_scheduled: bool) -> Vec<(&'static str, Text)> {
        let mut tag = Text::default();
        if let Some(first) = self.forecast.tag() {
            tag = Text::code(first);
            if let Some(cutoff) = self.open_until {
                tag = tag
                    .then(", or a newer one that comes by ")
                    .and(Text::time(cutoff));
            }
        }
        let release = match (&self.forecast, self.forecast.release()) {
            (_, Some(release)) => Text::code(release),
            (Forecast::Untried { .. }, _) => Text::new(
                "Not known: the window was sampled. A higher `base.max_tags` tries every tag.",
            ),
            (Forecast::Unknown { why, .. }, _) => Text::new(format!("Not known: {why}.")),
            _ => Text::toned(Tone::Bad, "Nothing"),
        };
        let compiled = match (self.compiled, &self.forecast) {
            (Some(units), _) => {
                Text::new(format!("{}, with no error", count(units, "affected unit")))
            }
            (None, Forecast::Builds { .. }) => {
                Text::new(format!("Nothing: {}.", self.why_not_compiled))
            }
            (None, _) => Text::default(),
        };
        let ahead = self.ahead.as_ref().map(|ahead| {
            let words = if is_scheduled {
                ", which reaches the nightly of "
            } else {
                ", which is old enough from "
            };
            Text::toned(Tone::Warning, "The set fails")
                .then(" on ")
                .and(Text::code(&ahead.tag))
                .then(words)
                .and(Text::time(ahead.starts_at))
        });
        vec![
            ("Tag", tag),
            ("Publishes", release),
            ("Compiled", compiled),
            ("Later", ahead.unwrap_or_default()),
        ]
    }

    fn pin_table(&self, now: Timestamp) -> Option<Part> {
        let first = self.forecast.tag();
        let shown = self
            .tags
            .iter()
            .enumerate()
            .filter(|(index, tag)| Some(*tag) == first || index + 1 == self.tags.len());
        let shown: Vec<_> = shown.collect();
        let tags = shown.iter().map(|(_, tag)| format!("on {tag}"));
        let header = ["pin".to_owned()]
            .into_iter()
            .chain(tags)
            .chain(PIN_COLUMNS.map(Into::into));
        let rows = self.pins.iter().map(|pin| {
            let states = shown.iter().filter_map(|(index, _)| pin.states.get(*index));
            let cells = states.copied().map(State::text);
            let cells = cells.chain(pin.cells(now).map(Text::new));
            [Text::code(&pin.label)].into_iter().chain(cells).collect()
        });
        (!self.pins.is_empty()).then(|| Part::Table(Table::new(header, rows)))
    }
}

impl PinStatus {
    /// What is not known is empty.
    pub fn cells(&self, now: Timestamp) -> [String; 4] {
        let age = |since: Option<_>| {
            since
                .map(|since| span(now.duration_since(since)))
                .unwrap_or_default()
        };
        let breaks = self.breaks.map(|breaks| match breaks {
            0 => "never".into(),
            1 => "once".into(),
            more => format!("{more} times"),
        });
        let taken = (self.in_base * 100).checked_div(self.lines);
        [
            age(self.added_at),
            age(self.pinned_at),
            breaks.unwrap_or_default(),
            taken.map(|share| format!("{share}%")).unwrap_or_default(),
        ]
    }
}

/// `40 minutes`, `5 hours`, `12 days`.
fn span(time: SignedDuration) -> String {
    let minutes = usize::try_from(time.as_mins()).unwrap_or(0);
    match minutes {
        0 => "under a minute".into(),
        1..120 => count(minutes, "minute"),
        120..2880 => count((minutes + 30) / 60, "hour"),
        _ => count(minutes / 1440, "day"),
    }
}
