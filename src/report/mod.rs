//! The report, and its rendering through `templates/`. Nothing here does I/O.

pub mod alert;
mod annotations;
mod builds;
pub mod checks;
mod compiling;
mod lists;
mod markup;
mod mending;
mod meta;
mod notes;
mod pull_request;
mod render;
mod status;
mod steps;
#[cfg(test)]
mod tests;
mod title;
mod view;
mod wording;

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::decide::{Conclusion, Failure, Fault};
pub use annotations::Annotation;
pub use builds::Builds;
pub use compiling::NOT_COMPILED;
pub use lists::Advice;
pub use markup::{Block, Part, Table, Text, fill};
pub use mending::{
    FixFault, FixMessage, MendingProgress, carry_text, how_to_pin, pushed_text, unmirrored_text,
};
pub use meta::{ReportMeta, ReportedPin};
pub use notes::Note;
pub use pull_request::PullRequestText;
pub use status::{
    NightlyState, PIN_COLUMNS, PullStatus, PullVerdict, Record, RunFacts, Status, UnderWay,
    night_text,
};
pub use view::{Detail, View};
pub use wording::{State, is_disruptive};

use crate::builds::{ComparisonRun, Verification};
use crate::config::Policy;
use crate::decide::{self, BaselineTag, Evidence, Fixed, PinRelations, Plan, Verdict};
use crate::engine::audit::{Audit, AuditRow, CommandOutcome, Coverage, Level, PinChange};
use crate::engine::{
    Effect, Fallback, HiddenCollision, ListProposal, Repair, Simulation, TagOutcome,
};
use crate::error::Error;
use crate::model::{FileProblem, Pin, PinName, TagName};

/// Raised only when a field is removed or changes its meaning.
const SCHEMA: u32 = 1;

/// Everything that one run found. Every output is rendered from it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// The version of this format. Fields may be added without raising it.
    pub schema: u32,
    /// Every tag passes and the audit has no error, whatever the policy.
    pub ok: bool,
    /// What the required check concludes under `policy`.
    verdict: Verdict,
    /// What to do, in order.
    #[serde(default)]
    pub plan: Plan,
    pub tags: Vec<TagOutcome>,
    pub audit: Vec<AuditRow>,
    /// Everything skipped, deferred, sampled or cut.
    pub not_covered: Vec<String>,
    pub about: ReportMeta,
    pub policy: Policy,
    /// The set under test, in order.
    pub pins: Vec<ReportedPin>,
    /// How it differs from the set that it is compared with.
    pub changes: Vec<PinChange>,
    /// Null without a manifest.
    pub coverage: Option<Coverage>,
    pub hidden_collisions: Vec<HiddenCollision>,
    /// When the aged tag fails: the latest earlier one within the nightly's reach on which the
    /// whole set passes.
    pub fallback_tag: Option<TagName>,
    /// Why there is no such tag, where that was established.
    #[serde(default)]
    pub no_fallback: Option<String>,
    /// The set that this one is compared with, on the same tags. Null if there is none.
    pub baseline: Option<Vec<BaselineTag>>,
    /// Failures of the baseline that this set does not have.
    pub fixed: Vec<Fixed>,
    /// Why the pins among those were broken.
    #[serde(default)]
    pub repairs: Vec<Repair>,
    /// Why the set could not be read. Nothing else was checked.
    pub problem: Option<FileProblem>,
    /// What building the merged trees found. It has no part in `ok` or `verdict`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verification>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub compare: Vec<ComparisonRun>,
    /// For a git-aggregator file: each list that was checked. `ok` and `verdict` sum them up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lists: Option<Vec<ListReport>>,
    /// For one list: its `shell_command_after`, with an item for each patch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<CommandOutcome>,
    /// For one list: how its conflicts with the base could be resolved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub proposals: Vec<ListProposal>,
}

/// What a report is about. Whatever differs between these is decided by matching on it.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// A `pr-set.json`.
    Set,
    /// One list of git-aggregator's, by its name.
    List(&'a str),
    /// A file or a folder of such lists.
    Lists(&'a [ListReport]),
}

/// One list of a git-aggregator file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListReport {
    /// Its folder, as the file writes it.
    pub name: String,
    #[serde(flatten)]
    pub report: Report,
}

/// What a report is made from.
#[derive(Debug, Default)]
pub struct Parts {
    pub about: ReportMeta,
    pub pins: Vec<Pin>,
    /// What the nightly would build now, whether or not it was tried.
    pub aged: Option<TagName>,
    pub policy: Policy,
    pub simulation: Simulation,
    pub audit: Audit,
    pub changes: Vec<PinChange>,
    pub not_covered: Vec<String>,
}

impl Report {
    /// Works out each failure's standing, the verdict and the plan.
    pub fn assemble(parts: Parts) -> Self {
        let Parts {
            mut simulation,
            mut audit,
            ..
        } = parts;
        let mut fixed = Vec::new();
        if let Some(baseline) = &simulation.baseline {
            decide::judge_tags(&mut simulation.tags, baseline, &mut fixed);
        }
        if let Some(baseline) = &audit.baseline {
            decide::judge_audit(&mut audit.rows, baseline, &mut fixed);
        }

        let on_tags = simulation.tags.iter().flat_map(|tag| &tag.not_covered);
        let gaps = parts
            .not_covered
            .iter()
            .chain(&simulation.not_covered)
            .chain(on_tags)
            .chain(&audit.not_covered);
        let mut not_covered = Vec::new();
        for gap in gaps {
            if !not_covered.contains(gap) {
                not_covered.push(gap.clone());
            }
        }

        not_covered.extend(unmatched_patterns(&simulation.tags));
        let is_sound = audit.rows.iter().all(|row| row.level != Level::Error);
        // No tag helps with an entry that the nightly rejects.
        let is_stopped = audit.rows.iter().any(AuditRow::stops_the_nightly);
        let (fallback_tag, no_fallback) = match simulation.fallback {
            Some(Fallback::To(tag)) if !is_stopped => (Some(tag), None),
            Some(Fallback::None(why)) => (None, Some(why)),
            _ => (None, None),
        };

        let mut report = Self {
            schema: SCHEMA,
            ok: is_sound && simulation.tags.iter().all(|tag| tag.ok),
            verdict: Verdict::default(),
            plan: Plan::default(),
            tags: simulation.tags,
            audit: audit.rows,
            not_covered,
            about: parts.about,
            policy: parts.policy,
            pins: parts.pins.iter().map(ReportedPin::from).collect(),
            changes: parts.changes,
            coverage: audit.coverage,
            hidden_collisions: simulation.hidden_collisions,
            fallback_tag,
            no_fallback,
            baseline: simulation
                .baseline
                .map(|tags| tags.iter().map(Into::into).collect()),
            fixed,
            repairs: simulation.repairs,
            problem: None,
            verify: None,
            compare: Vec::new(),
            lists: None,
            commands: simulation.commands,
            proposals: simulation.proposals,
        };
        let relations = PinRelations {
            aged: parts.aged.as_ref(),
            stacks: &simulation.stacks,
            retirements: &audit.retirements,
            cuts: &audit.cuts,
        };
        report.plan = decide::plan(report.evidence(), relations);
        report.verdict = title::verdict(&report);
        report
    }

    /// The report on a set or configuration that cannot be read.
    pub fn broken(about: ReportMeta, problem: FileProblem) -> Self {
        let mut report = Self::assemble(Parts {
            about,
            ..Parts::default()
        });
        report.ok = false;
        report.problem = Some(problem);
        report.verdict = title::verdict(&report);
        report
    }

    /// Why pinset could not tell, if that is all that keeps the set from passing.
    pub fn doubt(&self) -> Option<Error> {
        let failed = self.sets().map(|(_, set)| set).filter(|set| !set.ok);
        let doubts: Option<Vec<_>> = failed.map(Self::own_doubt).collect();
        doubts?.into_iter().next()
    }

    fn own_doubt(&self) -> Option<Error> {
        if let Some(problem) = &self.problem {
            return Some(problem.clone().into());
        }
        let failures = self.failures();
        let is_doubt = |failure: &Failure| failure.fault.effect() == Effect::Unknown;
        let first = failures.first().filter(|_| failures.iter().all(is_doubt))?;
        Some(Error::input(self.describe(first), self.next_step(first)))
    }

    pub fn subject(&self) -> Subject<'_> {
        match (&self.lists, &self.about.list) {
            (Some(lists), _) => Subject::Lists(lists),
            (None, Some(name)) => Subject::List(name),
            (None, None) => Subject::Set,
        }
    }

    /// Empty for a `pr-set.json`.
    pub fn lists(&self) -> &[ListReport] {
        self.lists.as_deref().unwrap_or_default()
    }

    /// The reports that hold tags and pins, with their lists' names: its lists', or else itself.
    pub fn sets(&self) -> impl Iterator<Item = (Option<&str>, &Self)> + Clone {
        let lists = self
            .lists()
            .iter()
            .map(|list| (Some(&*list.name), &list.report));
        lists.chain(self.lists.is_none().then_some((None, self)))
    }

    pub fn verdict(&self) -> &Verdict {
        &self.verdict
    }

    pub fn evidence(&self) -> Evidence<'_> {
        Evidence {
            bases: &self.about.bases,
            tags: &self.tags,
            baseline: self.baseline.as_deref(),
            hidden_collisions: &self.hidden_collisions,
            audit: &self.audit,
            policy: self.policy,
        }
    }

    /// Gravest first, and otherwise in the order of the tags and the set.
    pub fn failures(&self) -> Vec<Failure<'_>> {
        self.evidence().failures()
    }

    fn entry(&self, pin: &PinName) -> Option<&ReportedPin> {
        self.pins.iter().find(|entry| entry.pin == *pin)
    }

    pub fn change(&self, pin: &PinName) -> Option<&PinChange> {
        self.changes.iter().find(|change| change.pin == *pin)
    }
}

fn unmatched_patterns(tags: &[TagOutcome]) -> Option<String> {
    let patterns = tags.iter().flat_map(|tag| &tag.unmatched_patterns);
    let patterns: BTreeSet<_> = patterns.map(|pattern| format!("`{pattern}`")).collect();
    (!patterns.is_empty()).then(|| {
        format!(
            "Under `[checks]`, no file matches {}, so nothing was checked there.",
            wording::list(&Vec::from_iter(patterns), 10)
        )
    })
}
