//! A table, and its layout in a terminal.

use anstyle::Style;

use super::Text;

/// A wider table is shown in a terminal as one paragraph for each row.
const TERMINAL_WIDTH: usize = 140;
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

    pub(super) fn terminal_lines(&self) -> Vec<String> {
        let widest = |column| {
            let cells = (self.rows.iter().chain([&self.header])).filter_map(|row| row.get(column));
            cells.map(width).max().unwrap_or(0) + GAP
        };
        let widths: Vec<_> = (0..self.header.len()).map(widest).collect();
        if widths.iter().sum::<usize>() > TERMINAL_WIDTH {
            return self.paragraphs();
        }
        let line = |row: &[Text], show: fn(&Text) -> String| {
            let cells = row.iter().zip(&widths);
            let padded = cells.map(|(cell, room)| show(cell) + &" ".repeat(room - width(cell)));
            padded.collect::<String>().trim_end().to_owned()
        };
        let rows = self.rows.iter().map(|row| line(row, Text::terminal));
        std::iter::once(line(&self.header, dim))
            .chain(rows)
            .collect()
    }

    fn paragraphs(&self) -> Vec<String> {
        let room = self.header.iter().skip(1).map(width).max().unwrap_or(0) + GAP;
        let mut lines = Vec::new();
        for row in &self.rows {
            lines.extend(row.first().map(Text::terminal));
            let cells = self.header.iter().zip(row).skip(1);
            for (name, cell) in cells.filter(|(_, cell)| !cell.is_empty()) {
                let pad = " ".repeat(room - width(name));
                lines.push(format!("  {}{pad}{}", dim(name), cell.terminal()));
            }
        }
        lines
    }
}

fn width(text: &Text) -> usize {
    text.plain().chars().count()
}

fn dim(text: &Text) -> String {
    let style = Style::new().dimmed();
    format!("{style}{}{style:#}", text.plain())
}
