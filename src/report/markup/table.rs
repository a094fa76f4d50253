//! A table, and its layout in a terminal.

use anstyle::Style;

use super::Text;

const NARROWEST_WRAP: usize = 24;
const GAP: usize = 2;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Table {
    pub(super) header: Vec<Text>,
    pub(super) rows: Vec<Vec<Text>>,
}

impl Table {
    /// Columns with nothing in them are left out.
    pub fn new(
        header: impl IntoIterator<Item = impl AsRef<str>>,
        rows: impl IntoIterator<Item = Vec<Text>>,
    ) -> Self {
        let header: Vec<_> = header.into_iter().map(Text::new).collect();
        let rows: Vec<_> = rows.into_iter().collect();
        let cell = |row: &[Text], column: usize| row.get(column).cloned().unwrap_or_default();
        let used: Vec<_> = (0..header.len())
            .filter(|&column| column == 0 || rows.iter().any(|row| !cell(row, column).is_empty()))
            .collect();
        let keep = |row: &Vec<Text>| used.iter().map(|&column| cell(row, column)).collect();
        Self {
            header: keep(&header),
            rows: rows.iter().map(keep).collect(),
        }
    }

    /// A table that cannot be wrapped to `columns` is shown as one paragraph for each row.
    pub(super) fn terminal_lines(&self, columns: usize) -> Vec<String> {
        let Some(widths) = self.widths(columns) else {
            return self.paragraphs();
        };
        let mut lines = lay_out(&self.header, &widths, dim);
        for row in &self.rows {
            lines.extend(lay_out(row, &widths, Text::terminal));
        }
        lines
    }

    /// Narrows the widest columns until the table fits, if it can without splitting a word.
    fn widths(&self, columns: usize) -> Option<Vec<usize>> {
        let widest = |column: usize, room: usize| {
            let cells = self
                .rows
                .iter()
                .chain([&self.header])
                .filter_map(|row| row.get(column));
            let lines = cells.flat_map(|cell| cell.wrap(room));
            lines.map(|line| line.width()).max().unwrap_or(0)
        };
        (NARROWEST_WRAP..=columns)
            .rev()
            .step_by(4)
            .find_map(|room| {
                let widths: Vec<_> = (0..self.header.len())
                    .map(|column| widest(column, room))
                    .collect();
                (widths.iter().map(|width| width + GAP).sum::<usize>() <= columns).then_some(widths)
            })
    }

    fn paragraphs(&self) -> Vec<String> {
        let room = self
            .header
            .iter()
            .skip(1)
            .map(Text::width)
            .max()
            .unwrap_or(0)
            + GAP;
        let mut lines = Vec::new();
        for row in &self.rows {
            lines.extend(row.first().map(Text::terminal));
            let cells = self.header.iter().zip(row).skip(1);
            for (name, cell) in cells.filter(|(_, cell)| !cell.is_empty()) {
                let pad = " ".repeat(room - name.width());
                lines.push(format!("  {}{pad}{}", dim(name), cell.terminal()));
            }
        }
        lines
    }
}

/// The lines of one row.
fn lay_out(row: &[Text], widths: &[usize], show: fn(&Text) -> String) -> Vec<String> {
    let cells: Vec<_> = row
        .iter()
        .zip(widths)
        .map(|(cell, &room)| (cell.wrap(room), room))
        .collect();
    let height = cells
        .iter()
        .map(|(lines, _)| lines.len())
        .max()
        .unwrap_or(0);
    let line = |index: usize| {
        let padded = cells.iter().map(|(lines, room)| {
            let piece: Text = lines.get(index).cloned().unwrap_or_default();
            show(&piece) + &" ".repeat(room.saturating_sub(piece.width()) + GAP)
        });
        padded.collect::<String>().trim_end().to_owned()
    };
    (0..height).map(line).collect()
}

fn dim(text: &Text) -> String {
    let style = Style::new().dimmed();
    format!("{style}{}{style:#}", text.plain())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_character_takes_two_columns() {
        let row = |name| vec![Text::new(name), Text::new("x")];
        let lines = Table::new(["a", "b"], [row("部署"), row("abcd")]).terminal_lines(80);
        assert_eq!(lines[1..], ["部署  x", "abcd  x"]);
    }
}
