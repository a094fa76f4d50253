//! Broken pins and merge checks: what failed, whose doing it is, and the next step.

use std::collections::BTreeSet;

use super::{Viewer, place, section};
use crate::decide::{Failure, Fault};
use crate::engine::{BlamedCommit, Merge, PinOutcome, ProblemKind, Standing};
use crate::model::TagName;
use crate::report::Report;
use crate::report::markup::{Block, Part, Section, Text, Tone};
use crate::report::wording::{Culprit, count};

/// Beside the clone, so that it is not an untracked folder inside it.
const CONFLICT_DIR: &str = "../pinset-conflict";

impl Viewer<'_> {
    pub(super) fn broken_pins(self, report: &Report, failures: &[Failure]) -> Section {
        let is_pin =
            |failure: &&Failure| !matches!(failure.fault, Fault::Finding(_) | Fault::Audit(_));
        let failures: Vec<_> = failures.iter().filter(is_pin).collect();
        let table = self.broken_table(report, &failures);
        let details = self.broken_details(report, &failures);
        section("Broken pins", table.into_iter().chain(details))
    }

    /// The command that reproduces a conflict, and each pin's hunks, folded.
    pub(super) fn broken_details(self, report: &Report, failures: &[&Failure]) -> Vec<Part> {
        let (mut parts, mut folds) = (Vec::new(), Vec::new());
        let mut command_shown = false;
        for failure in failures {
            let (Fault::Refused(outcome) | Fault::Contract(outcome), Some(tag)) =
                (failure.fault, failure.shown_on)
            else {
                continue;
            };
            if outcome.cause.iter().any(|cause| !cause.follows.is_empty()) {
                // Its conflicts are those of the pin that it contains.
                continue;
            }
            let mut inside = self.damage(outcome);
            let command = self.reproduce(outcome, tag);
            // One command stays in sight, for a failure that is the reader's to mend.
            if command_shown
                || outcome.standing == Some(Standing::Inherited)
                || report.evidence().is_ahead(tag) && report.plan.now().next().is_some()
            {
                inside.extend(command);
            } else {
                command_shown = !command.is_empty();
                parts.extend(command);
            }
            if folds.len() < self.detail.failures && !inside.is_empty() {
                let what = match failure.fault {
                    Fault::Refused(_) => "conflicts",
                    _ => "lost work",
                };
                let summary = self.pin(&outcome.pin).then(format!(" on {tag}: {what}"));
                folds.push(Part::Fold(summary, inside));
            }
        }
        parts.extend(folds);
        parts
    }

    pub(super) fn broken_table(self, report: &Report, failures: &[&Failure]) -> Option<Part> {
        let header = [
            "pin",
            "since",
            "broken by",
            "files",
            "standing",
            "next step",
        ];
        let rows = failures
            .iter()
            .map(|failure| self.broken_row(report, failure));
        self.table(header, rows)
    }

    fn broken_row(self, report: &Report, failure: &Failure) -> Vec<Text> {
        let fault = failure.fault;
        let pins = fault.pins().iter().map(|pin| self.linked_pin(report, pin));
        vec![
            Text::join(pins, ", "),
            Text::new(since(report, fault, failure.tags.first().copied())),
            self.culprits(report, fault),
            files(fault),
            standing(fault.standing()),
            Text::new(report.next_step(failure)),
        ]
    }

    pub(super) fn culprits(self, report: &Report, fault: Fault) -> Text {
        let text = |culprit| match culprit {
            Culprit::UpstreamPull(number) => self.upstream_pull(number),
            Culprit::Other(words) => Text::new(words),
        };
        Text::list(report.broken_by(fault).into_iter().map(text), 3)
    }

    /// The command that leaves a pin's conflict in a work tree, or shows the work that it loses.
    pub(super) fn reproduce(self, outcome: &PinOutcome, tag: &TagName) -> Vec<Part> {
        let is_refused = outcome.merge == Merge::Refused;
        // The default branch's conflicts are for `pinset fix`, which the plan names.
        let is_for_fix = self.about.pr.is_none()
            && self.about.local_flags.is_none()
            && self.about.list.is_none();
        if !outcome.failed() || is_refused && (outcome.conflicts.is_empty() || is_for_fix) {
            return Vec::new();
        }
        let pin = outcome.pin.to_string();
        let mut flags = vec!["--tags", tag.as_str()];
        flags.extend(["--stop-at", &pin].into_iter().filter(|_| is_refused));
        flags.extend(["--worktree", CONFLICT_DIR]);
        let Some(command) = self.command("mix", &flags) else {
            return Vec::new();
        };
        let (purpose, command) = if is_refused {
            (
                "To look at the conflict, with all earlier pins merged:",
                command,
            )
        } else {
            let purpose = "To see what the pin has and the merged tree lacks, as removed lines:";
            (purpose, format!("{command}\n{}", lost_work_diff(outcome)))
        };
        vec![Part::line(purpose), Part::Block(Block::new("sh", command))]
    }

    /// A command line that works on the report's own set.
    pub(super) fn command(self, name: &str, flags: &[&str]) -> Option<String> {
        let about = self.about;
        let mut words = vec!["pinset".to_owned(), name.to_owned()];
        words.extend(about.local_flags.iter().flatten().cloned());
        let mut flag = |name: &str, value: String| words.extend([name.into(), value]);
        if let (None, Some(repo)) = (&about.local_flags, &about.repo) {
            flag("--repo", repo.to_string());
            match about.head.filter(|_| self.detail.names_commits) {
                Some(head) => {
                    flag("--commit", head.to_string());
                    about
                        .target
                        .iter()
                        .for_each(|target| flag("--target", target.to_string()));
                }
                None => about.pr.iter().for_each(|pr| flag("--pr", pr.to_string())),
            }
        }
        about
            .with
            .iter()
            .for_each(|pr| flag("--with", pr.to_string()));
        about
            .list
            .iter()
            .for_each(|list| flag("--list", list.clone()));
        shlex::try_join(
            words
                .iter()
                .map(String::as_str)
                .chain(flags.iter().copied()),
        )
        .ok()
    }

    /// An upstream commit in full: its pull request, subject, first tag and files.
    pub(super) fn blamed_commit(self, commit: &BlamedCommit) -> Text {
        let pull = commit.pr.map(|number| self.upstream_pull(number));
        let suffix = commit.pr.map(|pr| format!(" (#{pr})")).unwrap_or_default();
        let subject = commit
            .subject
            .strip_suffix(&suffix)
            .unwrap_or(&commit.subject);
        let name = [Text::code(commit.sha.short()), Text::new(subject)];
        let mut text = Text::join(pull.into_iter().chain(name), " ");
        if let Some(tag) = &commit.first_tag {
            text = text.then(format!(" (first in {tag})"));
        }
        let files = commit.files.iter().map(Text::code);
        text.then(": ")
            .and(Text::list(files, self.detail.files.max(3)))
    }

    pub(super) fn findings(self, report: &Report, failures: &[Failure]) -> Section {
        let rows = failures.iter().filter_map(|failure| {
            let Fault::Finding(finding) = failure.fault else {
                return None;
            };
            Some(vec![
                Text::code(&finding.rule),
                place(&finding.path, finding.line),
                Text::new(&finding.message),
                Text::new(report.tag_span(&failure.tags)),
                if finding.upstream {
                    Text::new("upstream")
                } else {
                    self.pins(&finding.pins)
                },
                standing(finding.standing),
                Text::new(report.next_step(failure)),
            ])
        });
        let header = [
            "rule",
            "where",
            "finding",
            "on",
            "from",
            "standing",
            "next step",
        ];
        section("Merge checks", self.table(header, rows))
    }
}

fn lost_work_diff(outcome: &PinOutcome) -> String {
    let problems = outcome.contract.problems.iter();
    let in_files = problems.filter(|problem| problem.kind != ProblemKind::Script);
    let paths: BTreeSet<_> = in_files.map(|problem| problem.path.as_str()).collect();
    let paths = shlex::try_join(paths.into_iter().take(10)).unwrap_or_default();
    format!("git -C {CONFLICT_DIR} diff {} HEAD -- {paths}", outcome.sha)
}

/// The first tag with the failure: from blame, which looks past the window, or else from the run.
pub(super) fn since(report: &Report, fault: Fault, first_seen: Option<&TagName>) -> String {
    if let Fault::Refused(outcome) = fault
        && let Some(cause) = outcome.cause.as_ref().filter(|cause| cause.pins.is_empty())
        && let Some(tag) = cause
            .commits
            .first()
            .and_then(|commit| commit.first_tag.as_ref())
    {
        return tag.to_string();
    }
    match first_seen {
        Some(tag) if report.tags.iter().skip(1).any(|later| later.tag == *tag) => tag.to_string(),
        Some(tag) => format!("{tag} or before"),
        None => String::new(),
    }
}

pub(super) fn files(fault: Fault) -> Text {
    match &fault.files()[..] {
        few @ ([] | [_] | [_, _]) => Text::join(few.iter().map(Text::code), ", "),
        many => Text::new(count(many.len(), "file")),
    }
}

pub(super) fn standing(standing: Option<Standing>) -> Text {
    match standing {
        Some(Standing::New) => Text::toned(Tone::Bad, "new"),
        Some(Standing::Inherited) => Text::toned(Tone::Warning, "inherited"),
        Some(Standing::Fixed) => Text::toned(Tone::Good, "fixed"),
        None => Text::default(),
    }
}
