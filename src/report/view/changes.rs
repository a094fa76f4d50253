//! What a pull request does to the set.

use super::hunks::also;
use super::{Viewer, section};
use crate::engine::audit::{ChangeKind, DiffSize, PinChange, PinVersion};
use crate::report::Report;
use crate::report::markup::{Block, Part, Section, Text, Tone};
use crate::report::wording::count;

impl Viewer<'_> {
    pub(super) fn changes(self, report: &Report) -> Section {
        let changes = &report.changes;
        let rows = report
            .changes_once()
            .map(|change| self.change_row(report, change));
        let mut parts = Vec::from_iter(self.table(["pin", "change", "commit", "own diff"], rows));
        parts.extend(self.list(changes.iter().filter_map(|change| self.remarks(change))));
        let lossy = changes
            .iter()
            .filter(|change| !change.lost_lines.is_empty() || !change.rewritten_lines.is_empty());
        let folds = lossy.map(|change| self.lost_in_repin(change));
        parts.extend(folds.take(self.detail.failures));
        parts.extend(same_tree(report));
        match self.about.pr {
            Some(_) => section("What this PR changes", parts),
            None => section("What changes", parts),
        }
    }

    fn change_row(self, report: &Report, change: &PinChange) -> Vec<Text> {
        let replaced = change.replaces.as_ref().and_then(|old| report.change(old));
        let kinds = change.kinds.iter().map(|kind| match kind {
            ChangeKind::Added if replaced.is_some() => "swapped",
            ChangeKind::Added => "added",
            ChangeKind::Dropped => "dropped",
            ChangeKind::Repinned => "repinned",
            ChangeKind::Moved => "moved",
            ChangeKind::MadeOptional => "made optional",
            ChangeKind::MadeRequired => "made required",
        });
        let before_and_after = |show: &dyn Fn(&PinVersion) -> Text| {
            let mut sides: Vec<_> = replaced
                .unwrap_or(change)
                .before
                .iter()
                .chain(&change.after)
                .map(show)
                .collect();
            sides.dedup();
            Text::join(sides, " → ")
        };
        let mut size = before_and_after(&|version| Text::new(size(version.size)));
        if let Some(after) = change
            .after
            .as_ref()
            .filter(|after| !after.stacked_on.is_empty())
        {
            size = size.then(", on top of ").and(self.pins(&after.stacked_on));
        }
        let names = replaced.into_iter().chain([change]);
        vec![
            Text::join(
                names.map(|change| self.linked_pin(report, &change.pin)),
                " → ",
            ),
            Text::join(kinds.map(Text::new), ", "),
            before_and_after(&|version| Text::code(version.sha.short())),
            size,
        ]
    }

    /// The files that joined or left a repinned pin, and the lines lost on the way.
    fn remarks(self, change: &PinChange) -> Option<Text> {
        let files = |verb, paths: &[String]| {
            let list = Text::list(paths.iter().map(Text::code), self.detail.files.max(3));
            (!paths.is_empty()).then(|| Text::new(verb).and(list))
        };
        let lost: usize = change.lost_lines.iter().map(|file| file.lines.len()).sum();
        let lost = (lost > 0).then(|| {
            let lines = count(lost, "line");
            Text::toned(Tone::Bad, "loses").then(match change.after {
                Some(_) => format!(" {lines} that neither the new pin nor the aged tag has"),
                None => format!(" {lines} that the pin stacked on it lacks"),
            })
        });
        let rewritten = match change.rewritten_lines.len() {
            0 => None,
            lines => Some(Text::new(format!("rewrites {}", count(lines, "line")))),
        };
        let remarks = [
            files("now touches ", &change.files_joined),
            files("no longer touches ", &change.files_left),
            rewritten,
            lost,
        ];
        let remarks = Text::join(remarks.into_iter().flatten(), "; ");
        (!remarks.is_empty()).then(|| self.pin(&change.pin).then(" ").and(remarks).then("."))
    }

    fn lost_in_repin(self, change: &PinChange) -> Part {
        let mut parts = Vec::new();
        let mut files = change.lost_lines.iter();
        for file in files.by_ref().take(self.detail.files) {
            parts.extend([Part::Line(Text::code(&file.path)), self.lost(&file.lines)]);
        }
        parts.extend(also(files.map(|file| &file.path).collect()));
        let rewritten = change.rewritten_lines.chunk_by(|a, b| a.path == b.path);
        for lines in rewritten.take(self.detail.files) {
            parts.extend(lines.first().map(|line| Part::Line(Text::code(&line.path))));
            let side = |sign, line: &str| self.excerpt(sign, [line].into_iter());
            let pairs = lines.iter().take(self.detail.lines);
            let diff: String = pairs
                .map(|line| side("-", &line.old) + &side("+", &line.new))
                .collect();
            parts.push(Part::Block(Block::new("diff", diff)));
        }
        let what = match (&change.lost_lines[..], &change.rewritten_lines[..]) {
            (_, []) => "lost",
            ([], _) => "rewritten",
            _ => "lost or rewritten",
        };
        let edit = change.after.as_ref().map_or("drop", |_| "repin");
        let summary = self
            .pin(&change.pin)
            .then(format!(": lines {what} in the {edit}"));
        Part::Fold(summary, parts)
    }
}

fn size(size: Option<DiffSize>) -> String {
    size.map_or("unknown".into(), |size| {
        format!(
            "{} +{} −{}",
            count(size.files, "file"),
            size.added,
            size.removed
        )
    })
}

fn same_tree(report: &Report) -> Option<Part> {
    // The tree of a failing tag lacks its refused pins, and is never built.
    let same: Vec<_> = report
        .tags
        .iter()
        .zip(report.baseline.as_ref()?)
        .filter(|(now, before)| now.ok && before.ok && now.tree == before.tree)
        .map(|(now, _)| &now.tag)
        .collect();
    let tags = match same.len() {
        0 => return None,
        all if all == report.tags.len() => String::new(),
        _ => format!(" on {}", report.tag_span(&same)),
    };
    Some(Part::line(format!(
        "The built tree is the same as before{tags}."
    )))
}
