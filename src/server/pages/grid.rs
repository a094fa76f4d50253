//! The grid of pins by tags. Each state has a sign of its own, so colour is never needed.

use super::history::{History, Moment};
use crate::report::{Report, State};

pub struct Grid {
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    /// The states that occur.
    pub legend: Vec<State>,
    pub has_history: bool,
}

pub struct Column {
    pub label: String,
    pub ok: bool,
}

pub struct Row {
    pub label: String,
    pub changed: bool,
    pub cells: Vec<Cell>,
    /// Oldest first.
    pub moments: Vec<Moment>,
}

pub struct Cell {
    pub state: State,
    pub description: String,
}

impl Grid {
    pub fn new(report: &Report, history: &History) -> Self {
        let about = &report.about;
        let columns = report.tags.iter().map(|tag| Column {
            label: about.tag_label(&tag.tag),
            ok: tag.ok,
        });
        let pins = report.tags.first().into_iter().flat_map(|tag| &tag.pins);
        let rows = pins.enumerate().map(|(index, outcome)| {
            let label = about.pin_label(&outcome.pin);
            let cells = report.tags.iter().filter_map(|tag| {
                let state = State::of(tag.pins.get(index)?);
                let description = format!("{label} on {}: {}", tag.tag, state.word());
                Some(Cell { state, description })
            });
            Row {
                cells: cells.collect(),
                label,
                changed: report.change(&outcome.pin).is_some(),
                moments: history.of(&outcome.pin).into_iter().rev().collect(),
            }
        });
        let rows: Vec<_> = rows.collect();
        let occurs = |state: &State| {
            rows.iter().any(|row| {
                row.cells.iter().any(|cell| cell.state == *state)
                    || row.moments.iter().any(|moment| moment.state == *state)
            })
        };
        Self {
            columns: columns.collect(),
            legend: State::ALL.into_iter().filter(occurs).collect(),
            has_history: rows.iter().any(|row| !row.moments.is_empty()),
            rows,
        }
    }
}

impl State {
    pub(super) fn sign(self) -> char {
        match self {
            Self::Refused => '×',
            Self::Broken => '!',
            Self::Additive => '+',
            Self::Skipped => '–',
            Self::Noop => '=',
            Self::Clean => '✓',
        }
    }

    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Refused | Self::Broken => "failed",
            Self::Additive => "additive",
            Self::Skipped | Self::Noop | Self::Clean => "quiet",
        }
    }
}
