//! The grid of pins by tags. Each state has a sign of its own, so colour is never needed.

use super::history::{History, Moment};
use crate::engine::{TagAnswer, TagOutcome};
use crate::model::PinName;
use crate::report::{PIN_COLUMNS, Report, State, Status, Subject};

pub struct Grid {
    pub title: &'static str,
    pub columns: Vec<Column>,
    /// The headings of each row's `notes`.
    pub notes: Vec<&'static str>,
    pub groups: Vec<Group>,
}

pub struct Column {
    pub label: String,
    pub answer: TagAnswer,
    /// The next nightly tries this tag first.
    pub is_next: bool,
}

/// The pins of one list.
pub struct Group {
    /// `None` for a file that holds one list.
    pub name: Option<String>,
    /// What a named list is merged onto, and whether it merges there.
    pub base: String,
    pub answer: TagAnswer,
    pub rows: Vec<Row>,
}

pub struct Row {
    pin: PinName,
    pub label: String,
    pub changed: bool,
    pub cells: Vec<Cell>,
    /// Oldest first.
    pub moments: Vec<Moment>,
    pub notes: Vec<String>,
}

pub struct Cell {
    pub state: State,
    pub description: String,
    pub link: String,
}

impl Grid {
    /// `run` is the way to the run's page, below which its cells are. Links end in `query`.
    pub fn new(report: &Report, run: &str, query: &str) -> Self {
        let mut groups = Vec::new();
        let mut first_tag = 0;
        for (name, set) in report.sets() {
            let base = set.about.upstream.as_ref().zip(set.tags.first());
            groups.push(Group {
                name: name.map(Into::into),
                base: base.map_or("cannot be read".into(), |(repo, base)| {
                    format!("on {repo} {}", base.tag)
                }),
                answer: worst(set.tags.iter().map(TagOutcome::answer)),
                rows: rows(set, run, query, first_tag),
            });
            first_tag += set.tags.len();
        }
        let column = |label, answer| Column {
            label,
            answer,
            is_next: false,
        };
        let tags = report.tags.iter();
        let tags = tags.map(|tag| column(report.about.tag_label(&tag.tag), tag.answer()));
        let (title, columns) = match report.subject() {
            Subject::Set | Subject::List(_) => ("Pins by tags", tags.collect()),
            Subject::Lists(_) => {
                let answer = worst(groups.iter().map(|group| group.answer));
                (
                    "Each list on its base",
                    vec![column("merge".into(), answer)],
                )
            }
        };
        Self {
            title,
            columns,
            notes: Vec::new(),
            groups,
        }
    }

    pub fn with_history(mut self, history: &History) -> Self {
        for group in &mut self.groups {
            for row in &mut group.rows {
                row.moments = history.of(group.name.as_deref(), &row.pin);
                row.moments.reverse();
            }
        }
        self
    }

    /// `status` must be of the same run.
    pub fn with_status(mut self, status: &Status) -> Self {
        for (group, list) in self.groups.iter_mut().zip(&status.lists) {
            for (row, pin) in group.rows.iter_mut().zip(&list.pins) {
                row.notes = pin.cells(status.now).into();
            }
            let next = list
                .tags
                .iter()
                .position(|tag| list.forecast.tag() == Some(tag));
            if let (None, Some(index)) = (&list.name, next)
                && let Some(column) = self.columns.get_mut(index)
            {
                (column.is_next, column.label) = (true, format!("{} (next)", list.tags[index]));
            }
        }
        self.notes = PIN_COLUMNS.into();
        self
    }

    fn rows(&self) -> impl Iterator<Item = &Row> {
        self.groups.iter().flat_map(|group| &group.rows)
    }

    pub fn is_empty(&self) -> bool {
        self.rows().next().is_none()
    }

    pub fn has_history(&self) -> bool {
        self.rows().any(|row| !row.moments.is_empty())
    }

    /// How many columns follow the tags'.
    pub fn trailing_columns(&self) -> usize {
        self.notes.len() + usize::from(self.has_history())
    }

    /// The states that occur.
    pub fn legend(&self) -> Vec<State> {
        let occurs = |state: &State| {
            self.rows().any(|row| {
                row.cells.iter().any(|cell| cell.state == *state)
                    || row.moments.iter().any(|moment| moment.state == *state)
            })
        };
        State::ALL.into_iter().filter(occurs).collect()
    }
}

fn worst(answers: impl Iterator<Item = TagAnswer>) -> TagAnswer {
    answers.max().unwrap_or(TagAnswer::Unknown)
}

fn rows(set: &Report, run: &str, query: &str, first_tag: usize) -> Vec<Row> {
    let pins = set.tags.first().into_iter().flat_map(|tag| &tag.pins);
    let rows = pins.enumerate().map(|(index, outcome)| {
        let label = set.about.pin_label(&outcome.pin);
        let cells = (first_tag..).zip(&set.tags).filter_map(|(place, tag)| {
            let state = State::on(tag, tag.pins.get(index)?);
            Some(Cell {
                state,
                description: format!("{label} on {}: {}", tag.tag, state.word()),
                link: format!("{run}/cells/{place}/{index}{query}"),
            })
        });
        Row {
            pin: outcome.pin.clone(),
            cells: cells.collect(),
            label,
            changed: set.change(&outcome.pin).is_some(),
            moments: Vec::new(),
            notes: Vec::new(),
        }
    });
    rows.collect()
}

impl State {
    pub(super) fn sign(self) -> char {
        match self {
            Self::Refused => '×',
            Self::Broken => '!',
            Self::Finding => '≠',
            Self::Unknown => '?',
            Self::Additive => '+',
            Self::Skipped => '–',
            Self::Noop => '=',
            Self::Clean => '✓',
        }
    }

    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Refused | Self::Broken | Self::Finding => "failed",
            Self::Unknown | Self::Additive => "additive",
            Self::Skipped | Self::Noop | Self::Clean => "quiet",
        }
    }
}

impl TagAnswer {
    /// Its sign, that sign's class, and its words.
    pub(super) fn look(self) -> (char, &'static str, &'static str) {
        match self {
            Self::Passes => ('✓', "passed", "passes"),
            Self::FailsAdvisory => (
                '!',
                "additive",
                "fails a check that the nightly does not run",
            ),
            Self::Unknown => ('?', "additive", "not known"),
            Self::Fails => ('×', "failed", "fails"),
        }
    }
}
