//! A change to the set, as a pull request's title and body.

use std::collections::HashMap;

use super::wording::{count, harmless_lines};
use super::{Report, render};
use crate::engine::audit::{ChangeKind, PinChange};
use crate::error::Result;
use crate::model::PinName;

pub struct PullRequestText {
    pub title: String,
    pub body: String,
}

impl Report {
    /// With a body of at most `limit` bytes. `nicknames` say what the pins are.
    pub fn pull_request(
        &self,
        nicknames: &HashMap<PinName, String>,
        limit: usize,
    ) -> Result<PullRequestText> {
        let view = |detail| self.pull_request_view(detail);
        let body = render::markdown(view, &self.inputs(), limit)?;
        Ok(PullRequestText {
            title: self.pull_request_title(nicknames),
            body: body.trim().to_owned() + "\n",
        })
    }

    /// It names the main change, and counts the others.
    fn pull_request_title(&self, nicknames: &HashMap<PinName, String>) -> String {
        let Some(main) = self.changes_once().min_by_key(|change| pin_action(change)) else {
            return self.commit_subject();
        };
        let old = main.replaces.as_ref().unwrap_or(&main.pin);
        let nickname = nicknames
            .get(old)
            .map(|words| format!(" ({words})"))
            .unwrap_or_default();
        let (pin, label) = (
            self.about.pin_label(old) + &nickname,
            self.about.pin_label(&main.pin),
        );
        let onto = main
            .merged_tag
            .as_ref()
            .map(|tag| format!(" onto {tag}"))
            .unwrap_or_default();
        let repairs = self
            .repairs
            .iter()
            .filter(|repair| repair.before.pin == *old);
        let mut blamed = repairs
            .flat_map(|repair| &repair.before.cause)
            .flat_map(|cause| &cause.commits);
        let after = blamed.next().map(|commit| {
            let cause = commit.pr.map_or_else(
                || commit.sha.short(),
                |number| self.about.upstream_label(number),
            );
            format!(" after {cause}")
        });
        let after = after.unwrap_or_default();
        let title = match pin_action(main) {
            PinAction::Repin => format!("Repin {pin}{onto}{after}"),
            PinAction::Swap => format!("Swap {pin} for {label}{onto}{after}"),
            PinAction::Add => format!("Add {pin}"),
            PinAction::Retire => format!("Drop {pin}, which upstream took"),
            PinAction::Drop => format!("Drop {pin}"),
            PinAction::Move => format!("Move {pin}"),
            PinAction::MakeOptional => format!("Make {pin} optional"),
            PinAction::MakeRequired => format!("Make {pin} required"),
        };
        match self.changes_once().count() - 1 {
            0 => harmless_lines(&title),
            more => harmless_lines(&format!("{title}, and {}", count(more, "more change"))),
        }
    }

    /// It names no pull request, since a commit's message would leave a back-link there.
    pub fn commit_subject(&self) -> String {
        let mut actions: Vec<_> = self.changes_once().map(pin_action).collect();
        actions.sort_unstable();
        let clauses = actions.chunk_by(|a, b| a == b).enumerate();
        let clauses = clauses.filter_map(|(index, alike)| {
            let pins = match index {
                0 => count(alike.len(), "pin"),
                _ => alike.len().to_string(),
            };
            Some(match alike.first()? {
                PinAction::Repin => format!("repin {pins}{}", self.onto()),
                PinAction::Add => format!("add {pins}"),
                PinAction::Swap => format!("swap {pins}"),
                PinAction::Retire => format!("drop {pins} that upstream took"),
                PinAction::Drop => format!("drop {pins}"),
                PinAction::Move => format!("move {pins}"),
                PinAction::MakeOptional => format!("make {pins} optional"),
                PinAction::MakeRequired => format!("make {pins} required"),
            })
        });
        let mut title = match &clauses.collect::<Vec<_>>()[..] {
            [] => "leave the set as it is".into(),
            [only] => only.clone(),
            [others @ .., last] => format!("{} and {last}", others.join(", ")),
        };
        if let Some(initial) = title.get_mut(..1) {
            initial.make_ascii_uppercase();
        }
        title
    }

    /// ` onto TAG`, if every repin merged that one tag.
    fn onto(&self) -> String {
        let repins = self
            .changes_once()
            .filter(|change| pin_action(change) == PinAction::Repin);
        let mut tags: Vec<_> = repins.map(|change| change.merged_tag.as_ref()).collect();
        tags.dedup();
        match tags[..] {
            [Some(tag)] => format!(" onto {tag}"),
            _ => String::new(),
        }
    }

    /// The changes without the dropped half of each swap.
    pub(super) fn changes_once(&self) -> impl Iterator<Item = &PinChange> {
        let is_replaced = |change: &PinChange| {
            self.changes
                .iter()
                .any(|other| other.replaces.as_ref() == Some(&change.pin))
        };
        self.changes
            .iter()
            .filter(move |change| !is_replaced(change))
    }
}

/// The main thing that a change does to a pin, in the order that a title names them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PinAction {
    Repin,
    Add,
    Swap,
    Retire,
    Drop,
    Move,
    MakeOptional,
    MakeRequired,
}

fn pin_action(change: &PinChange) -> PinAction {
    let is_taken = change
        .in_upstream
        .as_ref()
        .is_some_and(|upstream| upstream.first_tag.is_some());
    match change.kinds.first() {
        Some(ChangeKind::Added) if change.replaces.is_some() => PinAction::Swap,
        Some(ChangeKind::Added) => PinAction::Add,
        Some(ChangeKind::Dropped) if is_taken => PinAction::Retire,
        Some(ChangeKind::Dropped) => PinAction::Drop,
        Some(ChangeKind::Repinned) => PinAction::Repin,
        Some(ChangeKind::Moved) | None => PinAction::Move,
        Some(ChangeKind::MadeOptional) => PinAction::MakeOptional,
        Some(ChangeKind::MadeRequired) => PinAction::MakeRequired,
    }
}
