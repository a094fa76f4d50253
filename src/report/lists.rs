//! The report on a git-aggregator file: one verdict for its lists, and advice for people who do not
//! own the pull requests.

use super::markup::Text;
use super::title::TITLE_BYTES;
use super::wording::{clip, count};
use super::{Conclusion, Failure, Fault, ListReport, Parts, Report, Subject};
use crate::decide::{Action, Step, Verdict, gravest_of};
use crate::engine::audit::{AuditRow, CommandResult, Level};
use crate::engine::{CauseKind, Standing};
use crate::model::PinName;

/// One thing to do about a list.
pub struct Advice<'a> {
    pub list: &'a Report,
    /// How many other lists have the same.
    pub more_lists: usize,
    pub pin: Option<&'a PinName>,
    /// `refused`, `collision`, `unreadable`, or an audit rule. It stays the same while refs move.
    pub kind: &'a str,
    /// `Error` if the list cannot be built.
    pub level: Level,
    pub standing: Option<Standing>,
    pub seen: Text,
    pub next: Text,
    pub command: Option<String>,
}

impl Advice<'_> {
    /// The entry builds, but was merged or closed.
    pub fn suggests_a_drop(&self) -> bool {
        self.level == Level::Warning && ["retire", "closed"].contains(&self.kind)
    }
}

impl Report {
    /// `parts` are the file's own, and each of `lists` names its list.
    pub fn of_lists(parts: Parts, lists: Vec<Self>) -> Self {
        let named = |report: Self| ListReport {
            name: report.list_name().into(),
            report,
        };
        let mut report = Self::assemble(parts);
        report.ok = lists.iter().all(|list| list.ok);
        report.verdict = sum_up(&lists);
        report.lists = Some(lists.into_iter().map(named).collect());
        report
    }

    /// The report on the one list that was asked for. Any other report stays as it is.
    pub fn into_one_list(mut self) -> Self {
        let Some(ListReport { mut report, .. }) = self.lists.as_mut().and_then(Vec::pop) else {
            return self;
        };
        report.not_covered.append(&mut self.not_covered);
        report
    }

    pub fn list_name(&self) -> &str {
        match self.subject() {
            Subject::List(name) => name,
            Subject::Set | Subject::Lists(_) => "",
        }
    }

    /// The report of each list, or itself if it is one list's.
    pub fn each_list(&self) -> impl Iterator<Item = &Self> {
        let lists = self.lists().iter().map(|list| &list.report);
        lists.chain(self.about.list.is_some().then_some(self))
    }

    /// Gravest first, and otherwise in the file's order.
    pub fn list_advice(&self) -> Vec<Advice<'_>> {
        let mut advice: Vec<_> = self.each_list().flat_map(Self::own_advice).collect();
        advice.sort_by_key(|advice| advice.level);
        // An unset variable or a stray `$` is the whole file's, and is told once.
        let key = |advice: &Advice| match (&advice.list.problem, advice.pin) {
            (Some(problem), _) => Some(problem.cause.clone()),
            (None, None) => Some(advice.seen.plain()),
            (None, Some(_)) => None,
        };
        let mut once = Vec::<Advice>::new();
        for next in advice {
            match once
                .iter_mut()
                .find(|first| key(first).is_some() && key(first) == key(&next))
            {
                Some(first) => first.more_lists += 1,
                None => once.push(next),
            }
        }
        once
    }

    fn own_advice(&self) -> Vec<Advice<'_>> {
        if let Some(problem) = &self.problem {
            let place = Text::code(format!("{}:{}", problem.path, problem.line));
            return vec![Advice {
                list: self,
                more_lists: 0,
                pin: None,
                kind: "unreadable",
                level: Level::Error,
                standing: None,
                seen: place.then(": ").then(&problem.cause),
                next: Text::new(&problem.fix),
                command: None,
            }];
        }
        let failures = self.failures();
        let mut advice: Vec<_> = failures
            .iter()
            .filter_map(|failure| self.on_failure(failure))
            .collect();
        let is_told = |row: &AuditRow| {
            let mut of_pin = failures
                .iter()
                .filter(|failure| !matches!(failure.fault, Fault::Audit(_)));
            ["retire", "other-series"].contains(&row.rule.as_str())
                && of_pin.any(|failure| failure.fault.pins() == row.pin.as_slice())
        };
        let rows = self.audit.iter().filter(|row| !is_told(row));
        advice.extend(rows.map(|row| self.on_row(row)));
        advice
    }

    fn on_failure<'a>(&'a self, failure: &Failure<'a>) -> Option<Advice<'a>> {
        let (fault, pin) = (failure.fault, failure.fault.pins().first());
        let kind = match fault {
            Fault::Refused(_) => "refused",
            Fault::Collision(_) => "collision",
            _ => return None,
        };
        let row = |rule| {
            self.audit
                .iter()
                .find(|row| row.rule == rule && row.pin.as_ref() == pin)
        };
        let mut seen = self.conflict_words(fault);
        if let Some(row) = row("other-series").or(row("retire")) {
            seen = Text::new(&row.message).then(", and ").and(seen);
        }
        let step = self.plan.steps.iter().find(|step| step.pin.as_ref() == pin);
        Some(Advice {
            list: self,
            more_lists: 0,
            pin,
            kind,
            level: Level::Error,
            standing: fault.standing(),
            seen,
            next: Text::new(
                row("other-series").map_or_else(|| self.next_step(failure), |row| row.fix.clone()),
            ),
            command: step.and_then(|step| self.step_command(step)),
        })
    }

    fn on_row<'a>(&'a self, row: &'a AuditRow) -> Advice<'a> {
        let place = row
            .path
            .as_ref()
            .zip(row.line)
            .filter(|_| row.pin.is_none());
        let place = place.map(|(path, line)| Text::code(format!("{path}:{line}")).then(": "));
        let verb = match (row.rule.as_str(), row.level) {
            ("retire" | "closed", Level::Warning) => Some("drop"),
            ("head-moved", Level::Warning) => Some("bump"),
            _ => None,
        };
        Advice {
            list: self,
            more_lists: 0,
            pin: row.pin.as_ref(),
            kind: &row.rule,
            level: row.level,
            standing: row.standing,
            seen: place.unwrap_or_default().then(&row.message),
            next: match &row.accepted {
                Some(reason) => Text::new("nothing; accepted because: ").then(reason),
                None => Text::new(&row.fix),
            },
            command: verb
                .zip(row.pin.as_ref())
                .and_then(|(verb, pin)| self.list_command(verb, pin)),
        }
    }

    /// A step in the words for a list, where those differ.
    pub(super) fn list_step_words(&self, step: &Step) -> Option<String> {
        self.about.list.as_ref()?;
        let base = self.plan.tag.as_ref()?;
        Some(match &step.action {
            Action::Drop { .. } => "drop it".into(),
            Action::Merge { pins, tag: None } => {
                let others = self.pin_list(pins);
                format!("ask its author to merge {others} into it, or drop one of them")
            }
            Action::Merge { .. } => {
                let outcomes = self.tags.iter().flat_map(|tag| &tag.pins);
                let causes = outcomes
                    .filter(|outcome| step.is_about(&outcome.pin))
                    .flat_map(|outcome| &outcome.cause);
                let mut causes = causes.filter(|cause| cause.kind == CauseKind::Base);
                let meanwhile = match causes.find_map(|cause| cause.commits.first()) {
                    Some(first) => format!(
                        "drop it, or pin the base just before `{}`",
                        first.sha.short()
                    ),
                    None => "drop it".into(),
                };
                format!("ask its author to rebase it on {base}; until then, {meanwhile}")
            }
            Action::Recut { .. } => format!("check its remote and ref: it is not built on {base}"),
            Action::Mend { path, .. } => format!("ask its author to mend `{path}`, or drop it"),
            _ => return None,
        })
    }

    pub(super) fn list_step_command(&self, step: &Step) -> Option<String> {
        let drops = matches!(step.action, Action::Drop { .. });
        self.list_command("drop", step.pin.as_ref().filter(|_| drops)?)
    }

    fn list_command(&self, verb: &str, pin: &PinName) -> Option<String> {
        let flags = self.about.local_flags.as_deref().unwrap_or_default();
        let located = flags.chunks(2).filter(|pair| {
            pair.first()
                .is_some_and(|flag| ["-C", "--set", "--config"].contains(&&**flag))
        });
        let pin = pin.to_string();
        let words = ["pinset", verb, &pin, "--list", self.list_name()].into_iter();
        shlex::try_join(words.chain(located.flatten().map(String::as_str))).ok()
    }

    pub(super) fn passing_list_title(&self) -> Option<String> {
        let base = &self.about.list.as_ref().and(self.tags.first())?.tag;
        let merges = match self.pins.len() {
            0 => format!("Nothing to merge onto {base}"),
            1 => format!("The one entry merges onto {base}"),
            entries => format!("All {entries} entries merge onto {base}"),
        };
        let patches = match self.count_commands(CommandResult::Applied) {
            0 => String::new(),
            1 => ", and the patch applies".into(),
            patches => format!(", and {patches} patches apply"),
        };
        Some(merges + &patches + &not_run(self.count_commands(CommandResult::NotRun)))
    }

    fn count_commands(&self, result: CommandResult) -> usize {
        self.commands
            .iter()
            .filter(|command| command.result == result)
            .count()
    }
}

fn not_run(commands: usize) -> String {
    match commands {
        0 => String::new(),
        1 => "; 1 command was not run".into(),
        _ => format!("; {commands} commands were not run"),
    }
}

fn sum_up(lists: &[Report]) -> Verdict {
    let conclusions: Vec<_> = lists.iter().map(|list| list.verdict.conclusion).collect();
    let (conclusion, title) = match gravest_of(&conclusions) {
        None => (Conclusion::Success, passing_title(lists)),
        Some((conclusion, first, such)) => {
            let first = &lists[first];
            let what = first
                .problem
                .as_ref()
                .map_or(&first.verdict.title, |problem| &problem.cause);
            let others = match such - 1 {
                0 => String::new(),
                more => format!("; and {}", count(more, "more list")),
            };
            (conclusion, format!("{}: {what}{others}", first.list_name()))
        }
    };
    Verdict {
        conclusion,
        title: clip(&title, TITLE_BYTES),
    }
}

fn passing_title(lists: &[Report]) -> String {
    let is_merged = lists.iter().all(|list| !list.tags.is_empty());
    let unrun = not_run(
        lists
            .iter()
            .map(|list| list.count_commands(CommandResult::NotRun))
            .sum(),
    );
    let title = match lists {
        [] => "No list needs checking".into(),
        _ if !is_merged => format!("No audit error in {}", count(lists.len(), "list")),
        [only] => format!("{}: {}", only.list_name(), only.verdict.title),
        [_, _] => format!("Both lists merge{unrun}"),
        _ => format!("All {} lists merge{unrun}", lists.len()),
    };
    let rows = lists.iter().flat_map(|list| &list.audit);
    match rows.filter(|row| row.level == Level::Warning).count() {
        0 => title,
        warnings => format!("{title}; {}", count(warnings, "warning")),
    }
}
