//! A fix from one merge to the next: open, show, check, commit, bump.

use super::next::{Next, Onto};
use super::session::{
    Committed, OpenMerge, PROPOSED_REF, Session, SessionFile, branch_of, branch_ref,
};
use super::{Args, push, say};
use crate::cli::Exit;
use crate::cli::working_set::WorkingSet;
use crate::collect::{self, Options, Snapshot, Source};
use crate::decide::{Action, Due, Step};
use crate::engine::repin::{MergeSource, Opened};
use crate::error::{Error, Result};
use crate::git::{UserClone, WorkTree};
use crate::model::{CommitId, Pin};
use crate::report::{Part, Report, Text};
use crate::upkeep::steps_list;

pub struct Fix {
    pub args: Args,
    pub clone: UserClone,
    pub file: SessionFile,
    pub session: Session,
    /// The plan's drops and moves that this command has made. None is made twice, so it ends.
    pub edits: Vec<Step>,
}

/// The set as it stands in the clone, and what pinset makes of it.
pub struct Situation {
    pub source: Source,
    pub snapshot: Snapshot,
    pub report: Report,
}

impl Fix {
    pub fn new(mut args: Args, clone: UserClone, file: SessionFile, session: Session) -> Self {
        // With a folder named, `--repo` means the clone's fork and not work without a clone.
        if args.set_args.repo.is_some() {
            args.set_args.dir.get_or_insert_with(|| ".".into());
        }
        Self {
            args,
            clone,
            file,
            session,
            edits: Vec::new(),
        }
    }

    pub async fn run(mut self) -> Result<Exit> {
        if let Some(Onto::Tag(word)) = self.onto()? {
            self.args.set_args.tags = vec![word];
        }
        let (proceed, mut exit) = (self.args.proceed, Exit::Passed);
        if self.args.push && !proceed {
            return push::run(&self.args.set_args, &self.clone).await;
        }
        // What an interrupted command had not shown yet is shown now, and not committed unseen.
        let is_shown = self.session.open.as_ref().is_some_and(|open| open.shown);
        let mut has_committed = false;
        if is_shown && proceed {
            if !self.conclude(false).await? {
                return Ok(Exit::Failed);
            }
            has_committed = true;
        }
        let mut last = None;
        if self.session.open.is_none() {
            last = self.advance().await?;
        }
        if self.args.push && !self.session.commits.is_empty() {
            exit = push::run(&self.args.set_args, &self.clone).await?;
        }
        let passed = match last {
            Some(now) => self.finish(&now)?,
            None => self.show().await?,
        };
        Ok(Exit::passed_if(
            exit == Exit::Passed && (passed || has_committed),
        ))
    }

    pub async fn collect(&self) -> Result<(Source, Snapshot)> {
        self.args.set_args.collect(Options::default()).await
    }

    /// Goes on until a merge is open for a person, or else gives the set as the fix leaves it.
    async fn advance(&mut self) -> Result<Option<Situation>> {
        loop {
            self.record_commits().await?;
            let evaluate = async |source: Source, snapshot: Snapshot| {
                let report = collect::evaluate(&source, &snapshot).await?;
                Ok(Situation {
                    source,
                    snapshot,
                    report,
                })
            };
            let now = (self.args.set_args.collect_and(Options::default(), evaluate)).await?;
            // Opened now, so that no merge is made for a set that cannot be edited.
            self.args.set_args.working_set(&self.clone, &now.snapshot)?;
            match self.next(&now).await? {
                Next::Edited => {}
                Next::Nothing => return Ok(Some(now)),
                Next::Merge {
                    open,
                    needs_a_person,
                } => {
                    self.session.open = Some(*open);
                    self.file.save(&self.session)?;
                    if needs_a_person || !self.args.proceed || !self.conclude(true).await? {
                        return Ok(None);
                    }
                }
            }
        }
    }

    /// The open merge and its work tree, which is filled first if need be.
    pub fn work_tree(&mut self) -> Result<(OpenMerge, WorkTree)> {
        let mut open = (self.session.open.clone()).ok_or_else(|| Error::bug("no merge is open"))?;
        let dir = self.session.work_tree.clone();
        let found = WorkTree::open(&self.clone, &dir);
        let Opened {
            start,
            source,
            draft,
            left,
            ..
        } = &open.merge;
        let parents = [*start, source.commit()];
        let tree = match found {
            Some(tree) if open.checked_out.is_some() && is_merging(&tree, parents[1])? => {
                return Ok((open, tree));
            }
            Some(tree) => self.rescue(&tree, &[*draft, *start]).map(|()| tree)?,
            None => WorkTree::create(&self.clone, &dir, *start)?,
        };
        (open.checked_out, open.shown) = (None, false);
        self.session.open = Some(open.clone());
        self.file.save(&self.session)?;
        self.clone.set_ref(PROPOSED_REF, Some(*draft))?;
        tree.open_merge(parents, *draft, left)?;
        open.checked_out = Some(tree.tracked_files()?);
        self.session.open = Some(open.clone());
        self.file.save(&self.session)?;
        Ok((open, tree))
    }

    /// Before the work tree is overwritten or removed: commits to a branch whatever it holds that
    /// is neither committed already nor just the files of one of `known`.
    fn rescue(&self, tree: &WorkTree, known: &[CommitId]) -> Result<()> {
        let tracked = tree.tracked_files()?;
        let differs = |commit: &CommitId| {
            let (old, new) = (commit.to_string(), tracked.to_string());
            let changed = ["diff-tree", "-r", "--diff-filter=d", &old, &new];
            !(self.clone.run(&changed, "")).is_ok_and(|listed| listed.is_empty())
        };
        let is_kept = self.session.committed_files == Some(tracked) || !known.iter().all(differs);
        if is_kept && tree.untracked()?.is_empty() {
            return Ok(());
        }
        let files = tree.all_files()?;
        let head = Vec::from_iter(tree.repo().resolve("HEAD")?);
        let commit = tree.commit(&files.to_string(), &head, "Files that a fix left behind\n")?;
        let branch = format!("pinset/rescued/{files:.7}");
        (self.clone).set_ref(&format!("refs/heads/{branch}"), Some(commit))?;
        say(&[Part::line(format!(
            "The work tree held changes that were not committed. They are on the branch `{branch}`."
        ))])
    }

    /// Checks the open merge and, if it passes, commits it. One that is `routine` is the
    /// nightly's own merge, which nobody needs to have seen.
    async fn conclude(&mut self, routine: bool) -> Result<bool> {
        let (open, tree) = self.work_tree()?;
        if !open.shown && !routine {
            return self.show().await.map(|_| false);
        }
        let checked = self.check(&open, &tree).await?;
        let Opened {
            pin, start, source, ..
        } = open.merge;
        if !checked.passes(self.args.no_verify && !routine) {
            if !routine {
                say(&checked.verdict())?;
                say(&[Part::line("Nothing was committed or changed.")])?;
            }
            return Ok(false);
        }
        let message = checked.message(&source);
        let result = format!("{}^{{tree}}", checked.commit);
        let commit = tree.commit(&result, &[start, source.commit()], &message)?;
        let said = format!(
            "Committed the merge of {source} into {} as `{commit:.7}`.",
            pin.name()
        );
        self.session.commits.push(Committed {
            replaces: self.clone.resolve(&branch_ref(&pin))?,
            pin,
            source: source.clone(),
            commit,
            recorded: false,
        });
        (self.session.open, self.session.committed_files) = (None, Some(checked.files));
        self.file.save(&self.session)?;
        say(&checked.gone_lines(&source))?;
        say(&[Part::line(said)])?;
        say(&checked.verdict()).map(|()| true)
    }

    /// Puts each new commit on its local branch and in the pin file.
    async fn record_commits(&mut self) -> Result<()> {
        while let Some(index) = self.session.commits.iter().position(|it| !it.recorded) {
            let Committed {
                pin,
                source,
                commit,
                ..
            } = self.session.commits[index].clone();
            self.clone.set_ref(&branch_ref(&pin), Some(commit))?;
            let (_, snapshot) = self.collect().await?;
            self.edit_set(&snapshot, |set| {
                let place = |set: &WorkingSet, pin: &Pin| {
                    (set.files.pins.links()).position(|link| {
                        pin.is_of(&link.repo, link.number) && link.is_at(pin.commit)
                    })
                };
                let Some(index) = place(set, &pin) else {
                    return Ok(());
                };
                set.files.pins.set_commit(index, commit)?;
                // A pin must come after one that it contains.
                match &source {
                    MergeSource::Pin(parent) => match place(set, parent) {
                        Some(later) if later > index => set.files.pins.move_entry(index, later),
                        _ => Ok(()),
                    },
                    MergeSource::Tag(_) => Ok(()),
                }
            })?;
            self.session.commits[index].recorded = true;
            self.file.save(&self.session)?;
        }
        Ok(())
    }

    /// Edits the pin file and the manifest so that `--abort` can undo it.
    pub fn edit_set(
        &mut self,
        snapshot: &Snapshot,
        edit: impl FnOnce(&mut WorkingSet) -> Result<()>,
    ) -> Result<()> {
        let mut set = self.args.set_args.working_set(&self.clone, snapshot)?;
        edit(&mut set)?;
        for (path, old, new) in set.versions().filter(|(_, old, new)| old != new) {
            let versions =
                (self.session.versions.entry(self.session.folder.join(path))).or_default();
            if !versions.iter().any(|known| known == old) {
                *versions = vec![old.into()];
            }
            versions.push(new);
        }
        self.file.save(&self.session)?;
        set.save()
    }

    /// Ends the session, and says what is left. Gives whether tonight's build is then mended.
    fn finish(&self, now: &Situation) -> Result<bool> {
        let Situation {
            snapshot, report, ..
        } = now;
        if let Some(tree) = WorkTree::open(&self.clone, &self.session.work_tree) {
            self.rescue(&tree, &[])?;
        }
        WorkTree::remove(&self.clone, &self.session.work_tree)?;
        self.clone.set_ref(PROPOSED_REF, None)?;
        self.file.remove()?;

        // The audit misses a mended pin's commit in its pull request, which the push settles.
        let is_mended =
            |step: &Step| (self.session.commits.iter()).any(|it| step.is_about(&it.pin.name()));
        let steps: Vec<_> = (report.plan.steps.iter())
            .filter(|step| match &step.action {
                Action::Correct { rule, .. } => rule != "not-in-pr" || !is_mended(step),
                _ => true,
            })
            .collect();
        let is_done = !steps.iter().any(|step| step.due == Due::Tonight);
        let mut parts = Vec::new();
        if self.session.versions.is_empty() {
            parts.push(Part::line("There is nothing to merge."));
        }
        if let Some(tag) = report.plan.tag.as_ref().filter(|_| is_done) {
            parts.push(Part::line(format!("The set passes on {tag}.")));
        }
        if !steps.is_empty() {
            parts.push(Part::line("What is left of the plan:"));
            parts.push(steps_list(report, steps));
        }
        let unpushed = push::unpushed(snapshot, &self.clone)?;
        if !unpushed.is_empty() && !self.args.push {
            let branches = unpushed.iter().map(|pin| Text::code(branch_of(pin)));
            parts.push(Part::Line(
                (Text::new("Not pushed yet: ").and(Text::list(branches, 10)))
                    .then(". `pinset fix --push` pushes them."),
            ));
        }
        if !self.session.versions.is_empty() {
            let path = Text::code(&snapshot.meta.set_path);
            let edited = Text::new("Edited ").and(path);
            parts.push(Part::Line(
                edited.then(". Commit it and open a pull request."),
            ));
        }
        say(&parts).map(|()| is_done)
    }
}

/// Whether the merge is still open, or was committed by hand. Otherwise it was aborted, and
/// committing the files would undo all of `other`.
fn is_merging(tree: &WorkTree, other: CommitId) -> Result<bool> {
    let repo = tree.repo();
    let is_committed = ["merge-base", "--is-ancestor", &other.to_string(), "HEAD"];
    Ok(repo.resolve("MERGE_HEAD")? == Some(other) || repo.run(&is_committed, "").is_ok())
}
