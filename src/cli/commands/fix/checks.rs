//! Checking the open merge, and showing it for review.

use super::flow::Fix;
use super::session::OpenMerge;
use super::{brief, say};
use crate::builds::Status;
use crate::cli::commands::verify;
use crate::cli::terminal;
use crate::collect::{Snapshot, Source};
use crate::engine::repin::{Effects, MergeSource, Opened, Review, Reviewed, Reviewing};
use crate::error::{Error, Result};
use crate::git::WorkTree;
use crate::model::{CommitId, PinName, SelectedBase, TreeId};
use crate::report::{Block, Part, Text};

/// The work tree's merge after every check.
pub struct Checked {
    /// A commit in the clone whose tree is the result.
    pub commit: CommitId,
    /// The work tree's files as they were checked.
    pub files: TreeId,
    review: Review,
    /// What the merge commit is said to be on.
    branch: String,
    simulation: Option<Text>,
    /// Something is not resolved, so there is no result yet.
    is_unfinished: bool,
    faults: Vec<Text>,
}

impl Checked {
    pub fn passes(&self, no_verify: bool) -> bool {
        !self.is_unfinished && (no_verify || self.faults.is_empty())
    }

    pub fn verdict(&self) -> Vec<Part> {
        let mut parts = Vec::from_iter(self.simulation.clone().map(Part::Line));
        if !self.faults.is_empty() {
            parts.push(Part::line(match self.is_unfinished {
                true => "Left to do:",
                false => "Failed checks (`--no-verify` overrides them):",
            }));
            parts.push(Part::List(self.faults.clone()));
        }
        parts
    }

    pub fn gone_lines(&self, source: &MergeSource) -> Vec<Part> {
        let files = self.review.files.iter();
        files.flat_map(|file| file.gone_lines(source)).collect()
    }

    /// Says how each file was resolved, for whoever reviews the pull request.
    pub fn message(&self, source: &MergeSource) -> String {
        let mut message = source.message(&self.branch) + "\n\n";
        for file in &self.review.files {
            let mut ways = file.rules();
            ways.extend(file.edited.then(|| "edited by hand".into()));
            if ways.is_empty() {
                ways.push("taken as it was".into());
            }
            message += &format!("{}: {}\n", file.path.escape_debug(), ways.join(", "));
        }
        message.trim_end().to_owned() + "\n"
    }
}

impl Fix {
    pub async fn check(&self, open: &OpenMerge, tree: &WorkTree) -> Result<Checked> {
        let (source, snapshot) = self.collect().await?;
        let Opened {
            pin, start, draft, ..
        } = &open.merge;
        if !snapshot
            .entries
            .iter()
            .any(|it| it.pin.same_pr(pin) && it.pin.commit == pin.commit)
        {
            return Err(Error::input(
                format!("the set no longer has {} at {:.7}", pin.name(), pin.commit),
                "put that entry back, or undo the fix with `pinset fix --abort`",
            ));
        }
        let files = tree.tracked_files()?;
        let reviewing = Reviewing {
            pin: pin.clone(),
            start: *start,
            other: open.merge.source.commit(),
            draft: *draft,
            checked_out: open.checked_out.unwrap_or(files),
            edited: files,
            unmerged: tree.unmerged()?,
            entries: snapshot.entries.clone(),
            tag: open.tag.clone(),
        };
        let (reviewed, scratch) = source.engine.perform(&snapshot.rules(), reviewing).await?;
        let Reviewed {
            commit,
            review,
            effects,
        } = reviewed;
        (self.clone).receive(scratch.git_dir(), &[commit.to_string()])?;

        let (mut faults, untracked) = (review.faults(), tree.untracked()?);
        faults.extend(
            untracked
                .iter()
                .take(20)
                .map(|path| Text::code(path).then(": a new file; `git add` it, or delete it")),
        );
        let is_unfinished = !review.is_resolved() || !untracked.is_empty();
        faults.extend(effects.iter().flat_map(Effects::faults));
        let branch = (snapshot.pull(pin).map(|pull| pull.head.branch.clone()))
            .unwrap_or_else(|| format!("pull request {}", pin.source));
        if let Some(effects) = &effects
            && !self.args.gate.is_empty()
            && faults.is_empty()
        {
            let buildable = buildable(snapshot, open, commit, effects);
            faults.extend(self.run_gates(&source, &buildable).await?);
        }
        Ok(Checked {
            commit,
            files,
            review,
            branch,
            simulation: effects.map(|effects| effects.text(&pin.name(), &open.tag.tag)),
            is_unfinished,
            faults,
        })
    }

    async fn run_gates(&self, source: &Source, snapshot: &Snapshot) -> Result<Option<Text>> {
        let args = &self.args;
        let gates = verify::Args::of_gates(&args.gate, &args.set_args, &args.machine);
        let (builds, log) = gates.verify(source, snapshot).await?;
        terminal::print(&builds.text(terminal::columns())?)?;
        let log = log.map(|path| format!("; the output is in `{path}`"));
        Ok(match builds.verify.as_ref().map(|verify| verify.status()) {
            Some(Status::Passed) => None,
            Some(Status::Failed) => Some(format!("a gate failed{}", log.unwrap_or_default())),
            _ => Some("a gate is deferred, as this machine lacks what it needs".into()),
        }
        .map(Text::new))
    }

    /// Shows the open merge for review, after the user's tool has had what is left. Gives whether
    /// it is ready to be committed.
    pub async fn show(&mut self) -> Result<bool> {
        let (mut open, tree) = self.work_tree()?;
        let Opened { pin, source, .. } = &open.merge;
        let dir = Text::code(self.session.work_tree.display());
        let heading = Text::new(format!("Merging {source} into {}, in ", pin.name())).and(dir);
        say(&[Part::Line(heading.clone())])?;
        let mut checked = self.check(&open, &tree).await?;
        if let Some(tool) = self
            .args
            .tool
            .as_ref()
            .filter(|_| !checked.review.is_resolved())
        {
            brief::hand_over(tool, &open, &checked.review, &tree)?;
            checked = self.check(&open, &tree).await?;
        }
        if !open.blamed.is_empty() {
            let commits = (open.blamed.iter()).map(|it| format!("{:.7} {}\n", it.sha, it.subject));
            let commits = Block::new("text", commits.collect::<String>());
            say(&[Part::line("Upstream broke it with:"), Part::Block(commits)])?;
        }
        for (path, missing) in &open.lost {
            let heading =
                Text::new("The nightly misses this work of the pin in ").and(Text::code(path));
            let heading = Part::Line(heading.then(". Put it back, unless it lives on elsewhere."));
            say(&[heading, Part::Block(Block::new("text", missing.join("\n")))])?;
        }
        say(&checked.review.parts(source))?;
        say(&checked.verdict())?;
        let passes = checked.passes(false);
        let push = if self.args.set_args.offline {
            ""
        } else {
            " --push"
        };
        say(&[Part::line(match passes {
            true => format!("Review this, then run `pinset fix --continue{push}`."),
            false => format!(
                "Edit the files there. `pinset fix` then shows the result, and \
                 `pinset fix --continue{push}` commits it."
            ),
        })])?;
        open.shown = true;
        self.session.open = Some(open);
        self.file.save(&self.session).map(|()| passes)
    }
}

/// The set on the open merge's tag, with the pin at `commit` and without the pins that are still
/// to be mended. A pin that still collides with another is built alone.
fn buildable(
    mut snapshot: Snapshot,
    open: &OpenMerge,
    commit: CommitId,
    effects: &Effects,
) -> Snapshot {
    let name = open.merge.pin.name();
    let is_left_out = |pin: &PinName| {
        *pin != name && (effects.failing.contains(pin) || effects.failing.contains(&name))
    };
    snapshot.entries.retain(|it| !is_left_out(&it.pin.name()));
    for entry in (snapshot.entries.iter_mut()).filter(|it| it.pin.name() == name) {
        entry.pin.commit = commit;
    }
    if let Some(manifest) = &mut snapshot.set.manifest {
        (manifest.features).retain(|_, it| !it.owner.as_ref().is_some_and(is_left_out));
    }
    let known = snapshot.meta.base(&open.tag.tag).cloned();
    snapshot.meta.bases = vec![known.unwrap_or_else(|| SelectedBase {
        tag: open.tag.tag.clone(),
        commit: open.tag.commit,
        aged: false,
        newest: false,
        after_aged: false,
        published: None,
    })];
    snapshot.bases = vec![open.tag.clone()];
    snapshot
}
