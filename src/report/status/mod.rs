//! Whether the next nightly builds. The repository's page, its `status.json` and `pinset status`
//! are all rendered from this.

mod nights;
mod view;

use indexmap::IndexSet;
use jiff::Timestamp;
use serde::Serialize;

pub use nights::{Record, night_text};
pub use view::PIN_COLUMNS;

use super::markup::{Section, Text};
use super::{Detail, Report, State};
use crate::config::CONFIG_PATH;
use crate::decide::{Breaks, Forecast, Night, Outlook, PinAge, Plan};
use crate::engine::audit::BACKED_OUT;
use crate::model::{CommitId, Nightly, PinName, PrNumber, RepoName, Schedule, TagName};
use crate::pinfile::{FOREIGN_FILES, MANIFEST_NAME};
use crate::report::Subject;

/// Raised only when a field is removed or changes its meaning.
const SCHEMA: u32 = 1;

#[derive(Serialize)]
pub struct Status {
    schema: u32,
    pub repo: Option<RepoName>,
    pub branch: Option<String>,
    pub commit: Option<CommitId>,
    /// The worst of the lists', or `unknown` while there is a doubt.
    pub state: NightlyState,
    pub headline: String,
    /// Why the rest may be out of date.
    pub doubt: Option<String>,
    pub checked_at: Option<Timestamp>,
    pub starts_at: Option<Timestamp>,
    schedule: Schedule,
    pub lists: Vec<ListStatus>,
    /// The pins that upstream took and then backed out, so that merging them ships nothing.
    pub backed_out: Vec<PinName>,
    /// What the answer leaves out.
    pub not_covered: Vec<String>,
    /// Only the server knows these three.
    pub under_way: Option<UnderWay>,
    pub pulls: Option<Vec<PullStatus>>,
    pub record: Option<Record>,
    /// The plan, and the failures that it answers.
    #[serde(skip)]
    pub advice: Vec<Section>,
    /// The one thing to do next. Only the server knows it.
    #[serde(skip)]
    pub next: Option<Text>,
    /// Where the schedule is from, or why there is none.
    #[serde(skip)]
    origin: String,
    #[serde(skip)]
    is_disabled: bool,
    #[serde(skip)]
    pub now: Timestamp,
}

/// A nightly whose scheduled start has passed, and whose result is not known yet.
#[derive(Serialize)]
pub struct UnderWay {
    pub start: Timestamp,
    pub forecast: Forecast,
}

impl UnderWay {
    pub fn of(night: &Night) -> Option<Self> {
        Some(Self {
            start: night.start,
            forecast: night.forecasts.first()?.1.clone(),
        })
    }
}

impl Report {
    pub fn has_unusable_config(&self) -> bool {
        self.problem
            .as_ref()
            .is_some_and(|problem| problem.path == CONFIG_PATH)
    }

    /// For a report that has no later tags to look ahead to: a list's, or one with a problem.
    pub fn forecast_as_it_stands(&self) -> Forecast {
        let Some(problem) = &self.problem else {
            return self
                .tags
                .first()
                .map_or(Forecast::Fails { tag: None }, Forecast::of_list);
        };
        // The nightly merges without pinset's configuration and the manifest. It may well have the
        // variables and the credentials that pinset lacks for a list.
        let path = problem.path.as_str();
        let is_pinsets_trouble = matches!(self.subject(), Subject::List(_))
            || path.ends_with(".toml")
            || path.ends_with(MANIFEST_NAME)
            || FOREIGN_FILES.contains(&path);
        if !is_pinsets_trouble {
            return Forecast::Fails { tag: None };
        }
        let why = format!("{path}:{}: {}", problem.line, problem.cause);
        Forecast::Unknown { tag: None, why }
    }
}

/// Best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum NightlyState {
    Builds,
    Unknown,
    FallsBack,
    Fails,
}

#[derive(Serialize)]
pub struct ListStatus {
    /// `None` for a file that holds one list.
    pub name: Option<String>,
    pub forecast: Forecast,
    /// A tag that upstream publishes up to this time takes the forecast's place.
    pub open_until: Option<Timestamp>,
    /// The first later nightly that a known tag keeps from building.
    pub ahead: Option<Ahead>,
    /// How many units were compiled on that tag with no error. Null if that is not known.
    pub compiled: Option<usize>,
    #[serde(skip)]
    why_not_compiled: String,
    #[serde(skip)]
    does_not_compile: bool,
    pub plan: Plan,
    pub tags: Vec<TagName>,
    pub pins: Vec<PinStatus>,
    #[serde(skip)]
    stops_at_an_entry: bool,
}

#[derive(Serialize)]
pub struct Ahead {
    pub tag: TagName,
    /// Without a schedule, the time at which the tag is old enough.
    pub starts_at: Timestamp,
}

#[derive(Serialize)]
pub struct PinStatus {
    pub pin: PinName,
    pub sha: CommitId,
    /// On each of the list's `tags`.
    pub states: Vec<State>,
    pub added_at: Option<Timestamp>,
    pub pinned_at: Option<Timestamp>,
    /// Only the server counts them.
    pub breaks: Option<usize>,
    /// How many lines the pin is owed, and how many of those the newest tag has.
    pub lines: usize,
    pub in_base: usize,
    #[serde(skip)]
    label: String,
}

/// An open pull request that touches the set.
#[derive(Serialize)]
pub struct PullStatus {
    pub number: PrNumber,
    pub head: CommitId,
    pub target_branch: String,
    pub verdict: PullVerdict,
    pub title: String,
    /// The id of its run's page.
    #[serde(skip)]
    pub page: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PullVerdict {
    Success,
    Neutral,
    Failure,
    Pending,
    /// pinset could not tell.
    Trouble,
}

/// A run of the default branch, and what is known of its pins' past.
#[derive(Clone, Copy)]
pub struct RunFacts<'a> {
    pub report: &'a Report,
    /// `None` if the set could not be read.
    pub outlook: Option<Outlook<'a>>,
    pub ages: &'a [PinAge],
    pub breaks: Option<&'a Breaks>,
}

impl Status {
    pub fn new(nightly: &Nightly, run: Option<RunFacts>, now: Timestamp) -> Self {
        let about = run.map(|run| &run.report.about);
        let (mut lists, mut advice) = (Vec::new(), Vec::new());
        if let Some(run @ RunFacts { report, .. }) = run {
            let list = |(name, set)| ListStatus::new(name, set, run, &nightly.schedule, now);
            lists.extend(report.sets().map(list));
            advice = report.view(Detail::STATUS).advice;
            advice.push(report.compile_error_section());
            // The lead speaks of the aged tag, which need not be the next nightly's.
            advice.retain(|section| !section.title.is_empty() || report.problem.is_some());
            advice.retain(|section| !section.parts.is_empty());
        }
        let reports = run
            .iter()
            .flat_map(|run| run.report.each_list().chain([run.report]));
        let not_covered: IndexSet<_> = reports.flat_map(|report| &report.not_covered).collect();
        let rows = run.iter().flat_map(|run| &run.report.audit);
        let backed_out = rows.filter(|row| row.message == BACKED_OUT);
        let states = lists.iter().map(|list| NightlyState::of(&list.forecast));
        let mut status = Self {
            schema: SCHEMA,
            repo: about.and_then(|about| about.repo.clone()),
            branch: about.and_then(|about| about.target_branch.clone()),
            commit: about.and_then(|about| about.head),
            state: states.max().unwrap_or(NightlyState::Unknown),
            headline: String::new(),
            doubt: None,
            checked_at: Some(now),
            starts_at: nightly.next_start(now),
            schedule: nightly.schedule.clone(),
            lists,
            backed_out: backed_out.filter_map(|row| row.pin.clone()).collect(),
            not_covered: not_covered.into_iter().cloned().collect(),
            under_way: None,
            pulls: None,
            record: None,
            advice,
            next: None,
            origin: nightly.origin.clone(),
            is_disabled: nightly.disabled.is_some(),
            now,
        };
        status.headline = status.summary();
        if let (Some(state), NightlyState::Builds) = (&nightly.disabled, status.state) {
            let why =
                format!("The set passes, but GitHub has the nightly's workflow as `{state}`.");
            status.doubt("The nightly will not start", why);
        }
        status
    }

    /// Withdraws the answer. `headline` says why in a few words.
    pub fn doubt(&mut self, headline: &str, why: String) {
        self.state = NightlyState::Unknown;
        self.headline = headline.into();
        self.doubt = Some(why);
    }
}

impl NightlyState {
    pub fn of(forecast: &Forecast) -> Self {
        match forecast {
            Forecast::Builds { .. } | Forecast::Merges { .. } => Self::Builds,
            Forecast::FallsBack { .. } => Self::FallsBack,
            Forecast::Fails { .. } => Self::Fails,
            Forecast::Untried { .. } | Forecast::Unknown { .. } => Self::Unknown,
        }
    }
}

impl ListStatus {
    fn new(
        name: Option<&str>,
        report: &Report,
        facts: RunFacts,
        schedule: &Schedule,
        now: Timestamp,
    ) -> Self {
        let outlook = facts.outlook.filter(|_| name.is_none());
        let start = schedule.next_after(now).unwrap_or(now);
        let forecast = outlook.map_or_else(
            || report.forecast_as_it_stands(),
            |outlook| outlook.at(start),
        );
        let builds = matches!(forecast, Forecast::Builds { .. });
        let newest = report.tags.last().into_iter().flat_map(|tag| &tag.pins);
        let pins = newest.enumerate().map(|(index, outcome)| {
            let age = facts
                .ages
                .iter()
                .find(|age| age.list.as_deref() == name && age.pin == outcome.pin);
            let tags = report.tags.iter();
            PinStatus {
                pin: outcome.pin.clone(),
                sha: outcome.sha,
                states: tags
                    .filter_map(|tag| Some(State::on(tag, tag.pins.get(index)?)))
                    .collect(),
                added_at: age.and_then(|age| age.added_at),
                pinned_at: age.and_then(|age| age.pinned_at),
                breaks: facts
                    .breaks
                    .map(|breaks| breaks.count(name, &outcome.pin, now)),
                lines: outcome.contract.lines,
                in_base: outcome.contract.in_base,
                label: report.about.pin_label(&outcome.pin),
            }
        });
        let compiled = forecast.tag().map(|tag| report.compiled_on(tag));
        let does_not_compile = outlook
            .zip(forecast.tag())
            .is_some_and(|(outlook, tag)| outlook.does_not_compile(tag));
        Self {
            name: name.map(Into::into),
            forecast,
            compiled: compiled.clone().and_then(Result::ok),
            why_not_compiled: compiled.and_then(Result::err).unwrap_or_default(),
            does_not_compile,
            open_until: outlook
                .and_then(|outlook| outlook.cutoff(start))
                .filter(|cutoff| *cutoff > now),
            ahead: outlook
                .filter(|_| builds)
                .and_then(|outlook| Ahead::of(outlook, schedule, start)),
            plan: report.plan.clone(),
            tags: report.tags.iter().map(|tag| tag.tag.clone()).collect(),
            pins: pins.collect(),
            stops_at_an_entry: outlook.is_some_and(Outlook::stops_at_an_entry),
        }
    }
}

impl Ahead {
    fn of(outlook: Outlook, schedule: &Schedule, start: Timestamp) -> Option<Self> {
        let mut arrivals = outlook.arrivals().filter(|arrival| *arrival > start);
        arrivals.find_map(|arrival| {
            let starts_at = schedule.next_after(arrival).unwrap_or(arrival);
            match outlook.at(starts_at) {
                Forecast::FallsBack { tag, .. } | Forecast::Fails { tag: Some(tag) } => {
                    Some(Self { tag, starts_at })
                }
                _ => None,
            }
        })
    }
}
