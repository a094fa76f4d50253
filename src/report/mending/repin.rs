//! How a repin and its pull request read.

use askama::Template;

use super::{MAX_ROWS, files};
use crate::decide::{RepinAction, RepinItem, RepinPlan, RollingPull};
use crate::engine::draft::{Acceptance, Resolution};
use crate::engine::propose::Rule;
use crate::error::Result;
use crate::model::TagName;
use crate::report::{Part, Table, Text, fill};

#[derive(Template)]
#[template(path = "upkeep/proposal.md")]
struct Description<'a> {
    plan: &'a RepinPlan,
    evidence: &'a str,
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
    /// It names no pull request, since a commit's message would leave a back-link there.
    pub fn commit_subject(&self) -> String {
        let changes = self.changes();
        let retired = changes
            .iter()
            .filter(|(_, commit)| commit.is_none())
            .count();
        title(changes.len() - retired, retired)
    }

    /// Stored format 2 has pull requests that have their commit's subject as their title.
    pub fn could_have_subject(text: &str) -> bool {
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

    /// `evidence` is the Markdown that describes the change to the set.
    pub fn description(&self, evidence: &str) -> Result<String> {
        fill(&Description {
            plan: self,
            evidence,
        })
    }

    /// What a reviewer must know that the set itself does not show.
    fn review_parts(&self) -> Vec<Part> {
        let waits = self.waits_for.as_ref().map(|tag| {
            Part::line(format!(
                "This ships commits of {tag}, so its check passes only once that tag has aged. \
                 Turn on auto-merge, and it needs nothing more."
            ))
        });
        waits
            .into_iter()
            .chain(self.parts_with_compiling())
            .collect()
    }

    /// The table, and what was compiled of each repin.
    pub fn parts_with_compiling(&self) -> Vec<Part> {
        let compiled = self.items.iter().filter_map(|item| {
            let RepinAction::Repin(repin) = &item.action else {
                return None;
            };
            let compiled = repin.compiled.as_ref()?;
            let sentence = Text::code(item.pin.name()).then(format!(": {}", compiled.sentence()));
            Some(Text::join(
                [sentence].into_iter().chain(compiled.fault_texts()),
                " ",
            ))
        });
        let compiled: Vec<_> = compiled.collect();
        let compiled = (!compiled.is_empty()).then_some(Part::List(compiled));
        self.parts().into_iter().chain(compiled).collect()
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
            let columns = ["pin", "commit", "resolved file", "how", "accepted by"];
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
            let mut why = if repin.accepted.iter().any(|accepted| accepted.is_recut) {
                Text::new("its own commits cut again in ")
            } else {
                Text::new(format!("{merged} merged into "))
            };
            why = why.and(branch);
            if !repin.resolved.is_empty() {
                why = why
                    .then("; both sides' additions kept in ")
                    .and(files(&repin.resolved));
            }
            if let Some(base) = &repin.base {
                why = why.then("; ").and(base.text());
            }
            let deed = repin.carry.as_ref().map_or("repin".into(), |carry| {
                format!("carry in {}:", carry.name())
            });
            (Text::new(format!("{deed} `{old}` → `{new}`")), why)
        }
        RepinAction::Leave(obstacle) => (Text::new("leave"), obstacle.text(onto)),
    };
    vec![Text::new(pin.name().to_string()), what, why]
}

/// How a file was resolved, with each rule in plain words.
pub(super) fn ways_text(ways: &[String]) -> Text {
    let words = |way: &String| match Rule::named(way) {
        Some(rule) => Text::new(format!("{} (`{way}`)", rule.explanation())),
        None => Text::new(way),
    };
    Text::join(ways.iter().map(words), "; ")
}

fn resolution_rows(item: &RepinItem, acceptance: &Acceptance) -> Vec<Vec<Text>> {
    let row = |(path, rules): &Resolution| {
        vec![
            Text::new(item.pin.name().to_string()),
            Text::code(acceptance.commit.short()),
            Text::code(path),
            ways_text(rules),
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
