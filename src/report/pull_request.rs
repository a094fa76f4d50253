//! A change to the set, as a pull request's title and body.

use super::wording::count;
use super::{Report, render};
use crate::engine::audit::{ChangeKind, PinChange};
use crate::error::Result;

pub struct PullRequestText {
    /// It names no pull request, since GitHub would leave a back-link there.
    pub title: String,
    pub body: String,
}

impl Report {
    /// With a body of at most `limit` bytes.
    pub fn pull_request(&self, limit: usize) -> Result<PullRequestText> {
        let view = |detail| self.pull_request_view(detail);
        let body = render::markdown(view, &self.inputs(), limit)?;
        Ok(PullRequestText {
            title: self.pull_request_title(),
            body: body.trim().to_owned() + "\n",
        })
    }

    fn pull_request_title(&self) -> String {
        let mut deeds: Vec<_> = self.changes_once().map(deed).collect();
        deeds.sort_unstable();
        let clauses = deeds.chunk_by(|a, b| a == b).enumerate();
        let clauses = clauses.filter_map(|(index, alike)| {
            let pins = match index {
                0 => count(alike.len(), "pin"),
                _ => alike.len().to_string(),
            };
            Some(match alike.first()? {
                Deed::Repin => format!("repin {pins}{}", self.onto()),
                Deed::Add => format!("add {pins}"),
                Deed::Swap => format!("swap {pins}"),
                Deed::Retire => format!("drop {pins} that upstream took"),
                Deed::Drop => format!("drop {pins}"),
                Deed::Move => format!("move {pins}"),
                Deed::MakeOptional => format!("make {pins} optional"),
                Deed::MakeRequired => format!("make {pins} required"),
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
        let repins = self.changes_once().filter(|it| deed(it) == Deed::Repin);
        let mut tags: Vec<_> = repins.map(|it| it.merged_tag.as_ref()).collect();
        tags.dedup();
        match tags[..] {
            [Some(tag)] => format!(" onto {tag}"),
            _ => String::new(),
        }
    }

    /// The changes without the dropped half of each swap.
    pub(super) fn changes_once(&self) -> impl Iterator<Item = &PinChange> {
        let is_replaced = |change: &PinChange| {
            (self.changes.iter()).any(|other| other.replaces.as_ref() == Some(&change.pin))
        };
        (self.changes.iter()).filter(move |change| !is_replaced(change))
    }
}

/// The main thing that a change does to a pin, in the order that a title names them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Deed {
    Repin,
    Add,
    Swap,
    Retire,
    Drop,
    Move,
    MakeOptional,
    MakeRequired,
}

fn deed(change: &PinChange) -> Deed {
    let is_taken = (change.in_upstream.as_ref()).is_some_and(|it| it.first_tag.is_some());
    match change.kinds.first() {
        Some(ChangeKind::Added) if change.replaces.is_some() => Deed::Swap,
        Some(ChangeKind::Added) => Deed::Add,
        Some(ChangeKind::Dropped) if is_taken => Deed::Retire,
        Some(ChangeKind::Dropped) => Deed::Drop,
        Some(ChangeKind::Repinned) => Deed::Repin,
        Some(ChangeKind::Moved) | None => Deed::Move,
        Some(ChangeKind::MadeOptional) => Deed::MakeOptional,
        Some(ChangeKind::MadeRequired) => Deed::MakeRequired,
    }
}
