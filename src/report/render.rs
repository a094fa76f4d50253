//! A view as Markdown of a given size, or as text for a terminal.

use anstyle::Style;
use askama::Template;
use sha2::{Digest, Sha256};

use super::markup::{Text, fill};
use super::view::{Detail, View};
use super::{Report, ReportMeta};
use crate::error::Result;
use crate::model::CommitId;

#[derive(Template)]
#[template(path = "report/report.md")]
struct Markdown<'a> {
    view: &'a View,
    cut: bool,
    footer: &'a Text,
}

#[derive(Template)]
#[template(path = "report/report.txt")]
struct Terminal<'a> {
    view: &'a View,
    footer: &'a Text,
    columns: usize,
    verdict_style: Style,
    bold: Style,
    dim: Style,
}

/// Renders ever less detail until the whole fits, so that nothing is ever cut in the middle.
pub(super) fn markdown(
    view: impl Fn(Detail) -> View,
    footer: &Text,
    limit: usize,
) -> Result<String> {
    for (step, detail) in Detail::SHRINKING.into_iter().enumerate() {
        let (view, cut) = (&view(detail), step > 0);
        let body = fill(&Markdown { view, cut, footer })?;
        if body.len() <= limit {
            return Ok(body);
        }
    }
    let View { tone, title, .. } = view(Detail::LEAST);
    let view = View::new(tone, title, Vec::new(), Vec::new());
    let (view, cut) = (&view, true);
    let mut body = fill(&Markdown { view, cut, footer })?;
    if body.len() > limit {
        body = format!("{}. Cut to fit the size limit.", view.word());
        body.truncate(limit);
    }
    Ok(body)
}

pub(super) fn terminal(view: &View, footer: &Text, columns: usize) -> Result<String> {
    fill(&Terminal {
        view,
        footer,
        columns,
        verdict_style: view.tone.style().bold(),
        bold: Style::new().bold(),
        dim: Style::new().dimmed(),
    })
}

impl Report {
    /// The evidence comment, in at most `limit` bytes.
    pub fn markdown(&self, limit: usize, run_url: Option<&str>) -> Result<String> {
        let run_page = run_url.map(|url| Text::link("run page", url));
        let footer = Text::join([self.footer()].into_iter().chain(run_page), " · ");
        markdown(|detail| self.view(detail), &footer, limit)
    }

    /// The report with colour codes, which the caller drops unless a terminal shows them.
    pub fn text(&self, columns: usize) -> Result<String> {
        terminal(&self.view(Detail::TERMINAL), &self.footer(), columns)
    }

    /// Changes when what the comment says does. The time taken and the run page don't count.
    pub fn digest(&self) -> Result<String> {
        let body = markdown(|detail| self.view(detail), &self.inputs(), usize::MAX)?;
        Ok(hex::encode(Sha256::digest(body)))
    }

    /// The commits that the verdict is about, the time taken, and the git that merged.
    pub fn footer(&self) -> Text {
        let git = self
            .about
            .git_version
            .as_ref()
            .map(|version| format!(" with git {version}"));
        let git = git.unwrap_or_default();
        let time = Text::new(format!("{:.1} s{git}", self.about.seconds));
        Text::join([self.inputs(), time], " · ")
    }

    pub(super) fn inputs(&self) -> Text {
        let ends = self
            .tags
            .first()
            .into_iter()
            .chain(self.tags.iter().skip(1).next_back());
        let tags = ends.map(|tag| named_commit(tag.tag.as_str(), tag.commit));
        Text::join([self.about.commits()].into_iter().chain(tags), " · ")
    }
}

impl ReportMeta {
    /// The head and the target.
    pub fn commits(&self) -> Text {
        let head = self.head.map(|head| named_commit("head", head));
        let branch = self.target_branch.as_deref().unwrap_or("target");
        let target = self.target.map(|target| named_commit(branch, target));
        Text::join(head.into_iter().chain(target), " · ")
    }
}

fn named_commit(name: &str, commit: CommitId) -> Text {
    Text::new(name).then(" ").and(Text::code(commit.short()))
}
