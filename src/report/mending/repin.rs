//! How a repin and its pull request read.

use askama::Template;

use super::{MAX_ROWS, files};
use crate::decide::{RepinAction, RepinItem, RepinPlan, RollingPull};
use crate::engine::draft::{Acceptance, Resolution};
use crate::error::Result;
use crate::model::TagName;
use crate::report::{Part, Table, Text, fill};

#[derive(Template)]
#[template(path = "upkeep/proposal.md")]
struct Description<'a> {
    plan: &'a RepinPlan,
}

fn title(repinned: usize, retired: usize) -> String {
    let pins = |count: usize| format!("{count} pin{}", if count == 1 { "" } else { "s" });
    match (repinned, retired) {
        (_, 0) => format!("Repin {}", pins(repinned)),
        (0, _) => format!("Drop {} that upstream took", pins(retired)),
        _ => format!(
            "Repin {} and drop {retired} that upstream took",
            pins(repinned)
        ),
    }
}

impl RepinPlan {
    /// For the pull request and its commit.
    pub fn title(&self) -> String {
        let changes = self.changes();
        let retired = changes
            .iter()
            .filter(|(_, commit)| commit.is_none())
            .count();
        title(changes.len() - retired, retired)
    }

    /// Otherwise a person wrote it.
    pub fn could_have_title(text: &str) -> bool {
        let counts: Vec<_> = text
            .split(' ')
            .filter_map(|word| word.parse().ok())
            .collect();
        match counts[..] {
            [count] => text == title(count, 0) || text == title(0, count),
            [repinned, retired] => text == title(repinned, retired),
            _ => false,
        }
    }

    pub fn description(&self) -> Result<String> {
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
        let rows = self
            .items
            .iter()
            .take(MAX_ROWS)
            .map(|item| row(item, &self.onto));
        let mut parts = vec![Part::Table(Table::new(["pin", "action", "why"], rows))];
        if let more @ 1.. = self.items.len().saturating_sub(MAX_ROWS) {
            parts.push(Part::line(format!("{more} more are not shown.")));
        }
        let mut accepted = Vec::new();
        for item in &self.items {
            if let RepinAction::Repin(repin) = &item.action {
                accepted.extend(
                    repin
                        .accepted
                        .iter()
                        .flat_map(|one| resolution_rows(item, one)),
                );
            }
        }
        if !accepted.is_empty() {
            let columns = ["pin", "commit", "resolved file", "rules", "accepted by"];
            parts.push(Part::Table(Table::new(columns, accepted)));
        }
        parts
    }
}

fn row(RepinItem { pin, action }: &RepinItem, onto: &TagName) -> Vec<Text> {
    let (what, why) = match action {
        RepinAction::Retire => (
            Text::new("drop"),
            Text::new(format!("the aged tag {onto} has its work")),
        ),
        RepinAction::Repin(repin) => {
            let (old, new) = (pin.commit.short(), repin.to.short());
            let parents: Vec<_> = repin.stands_on.iter().map(ToString::to_string).collect();
            let merged = if parents.is_empty() {
                "upstream".into()
            } else {
                parents.join(" and ")
            };
            let branch = match &repin.branch {
                Some(branch) => Text::code(format!("{}:{}", branch.repo.owner(), branch.name)),
                None => Text::new("its branch"),
            };
            let mut why = Text::new(format!("{merged} merged into ")).and(branch);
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
        RepinAction::Leave(obstacle) => (Text::new("leave"), obstacle.text(onto)),
    };
    vec![Text::new(pin.name().to_string()), what, why]
}

fn resolution_rows(item: &RepinItem, acceptance: &Acceptance) -> Vec<Vec<Text>> {
    let row = |(path, rules): &Resolution| {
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

impl RollingPull {
    pub fn part(&self) -> Option<Part> {
        Some(match self {
            Self::None => return None,
            Self::Open { number, url } => Part::Line(
                Text::new("Proposed in ")
                    .and(Text::link(format!("pull request {number}"), url))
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
