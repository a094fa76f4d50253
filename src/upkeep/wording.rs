//! How a plan and its outcome read, in a terminal and on GitHub.

use askama::Template;

use super::Proposal;
use super::archive::Unarchived;
use crate::engine::repin::{Action, Item, Plan, Reason};
use crate::error::Result;
use crate::model::TagName;
use crate::report::{Part, Table, Text, fill};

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
            let mut why = Text::new("upstream merged into ").and(Text::code(format!(
                "{}:{}",
                repin.branch.repo.owner(),
                repin.branch.name
            )));
            if !repin.resolved.is_empty() {
                why = why
                    .then("; both sides' additions kept in ")
                    .and(files(&repin.resolved));
            }
            (Text::new(format!("repin `{old}` → `{new}`")), why)
        }
        Action::Leave(reason) => (Text::new("leave"), explain(reason, onto)),
    };
    vec![Text::new(pin.name().to_string()), what, why]
}

fn files(paths: &[String]) -> Text {
    Text::list(paths.iter().map(Text::code), MAX_FILES)
}

fn explain(reason: &Reason, onto: &TagName) -> Text {
    Text::new(match reason {
        Reason::NoBranch => {
            "its pull request is not open, or its branch is gone: carry the work in a new one"
                .into()
        }
        Reason::StrangersBranch(repo) => format!(
            "someone else's branch, in {repo}: ask its author, or carry the work on a branch of yours"
        ),
        Reason::DefaultBranch => {
            "it comes from the fork's default branch: move the work to a branch of its own".into()
        }
        Reason::HeadMoved => {
            "its head has moved: review the new commits, then run `pinset bump`".into()
        }
        Reason::ForkBased => format!("it carries the fork's own branch: recut it on {onto}"),
        Reason::Conflict(paths) => {
            let place = if paths.is_empty() { "" } else { " in " };
            return (Text::new(format!("a real conflict with {onto}{place}")).and(files(paths)))
                .then(": merge it yourself, then run `pinset bump`");
        }
        Reason::Unaged(tag) => {
            format!("it breaks on {tag}, which has not aged, and merging {onto} does not help")
        }
        Reason::NoCure => format!("it would still fail with {onto} merged in: see `pinset sim`"),
        Reason::WouldBreak(other) => {
            format!("changing it would break {other}: mend the two together")
        }
        Reason::WouldBeFlagged(path) => {
            return Text::new("changing it would fail a merge check in ").and(Text::code(path));
        }
        Reason::WaitsFor(parent) => format!("it stands on {parent}, which could not be pushed"),
        Reason::PushRefused(words) => format!("GitHub refused the push: {words:.300}"),
    })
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
