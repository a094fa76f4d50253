//! The changes that mending makes to a set.

use super::{EditableSet, PullLink};
use crate::error::{Error, Result};
use crate::model::{CommitId, Pin};

/// Each names its pins at the commits that the set has before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SetEdit {
    Bump {
        pin: Pin,
        to: CommitId,
    },
    /// Another pull request takes its place, its features and its `unchecked` reason.
    Swap {
        pin: Pin,
        to: Pin,
    },
    Drop(Pin),
    MoveBefore {
        pin: Pin,
        other: Pin,
    },
    MoveAfter {
        pin: Pin,
        other: Pin,
    },
}

impl SetEdit {
    /// Pins `to`, which is in `carry` if there is one.
    pub fn repin(pin: &Pin, to: CommitId, carry: Option<&Pin>) -> Self {
        let pin = pin.clone();
        match carry {
            Some(carry) => Self::Swap {
                pin,
                to: carry.at(to),
            },
            None => Self::Bump { pin, to },
        }
    }

    pub fn new_commit(&self) -> Option<CommitId> {
        match self {
            Self::Bump { to, .. } => Some(*to),
            Self::Swap { to, .. } => Some(to.commit),
            _ => None,
        }
    }
}

impl EditableSet {
    pub fn apply(&mut self, edit: &SetEdit) -> Result<()> {
        match edit {
            SetEdit::Bump { pin, to } => self.pins.set_commit(self.index_of(pin)?, *to),
            SetEdit::Swap { pin, to } => {
                let link =
                    PullLink::of(to).ok_or_else(|| Error::bug("a carry has no pull request"))?;
                self.replace_pin(self.index_of(pin)?, &link, to.commit)
            }
            SetEdit::Drop(pin) => self.drop_pin(self.index_of(pin)?).map(drop),
            SetEdit::MoveBefore { pin, other } => {
                let (from, to) = (self.index_of(pin)?, self.index_of(other)?);
                self.pins.move_entry(from, to - usize::from(to > from))
            }
            SetEdit::MoveAfter { pin, other } => {
                let (from, to) = (self.index_of(pin)?, self.index_of(other)?);
                self.pins.move_entry(from, to + usize::from(to < from))
            }
        }
    }

    fn index_of(&self, pin: &Pin) -> Result<usize> {
        let mut links = self.pins.links();
        links
            .position(|link| pin.is_of(&link.repo, link.number) && link.is_at(pin.commit))
            .ok_or_else(|| {
                let cause = format!("the entry of {} changed meanwhile", pin.name());
                Error::trouble(cause, "run the command again")
            })
    }
}
