//! How a recut and a carry read.

use super::repin::ways_text;
use crate::decide::Obstacle;
use crate::engine::draft::{MergeSource, RecutReview, Resolution};
use crate::error::{Error, Result};
use crate::model::Pin;
use crate::report::wording::count;
use crate::report::{Block, Part, PullRequestText, Text};

const FILES_NAMED: usize = 8;
const COMMITS_NAMED: usize = 20;

impl RecutReview {
    /// What stays, and where the rest went. `tag` is what the pin is cut on.
    pub fn parts(&self, tag: &MergeSource) -> Vec<Part> {
        let mut parts = Vec::new();
        if self.files.is_empty() {
            parts.push(Part::line(format!(
                "Nothing stays: {tag} has all of the pin's own work."
            )));
        } else {
            let files = Text::list(self.files.iter().map(Text::code), FILES_NAMED);
            let stays = format!(
                "What stays: {}, with changes to ",
                count(self.kept.len(), "commit")
            );
            let commits = self.kept.iter().take(COMMITS_NAMED);
            let commits = commits.map(|(commit, subject)| format!("{commit:.7} {subject}\n"));
            parts.push(Part::Line(Text::new(stays).and(files).then(".")));
            parts.push(Part::Block(Block::new("text", commits.collect::<String>())));
        }
        let shed = count(self.shed_commits, "commit");
        if self.is_forks {
            parts.push(Part::line(format!(
                "What goes: {shed} of the fork's own branch, which stay there."
            )));
            return parts;
        }
        if self.is_on_a_parent {
            parts.push(Part::line(format!(
                "What goes: {shed} that {tag} has replaced."
            )));
            return parts;
        }
        let others: usize = self.not_in_tag.iter().map(|(_, lines)| lines.len()).sum();
        let goes = Text::new(format!(
            "What goes: {shed} whose work is mostly upstream. {tag} has {} of their {}",
            self.in_tag,
            count(self.in_tag + others, "line")
        ));
        if others == 0 {
            parts.push(Part::Line(goes.then(".")));
            return parts;
        }
        let files = self
            .not_in_tag
            .iter()
            .map(|(path, lines)| Text::code(path).then(format!(" ({})", lines.len())));
        let goes = goes.then("; upstream rewrote or left out the others, in ");
        parts.push(Part::Line(
            goes.and(Text::list(files, FILES_NAMED)).then(":"),
        ));
        let lines = self
            .not_in_tag
            .iter()
            .flat_map(|(path, lines)| lines.iter().map(move |line| format!("{path}: {line}\n")));
        parts.push(Part::Block(Block::whole(
            "text",
            &lines.collect::<String>(),
        )));
        parts
    }
}

impl Obstacle {
    /// Why a mend goes to a new pull request, as a clause.
    pub fn reason_to_carry(&self) -> String {
        match self {
            Self::StrangersBranch(repo) => format!("its branch is someone else's, in {repo}"),
            Self::OutOfReach(repo) => {
                format!("its branch is in {repo}, and the App writes only to the fork")
            }
            Self::DefaultBranch => "it comes from the fork's default branch".into(),
            Self::HeadMoved => "a force-push has taken its pinned commit off its branch".into(),
            Self::NeedsRecut => "a recut is no fast-forward of its branch".into(),
            Self::OpenUpstream(other) => {
                format!("the work of {other} would show in its pull request upstream")
            }
            _ => "its pull request is not open, or its branch is gone".into(),
        }
    }
}

/// The original is named only in code, since GitHub would leave a back-link there.
pub fn carry_text(
    pin: &Pin,
    title: &str,
    reason: &Obstacle,
    sources: &[MergeSource],
    resolutions: &[Resolution],
) -> Result<PullRequestText> {
    let carries = Text::new("This carries ")
        .and(Text::code(pin.name()))
        .then(" at ")
        .and(Text::code(pin.commit.short()));
    let steps = sources.iter().map(|source| match source {
        MergeSource::Recut(_) => Text::new("Its own commits are cut again on ")
            .and(Text::code(source))
            .then("."),
        _ => Text::code(source).then(" is merged in."),
    });
    let resolved = resolutions
        .iter()
        .map(|(path, ways)| Text::code(path).then(": ").and(ways_text(ways)));
    let parts = [
        Part::Line(carries.then(format!(", as {}.", reason.reason_to_carry()))),
        Part::List(steps.chain(resolved).collect()),
        Part::line(
            "It is here to be pinned, so keep it open and do not merge it. pinset still follows the \
             original by this branch's name: it says when that moves on, and when upstream takes it.",
        ),
    ];
    let paragraphs: askama::Result<Vec<_>> = parts.iter().map(Part::markdown).collect();
    Ok(PullRequestText {
        title: format!("Carry: {title}"),
        body: paragraphs.map_err(Error::bug)?.join("\n"),
    })
}
