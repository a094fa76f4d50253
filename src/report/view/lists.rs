//! A git-aggregator file, or one list of it: what to do, then a row for each list.

use super::hunks::in_file;
use super::{Detail, View, Viewer, section};
use crate::decide::{Conclusion, Fault};
use crate::engine::Standing;
use crate::engine::audit::{CommandResult, Level};
use crate::report::markup::{Block, Part, Section, Text, Tone};
use crate::report::wording::{Culprit, State, count};
use crate::report::{Advice, Report};

impl Report {
    pub(super) fn view_of_lists(&self, detail: Detail) -> View {
        let viewer = self.viewer(detail);
        let advice = vec![
            section("", viewer.lead_of_lists(self)),
            viewer.advice(self),
            viewer.conflicts(self),
        ];
        let mut proof = Vec::new();
        if detail.context {
            proof.extend([viewer.list_changes(self), viewer.lists(self)]);
        }
        let of_lists = self.lists().iter().flat_map(|list| {
            let gaps = list.report.not_covered.iter();
            gaps.map(|gap| Text::code(&list.name).then(": ").then(gap))
        });
        let unrun = self.each_list().flat_map(|list| {
            let commands = list
                .commands
                .iter()
                .filter(|command| command.result == CommandResult::NotRun);
            commands.map(|command| {
                Text::code(list.list_name())
                    .then(": pinset did not run ")
                    .and(Text::code(format!("{:.200}", command.command)))
            })
        });
        let gaps = unrun
            .chain(self.not_covered.iter().map(Text::new))
            .chain(of_lists);
        proof.push(section("Not covered", viewer.list(gaps)));
        let title = Text::new(&self.verdict.title);
        View::new(tone(self.verdict.conclusion), title, advice, proof)
    }

    /// Where a pin conflicts, and since which commit or with which other pins.
    pub(in crate::report) fn conflict_words(&self, fault: Fault) -> Text {
        let viewer = self.viewer(Detail::COMMENT);
        let mut words = match &fault.files()[..] {
            [] => Text::new("it does not merge"),
            few @ ([_] | [_, _]) => {
                Text::new("it conflicts in ").and(Text::join(few.iter().map(Text::code), ", "))
            }
            many => Text::new(format!("it conflicts in {}", count(many.len(), "file"))),
        };
        if let Fault::Refused(outcome) = fault
            && let Some(cause) = outcome
                .cause
                .as_ref()
                .filter(|cause| cause.follows.is_empty())
            && let Some(first) = cause.commits.first()
        {
            words = words.then(" since ").and(Text::code(first.sha.short()));
            return match first.pr {
                Some(number) => words.then(" (").and(viewer.upstream_pull(number)).then(")"),
                None => words,
            };
        }
        let culprits = self
            .broken_by(fault)
            .into_iter()
            .map(|culprit| match culprit {
                Culprit::UpstreamPull(number) => viewer.upstream_pull(number),
                Culprit::Other(words) => Text::new(words),
            });
        words.then("; broken by ").and(Text::list(culprits, 3))
    }
}

fn tone(conclusion: Conclusion) -> Tone {
    match conclusion {
        Conclusion::Success => Tone::Good,
        Conclusion::Neutral => Tone::Warning,
        Conclusion::Failure => Tone::Bad,
    }
}

impl Advice<'_> {
    /// The list and the pin, with no link.
    pub fn subject(&self) -> Text {
        let names = [self.list.list_name().into()].into_iter();
        Text::join(
            names
                .chain(self.pin.map(ToString::to_string))
                .map(Text::code),
            " ",
        )
    }
}

impl Viewer<'_> {
    fn lead_of_lists(self, report: &Report) -> Option<Part> {
        let mut sentences = Vec::new();
        if report.verdict.conclusion == Conclusion::Neutral && self.about.pr.is_some() {
            sentences.push(Text::new("This does not block the PR."));
        }
        let fixed = report
            .each_list()
            .filter(|list| !list.fixed.is_empty() && list.ok);
        let fixed: Vec<_> = fixed.map(|list| Text::code(list.list_name())).collect();
        if !fixed.is_empty() {
            let word = Text::toned(Tone::Good, "Fixed").then(": ");
            sentences.push(word.and(Text::list(fixed.into_iter(), 6)).then("."));
        }
        (!sentences.is_empty()).then(|| Part::Line(Text::join(sentences, " ")))
    }

    pub(super) fn advice(self, report: &Report) -> Section {
        let mut advice = report.list_advice();
        advice.retain(|advice| self.detail.context || advice.level == Level::Error);
        let items = advice.into_iter().map(|advice| {
            let level = match advice.level {
                Level::Error => Text::toned(Tone::Bad, "error"),
                Level::Warning => Text::toned(Tone::Warning, "warning"),
                Level::Notice => Text::new("notice"),
            };
            let inherited = advice.standing == Some(Standing::Inherited);
            let level = level.then(if inherited { " (inherited)" } else { "" });
            let pin = advice
                .pin
                .map(|pin| advice.list.viewer(self.detail).linked_pin(advice.list, pin));
            let mut list = Text::code(advice.list.list_name());
            if advice.more_lists > 0 {
                list = list.then(format!(" and {}", count(advice.more_lists, "more list")));
            }
            let subject = [level.then(" in"), list];
            let finding = Text::join(subject.into_iter().chain(pin), " ")
                .then(": ")
                .and(advice.seen);
            let next = [advice.next]
                .into_iter()
                .chain(advice.command.map(Text::code));
            finding.then(". Next: ").and(Text::join(next, ": "))
        });
        section("What to do", self.list(items))
    }

    pub(super) fn conflicts(self, report: &Report) -> Section {
        let refused = report.each_list().flat_map(|list| {
            let on_base = list
                .tags
                .iter()
                .flat_map(|tag| tag.pins.iter().map(move |outcome| (tag, outcome)));
            on_base
                .filter(|(_, outcome)| outcome.failed())
                .map(move |(tag, outcome)| (list, tag, outcome))
        });
        let folds = refused
            .take(self.detail.failures)
            .map(|(list, tag, outcome)| {
                let viewer = list.viewer(self.detail);
                let mut inside = viewer.damage(outcome);
                inside.extend(viewer.reproduce(outcome, &tag.tag));
                let proposals = list.proposals.iter().filter(|proposal| proposal.pin == outcome.pin);
                for proposal in proposals.clone().take(self.detail.files) {
                    inside.push(Part::Line(Text::new("pinset proposes this for ").and(Text::code(&proposal.path)).then(":")));
                    inside.push(Part::Block(Block::new("diff", &proposal.diff)));
                }
                inside.extend(proposals.take(1).map(|_| {
                    Part::line(
                        "To use it, run `pinset resolve` in that folder, review and commit the result, push it to a \
                         branch of your own, and list that branch in the entry's place.",
                    )
                }));
                let summary = viewer.pin(&outcome.pin).then(" in ");
                (summary.and(Text::code(list.list_name())), inside)
            });
        let folds = folds.filter(|(_, inside)| !inside.is_empty());
        section(
            "Conflicts",
            folds.map(|(summary, inside)| Part::Fold(summary, inside)),
        )
    }

    fn list_changes(self, report: &Report) -> Section {
        let changed = report.each_list().filter(|list| !list.changes.is_empty());
        let parts = changed.take(self.detail.rows).flat_map(|list| {
            let name = Part::Line(Text::new("In ").and(Text::code(list.list_name())).then(":"));
            [name]
                .into_iter()
                .chain(list.viewer(self.detail).changes(list).parts)
        });
        section("What changes", parts)
    }

    fn lists(self, report: &Report) -> Section {
        let rows = report.each_list().map(|list| {
            let base = list.about.upstream.as_ref().zip(list.about.bases.first());
            let base = base.map(|(repo, base)| {
                let name = Text::code(format!("{repo} {}", base.tag));
                name.then(" at ").and(Text::code(base.commit.short()))
            });
            let name = Text::code(list.list_name());
            vec![name, base.unwrap_or_default(), result(list)]
        });
        let mut parts = Vec::from_iter(self.table(["list", "base", "result"], rows));

        let outcomes = || {
            report.each_list().flat_map(|list| {
                let pins = list.tags.iter().flat_map(|tag| &tag.pins);
                pins.map(move |outcome| (list, outcome))
            })
        };
        let notices = outcomes().flat_map(|(list, outcome)| {
            outcome.notices.iter().map(move |notice| {
                let subject = Text::code(list.list_name())
                    .then(" ")
                    .and(Text::code(&outcome.pin));
                subject
                    .then(", ")
                    .and(in_file(notice.path.as_deref(), &notice.message))
            })
        });
        parts.extend(self.list(notices));
        if self.detail.proof {
            let rows = outcomes().map(|(list, outcome)| {
                let follows = list.entry(&outcome.pin).is_some_and(|entry| entry.follows);
                vec![
                    Text::code(list.list_name()),
                    list.viewer(self.detail).linked_pin(list, &outcome.pin),
                    Text::code(outcome.sha.short()).then(if follows { "" } else { ", fixed" }),
                    State::of_merge(outcome).text(),
                ]
            });
            let table = self.table(["list", "entry", "commit", "merge"], rows);
            parts.extend(table.map(|table| Part::Fold(Text::new("Every entry"), vec![table])));
        }
        section("Lists", parts)
    }
}

fn result(list: &Report) -> Text {
    let pins = list.tags.iter().flat_map(|tag| &tag.pins);
    let (all, refused) = (
        list.pins.len(),
        pins.filter(|outcome| outcome.failed()).count(),
    );
    match list.tags.first() {
        _ if list.problem.is_some() => Text::toned(Tone::Bad, "not checked"),
        _ if refused > 0 => {
            Text::new(format!("{refused} of {all} ")).and(Text::toned(Tone::Bad, "refused"))
        }
        _ if list
            .commands
            .iter()
            .any(|command| command.result == CommandResult::Failed) =>
        {
            Text::toned(Tone::Bad, "a patch fails")
        }
        _ if list
            .audit
            .iter()
            .any(|row| row.rule == "too-shallow" && row.level == Level::Error) =>
        {
            Text::toned(Tone::Bad, "too shallow")
        }
        _ if !list.ok => Text::toned(Tone::Bad, "audit error"),
        _ if all == 0 => Text::new("nothing to merge"),
        None => Text::new(format!("{all} audited")),
        Some(tag) => {
            Text::new(format!("{all} merged, tree ")).and(Text::code(format!("{:.7}", tag.tree)))
        }
    }
}
