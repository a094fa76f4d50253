//! What a report says and in which order, apart from the form that it is shown in: the verdict,
//! then what to do, then the proof.

mod alert;
mod audit;
mod broken;
mod builds;
mod cell;
mod changes;
mod compiling;
mod hunks;
mod lists;
mod plan;
mod proof;
mod reasons;
mod scripts;
mod tags;

pub(super) use builds::summarise;

use super::markup::{Part, Section, Table, Text, Tone};
use super::wording::list;
use super::{Conclusion, Note, Report, ReportMeta};
use crate::engine::audit::Level;
use crate::engine::{Finding, PinOutcome};
use crate::error::Error;
use crate::model::{FileProblem, PinName, PrNumber, RepoName};
use crate::report::Subject;

pub struct View {
    pub tone: Tone,
    word: &'static str,
    pub title: Text,
    /// What to do.
    pub advice: Vec<Section>,
    pub proof: Vec<Section>,
}

impl View {
    /// Sections with nothing to say are left out.
    pub(super) fn new(
        tone: Tone,
        title: Text,
        mut advice: Vec<Section>,
        mut proof: Vec<Section>,
    ) -> Self {
        advice.retain(|section| !section.parts.is_empty());
        proof.retain(|section| !section.parts.is_empty());
        Self {
            tone,
            word: match tone {
                Tone::Good => "Passed",
                Tone::Warning => "Warning",
                Tone::Bad => "Failed",
            },
            title,
            advice,
            proof,
        }
    }

    pub fn sections(&self) -> impl Iterator<Item = &Section> {
        self.advice.iter().chain(&self.proof)
    }

    pub fn mark(&self) -> &'static str {
        match self.tone {
            Tone::Good => "✅",
            Tone::Warning => "⚠️",
            Tone::Bad => "❌",
        }
    }

    pub fn word(&self) -> &'static str {
        self.word
    }

    /// Puts another word for the result in place of the tone's own.
    pub(super) fn called(self, word: &'static str) -> Self {
        Self { word, ..self }
    }

    /// For a check that ended without a report.
    pub fn of_trouble(error: &Error) -> Self {
        let lines = [
            Part::Line(Text::new("Cause: ").then(&error.cause)),
            Part::Line(Text::new("Next step: ").then(&error.hint)),
            Part::line("To try again, press Re-run on the check or comment `/pinset sim`."),
        ];
        let title = Text::new(Note::Trouble(error).title());
        Self::new(Tone::Bad, title, vec![section("", lines)], Vec::new()).called("No verdict")
    }
}

/// How much a view holds. Whatever a limit leaves out is counted where it would have stood.
#[derive(Debug, Clone, Copy)]
pub struct Detail {
    /// The folded record of what passed.
    proof: bool,
    /// What is not a failure: changes, the tags' table, warnings.
    context: bool,
    /// Rows of a table, or items of a list.
    rows: usize,
    /// Rows of the plan, which repeats what the failures' own rows say.
    steps: usize,
    /// Failures whose hunks or output are shown.
    failures: usize,
    /// For each of those: files, then hunks of a file, then lines of one side.
    files: usize,
    hunks: usize,
    lines: usize,
    /// Nothing is cut from a line, and the words that differ are marked.
    whole_hunks: bool,
    /// Commands name the commits that were checked, for a reader who comes after they have moved.
    names_commits: bool,
}

impl Detail {
    pub const PAGE: Self = Self {
        proof: true,
        context: true,
        rows: 500,
        steps: 500,
        failures: 50,
        files: 50,
        hunks: 50,
        lines: 40,
        whole_hunks: false,
        names_commits: true,
    };
    const CELL: Self = Self {
        files: 500,
        hunks: usize::MAX,
        lines: usize::MAX,
        whole_hunks: true,
        ..Self::PAGE
    };
    /// The plan and the failures, without their hunks.
    pub(super) const STATUS: Self = Self {
        steps: 50,
        ..Self::failures_only(50)
    };
    const COMMENT: Self = Self {
        rows: 50,
        failures: 6,
        files: 3,
        hunks: 2,
        lines: 15,
        names_commits: false,
        ..Self::PAGE
    };
    /// A terminal cannot fold, so it gets less.
    pub(super) const TERMINAL: Self = Self {
        proof: false,
        failures: 3,
        files: 1,
        hunks: 1,
        lines: 8,
        ..Self::COMMENT
    };
    const TABLES: Self = Self {
        failures: 0,
        ..Self::TERMINAL
    };
    pub(super) const LEAST: Self = Self::failures_only(1);
    /// The comment, and what is tried in turn when it is too long.
    pub(super) const SHRINKING: [Self; 7] = [
        Self::COMMENT,
        Self::TERMINAL,
        Self::TABLES,
        Self::failures_only(50),
        Self::failures_only(15),
        Self::failures_only(4),
        Self::LEAST,
    ];

    const fn failures_only(rows: usize) -> Self {
        Self {
            context: false,
            rows,
            steps: 3,
            ..Self::TABLES
        }
    }
}

/// Makes the parts of a view.
#[derive(Clone, Copy)]
pub(super) struct Viewer<'a> {
    pub about: &'a ReportMeta,
    pub detail: Detail,
}

impl Viewer<'_> {
    fn pin(self, pin: &PinName) -> Text {
        Text::code(self.about.pin_label(pin))
    }

    fn pins(self, pins: &[PinName]) -> Text {
        Text::list(pins.iter().map(|pin| self.pin(pin)), 4)
    }

    /// A link to a pull request that leaves no back-link on it, where GitHub offers one.
    fn pull(self, label: String, repo: Option<&RepoName>, number: PrNumber) -> Text {
        match repo.filter(|_| self.about.on_github_com) {
            Some(repo) => {
                let url = format!("https://redirect.github.com/{repo}/pull/{number}");
                Text::link(label, &url)
            }
            None => Text::code(label),
        }
    }

    fn upstream_pull(self, number: PrNumber) -> Text {
        let label = self.about.upstream_label(number);
        self.pull(label, self.about.upstream.as_ref(), number)
    }

    fn linked_pin(self, report: &Report, pin: &PinName) -> Text {
        let listed = report.entry(pin).map(|entry| &entry.repo);
        let repo = listed.or_else(|| report.change(pin)?.repo.as_ref());
        // The manifest may name a pin that neither set has.
        let mut usual = self.about.repo.iter().chain(&self.about.upstream);
        let repo =
            repo.or_else(|| usual.find(|repo| repo.owner().eq_ignore_ascii_case(&pin.owner)));
        match pin.pull() {
            Some(number) => self.pull(self.about.pin_label(pin), repo, number),
            None => self.pin(pin),
        }
    }

    fn table(
        self,
        header: impl IntoIterator<Item = impl AsRef<str>>,
        rows: impl IntoIterator<Item = Vec<Text>>,
    ) -> Option<Part> {
        let rows = self.limit(rows, |more| vec![more]);
        (!rows.is_empty()).then(|| Part::Table(Table::new(header, rows)))
    }

    fn list(self, items: impl IntoIterator<Item = Text>) -> Option<Part> {
        let items = self.limit(items, |more| more);
        (!items.is_empty()).then_some(Part::List(items))
    }

    fn limit<T>(self, items: impl IntoIterator<Item = T>, last: fn(Text) -> T) -> Vec<T> {
        let mut items = items.into_iter();
        let mut shown: Vec<_> = items.by_ref().take(self.detail.rows).collect();
        if let more @ 1.. = items.count() {
            shown.push(last(Text::new(format!("and {more} more"))));
        }
        shown
    }

    pub fn not_covered<'a>(self, gaps: impl Iterator<Item = &'a String>) -> Section {
        section("Not covered", self.list(gaps.map(Text::new)))
    }
}

fn section(title: &'static str, parts: impl IntoIterator<Item = Part>) -> Section {
    let parts = parts.into_iter().collect();
    Section { title, parts }
}

/// `path:line`.
fn place(path: &str, line: u32) -> Text {
    Text::code(format!("{path}:{line}"))
}

impl Report {
    fn viewer(&self, detail: Detail) -> Viewer<'_> {
        let about = &self.about;
        Viewer { about, detail }
    }

    pub fn view(&self, detail: Detail) -> View {
        if let Subject::List(_) | Subject::Lists(_) = self.subject() {
            return self.view_of_lists(detail);
        }
        let viewer = self.viewer(detail);
        let failures = self.failures();
        let mut advice = vec![
            section("", viewer.lead(self)),
            viewer.plan(self),
            viewer.broken_pins(self, &failures),
            viewer.findings(self, &failures),
            viewer.scripts(self),
        ];
        // An audit with errors says what to do; one without is only proof.
        let mut audit = Some(viewer.audit(self));
        let has_errors = self.audit.iter().any(|row| row.level == Level::Error);
        advice.extend(audit.take_if(|_| has_errors));
        let mut proof = Vec::new();
        if detail.context {
            proof.extend([
                viewer.changes(self),
                viewer.reasons(self),
                viewer.tags(self),
            ]);
        }
        let unbuilt = self.verify.iter().flat_map(|verify| &verify.not_covered);
        proof.extend(audit.into_iter().chain([
            viewer.verify(self.verify.as_ref()),
            viewer.compare(&self.compare),
            viewer.not_covered(self.not_covered.iter().chain(unbuilt)),
        ]));

        // Builds have no part in the verdict, but a heading must not be green above a failed one.
        let (built, what) = summarise(self.verify.as_ref(), &self.compare);
        if built == Tone::Bad {
            let title = Text::new(what).then(". ").then(&self.verdict.title);
            return View::new(Tone::Bad, title, advice, proof);
        }
        let tone = match self.verdict.conclusion {
            Conclusion::Success => Tone::Good,
            Conclusion::Neutral => Tone::Warning,
            Conclusion::Failure => Tone::Bad,
        };
        View::new(tone, Text::new(&self.verdict.title), advice, proof)
    }

    /// The change as its author would describe it. The check's comment has the verdict.
    pub(super) fn pull_request_view(&self, detail: Detail) -> View {
        let viewer = self.viewer(Detail {
            proof: false,
            ..detail
        });
        let changes = Section {
            title: "What this PR changes",
            ..viewer.changes(self)
        };
        let mut sections = vec![changes, viewer.reasons(self)];
        sections.extend(detail.context.then(|| viewer.tags(self)));
        View::new(Tone::Good, Text::default(), Vec::new(), sections)
    }
}

impl Viewer<'_> {
    /// The few sentences under the verdict.
    fn lead(self, report: &Report) -> Vec<Part> {
        if let Some(problem) = &report.problem {
            return explain_problem(problem);
        }
        let mut sentences = Vec::new();
        if !self.about.with.is_empty() {
            let pulls: Vec<_> = self.about.with.iter().map(|pr| format!("#{pr}")).collect();
            let pulls = list(&pulls, 10);
            sentences.push(Text::new(format!("With the edits of {pulls} applied too.")));
        }
        if report.verdict.conclusion == Conclusion::Neutral && self.about.pr.is_some() {
            sentences.push(Text::new("This does not block the PR."));
        }
        if !report.fixed.is_empty() {
            let fixed = report.fixed.iter().map(|fixed| {
                let subject = fixed
                    .pin
                    .as_ref()
                    .map(|pin| self.pin(pin))
                    .or_else(|| fixed.path.as_ref().map(Text::code));
                let still_fails = report.tags.iter().any(|tag| {
                    let is_pin = |outcome: &PinOutcome| Some(&outcome.pin) == fixed.pin.as_ref();
                    let is_path = |finding: &Finding| Some(&finding.path) == fixed.path.as_ref();
                    tag.pins
                        .iter()
                        .any(|outcome| is_pin(outcome) && outcome.failed())
                        || tag.findings.iter().any(is_path)
                });
                let tags: Vec<_> = fixed.tags.iter().collect();
                let was = Text::new(if still_fails && !tags.is_empty() {
                    format!("({}), only on {}", fixed.rule, report.tag_span(&tags))
                } else {
                    format!("({})", fixed.rule)
                });
                Text::join(subject.into_iter().chain([was]), " ")
            });
            let word = Text::toned(Tone::Good, "Fixed");
            sentences.push(word.then(": ").and(Text::list(fixed, 6)).then("."));
        }
        sentences.extend(fallback(report));
        let line = Text::join(sentences, " ");
        Vec::from_iter((!line.is_empty()).then_some(Part::Line(line)))
    }
}

fn fallback(report: &Report) -> Option<Text> {
    Some(Text::new(
        match (&report.fallback_tag, &report.no_fallback) {
            (Some(tag), _) => format!(
                "The nightly can fall back to {tag}, the latest aged tag on which the whole set passes."
            ),
            (None, why) => format!("The nightly cannot fall back: {}.", why.as_ref()?),
        },
    ))
}

fn explain_problem(problem: &FileProblem) -> Vec<Part> {
    let at = format!("{}:{}:{}", problem.path, problem.line, problem.column);
    vec![
        Part::Line(Text::code(at).then(": ").then(&problem.cause)),
        Part::Line(Text::new("Next step: ").then(&problem.fix)),
    ]
}
