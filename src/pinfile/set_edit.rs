//! The changes that mending makes to a set.

use super::EditableSet;
use crate::error::{Error, Result};
use crate::model::{CommitId, Pin};

/// Each names its pins at the commits that the set has before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SetEdit {
    Bump { pin: Pin, to: CommitId },
    Drop(Pin),
    MoveBefore { pin: Pin, other: Pin },
    MoveAfter { pin: Pin, other: Pin },
}

impl EditableSet {
    pub fn apply(&mut self, edit: &SetEdit) -> Result<()> {
        match edit {
            SetEdit::Bump { pin, to } => self.pins.set_commit(self.index_of(pin)?, *to),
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
