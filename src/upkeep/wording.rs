//! How a plan and its outcome read, in a terminal and on GitHub.

use askama::Template;

use super::Proposal;
use super::archive::Unarchived;
use crate::decide::{Due, Step};
use crate::engine::repin::{Acceptance, Action, BaseMove, Item, Plan, Reason};
use crate::error::Result;
use crate::model::TagName;
use crate::report::{Part, Report, Table, Text, fill};

const MAX_FILES: usize = 3;
/// Keeps the table well within a body's size limit.
const MAX_ROWS: usize = 60;

#[derive(Template)]
#[template(path = "upkeep/proposal.md")]
struct Description<'a> {
    plan: &'a Plan,
}

impl Plan {
    /// For the pull request and its commit.
    pub(super) fn title(&self) -> String {
        let retired = (self.changes().filter(|item| item.action == Action::Retire)).count();
        let pins = |count: usize| format!("{count} pin{}", if count == 1 { "" } else { "s" });
        match (self.changes().count() - retired, retired) {
            (repinned, 0) => format!("Repin {}", pins(repinned)),
            (0, retired) => format!("Drop {} that upstream took", pins(retired)),
            (repinned, retired) => {
                format!(
                    "Repin {} and drop {retired} that upstream took",
                    pins(repinned)
                )
            }
        }
    }

    pub(super) fn description(&self) -> Result<String> {
        fill(&Description { plan: self })
    }

    /// One row for each pin that needs something.
    pub fn parts(&self) -> Vec<Part> {
        if self.items.is_empty() {
            let onto = &self.onto;
            return vec![Part::line(format!(
                "No pin needs {onto} merged in, and none can be dropped yet."
            ))];
        }
        let rows = (self.items.iter().take(MAX_ROWS)).map(|item| row(item, &self.onto));
        let mut parts = vec![Part::Table(Table::new(["pin", "action", "why"], rows))];
        if let more @ 1.. = self.items.len().saturating_sub(MAX_ROWS) {
            parts.push(Part::line(format!("{more} more are not shown.")));
        }
        let accepted = self.items.iter().flat_map(|item| match &item.action {
            Action::Repin(repin) => (repin.accepted.iter())
                .flat_map(|acceptance| resolution_rows(item, acceptance))
                .collect(),
            _ => Vec::new(),
        });
        let accepted: Vec<_> = accepted.collect();
        if !accepted.is_empty() {
            let columns = ["pin", "commit", "resolved file", "rules", "accepted by"];
            parts.push(Part::Table(Table::new(columns, accepted)));
        }
        parts
    }
}

fn row(Item { pin, action }: &Item, onto: &TagName) -> Vec<Text> {
    let (what, why) = match action {
        Action::Retire => (
            Text::new("drop"),
            Text::new(format!("the aged tag {onto} has its work")),
        ),
        Action::Repin(repin) => {
            let (old, new) = (pin.commit.short(), repin.to.short());
            let parents: Vec<_> = repin.stands_on.iter().map(ToString::to_string).collect();
            let merged = match parents.is_empty() {
                true => "upstream".into(),
                false => parents.join(" and "),
            };
            let mut why = Text::new(format!("{merged} merged into ")).and(Text::code(format!(
                "{}:{}",
                repin.branch.repo.owner(),
                repin.branch.name
            )));
            if !repin.resolved.is_empty() {
                why = why
                    .then("; both sides' additions kept in ")
                    .and(files(&repin.resolved));
            }
            if let Some(base) = &repin.base {
                why = why.then("; ").and(base.text());
            }
            (Text::new(format!("repin `{old}` → `{new}`")), why)
        }
        Action::Leave(reason) => (Text::new("leave"), reason.text(onto)),
    };
    vec![Text::new(pin.name().to_string()), what, why]
}

fn files(paths: &[String]) -> Text {
    Text::list(paths.iter().map(Text::code), MAX_FILES)
}

fn resolution_rows(item: &Item, acceptance: &Acceptance) -> Vec<Vec<Text>> {
    let row = |(path, rules): &(String, Vec<String>)| {
        vec![
            Text::new(item.pin.name().to_string()),
            Text::code(acceptance.commit.short()),
            Text::code(path),
            Text::new(rules.join(", ")),
            Text::code(&acceptance.by),
        ]
    };
    acceptance.resolutions.iter().map(row).collect()
}

impl BaseMove {
    pub fn text(&self) -> Text {
        match self {
            Self::Moved(branch) => Text::new("its base is now ").and(Text::code(branch)),
            Self::Failed(why) => Text::new(format!(
                "its base could not be moved, so its diff shows upstream's work too: {why:.300}"
            )),
        }
    }
}

impl Reason {
    /// Why the pin is left, and what to do. `onto` is the aged tag.
    pub fn text(&self, onto: &TagName) -> Text {
        let conflict = |other: String, paths: &[String]| {
            let place = if paths.is_empty() { "" } else { " in " };
            (Text::new(format!("a real conflict with {other}{place}")).and(files(paths)))
                .then(": run `pinset fix`")
        };
        Text::new(match self {
            Self::NoBranch => {
                "its pull request is not open, or its branch is gone: carry the work \
                               in a new one, and `pinset swap` to that"
                    .into()
            }
            Self::StrangersBranch(repo) => format!(
                "someone else's branch, in {repo}: if you may push there, add `{}` to \
                 `repin.owners`; otherwise ask its author, or carry the work in a pull request of \
                 yours, and `pinset swap` to that",
                repo.owner()
            ),
            Self::DefaultBranch => {
                "it comes from the fork's default branch: move the work to a branch of its own"
                    .into()
            }
            Self::HeadMoved => {
                "its head has moved: review the new commits, then run `pinset bump`".into()
            }
            Self::ForkBased => format!("it carries the fork's own branch: recut it on {onto}"),
            Self::Conflict(paths) => return conflict(onto.to_string(), paths),
            Self::ConflictWith(other, paths) => return conflict(other.to_string(), paths),
            Self::NeedsAnotherStep => {
                "no merge would mend it: follow the plan of `pinset sim`".into()
            }
            Self::Unaged(tag) => {
                format!("it breaks on {tag}, which has not aged, and merging {onto} does not help")
            }
            Self::NoCure => format!("it would still fail with {onto} merged in: see `pinset sim`"),
            Self::WouldBreak(other) => {
                format!("changing it would break {other}: `pinset fix` mends the two together")
            }
            Self::WouldBeFlagged(path) => {
                return Text::new("changing it would fail a merge check in ").and(Text::code(path));
            }
            Self::WaitsFor(parent) => format!("it stands on {parent}, which must be mended first"),
            Self::PushRefused(words) => format!("GitHub refused the push: {words:.300}"),
        })
    }
}

impl Proposal {
    pub fn part(&self) -> Option<Part> {
        Some(match self {
            Self::None => return None,
            Self::Open { number, url } => Part::Line(
                (Text::new("Proposed in ").and(Text::link(format!("pull request {number}"), url)))
                    .then(", for you to review and merge."),
            ),
            Self::Withdrawn(number) => Part::line(format!(
                "Closed pull request {number}, which had nothing left to propose."
            )),
            Self::Declined => Part::line(
                "A pull request with these changes was closed; `/pinset repin` opens another.",
            ),
            Self::Blocked(error) => Part::line(format!(
                "The repin is not proposed: {}. Next step: {}.",
                error.cause, error.hint
            )),
        })
    }
}

impl Unarchived {
    pub fn text(&self) -> Text {
        Text::new(format!(
            "{} is not mirrored: {:.400}",
            self.pin, self.reason
        ))
    }
}

/// Steps of the plan of `report`, one on each line.
pub fn steps_list<'a>(report: &Report, steps: impl IntoIterator<Item = &'a Step>) -> Part {
    let line = |step: &Step| {
        let pin = step.pin.as_ref().map(|pin| format!("{pin}: "));
        let due = match &step.due {
            Due::OnceAged { wait_for } => format!("once {wait_for} has aged, "),
            _ => String::new(),
        };
        let words = report.step_words(step);
        Text::new(format!("{}{due}{words}", pin.unwrap_or_default()))
    };
    Part::List(steps.into_iter().take(MAX_ROWS).map(line).collect())
}
