//! A fix from one merge to the next: open, show, check, commit, push, bump.

use super::session::{Committed, Session, SessionFile, branch_of, branch_ref};
use super::target::{Next, Onto};
use super::unpushed::{Unpushed, approval_of};
use super::{Args, say, tell, work_tree};
use crate::cli::Exit;
use crate::collect::{self, EditedSet, Options, Snapshot, Source};
use crate::decide::{Compiled, Due, Judgement, Step};
use crate::engine::draft::MergeSource;
use crate::error::{Error, Result};
use crate::git::UserClone;
use crate::mend::{self, Approval, ForkState, Mend, Route};
use crate::model::PinName;
use crate::pinfile::SetEdit;
use crate::report::FixMessage;

pub struct Fix {
    pub args: Args,
    pub clone: UserClone,
    pub file: SessionFile,
    pub session: Session,
    unpushed: Unpushed,
    /// The plan's drops and moves that this command has made. None is made twice, so it ends.
    pub edits: Vec<Step>,
    /// The pins whose mends cannot be pushed. They stay as they were, and the others go on.
    pub refused: Vec<PinName>,
    has_failed: bool,
}

/// The set as it stands in the clone, and GitHub as it stands, if it can be asked.
pub struct Situation {
    pub set: EditedSet,
    pub state: Option<ForkState>,
}

impl Fix {
    pub fn new(
        mut args: Args,
        clone: UserClone,
        file: SessionFile,
        session: Session,
    ) -> Result<Self> {
        // With a folder named, `--repo` means the clone's fork and not work without a clone.
        if args.set_args.repo.is_some() {
            args.set_args.dir.get_or_insert_with(|| ".".into());
        }
        Ok(Self {
            unpushed: Unpushed::load(&clone)?,
            args,
            clone,
            file,
            session,
            edits: Vec::new(),
            refused: Vec::new(),
            has_failed: false,
        })
    }

    pub async fn run(mut self) -> Result<Exit> {
        if let Some(Onto::Tag(word)) = self.onto()? {
            self.args.set_args.tags = vec![word];
        }
        if self.args.push && !self.args.proceed {
            self.record_commits()?;
            if !self.settle().await? && !self.args.pull_request {
                tell(FixMessage::NothingToPush)?;
            }
            self.open_pull_request().await?;
            return Ok(Exit::passed_if(!self.has_failed));
        }
        // What an interrupted command had not shown yet is shown now, and not committed unseen.
        let has_committed =
            self.args.proceed && self.session.open.as_ref().is_some_and(|open| open.shown);
        if has_committed && !self.commit().await? {
            return Ok(Exit::Failed);
        }
        let passed = loop {
            if self.session.open.is_some() {
                break self.show().await? || has_committed;
            }
            self.record_commits()?;
            if self.args.push
                || self
                    .unpushed
                    .pins()
                    .any(|pin| !self.refused.contains(&pin.name()))
            {
                self.settle().await?;
            }
            let mut now = self.situation().await?;
            match self.next(&mut now).await? {
                Next::Edited => {}
                Next::Unshown => break has_committed,
                Next::Nothing => {
                    let compiled = self.compile_if_it_merges(&now.set).await?;
                    if let Some(compiled) = &compiled
                        && self.open_uncompilable(&mut now, compiled).await?
                    {
                        continue;
                    }
                    let passed = self.finish(&now.set, compiled).await?;
                    break self.open_pull_request().await.map(|()| passed)?;
                }
                Next::Opened { is_routine } => {
                    if is_routine && self.args.proceed {
                        self.commit().await?;
                    }
                }
            }
        };
        Ok(Exit::passed_if(passed && !self.has_failed))
    }

    /// A mended commit is taken to be in its pull request, as it is or soon will be.
    pub async fn collect(&self) -> Result<(Source, Snapshot)> {
        let (source, snapshot) = self.args.set_args.collect(Options::default()).await?;
        Ok((source, self.as_if_pushed(snapshot)))
    }

    fn as_if_pushed(&self, mut snapshot: Snapshot) -> Snapshot {
        let committed = self
            .session
            .commits
            .iter()
            .map(|done| done.pin.at(done.commit));
        for pin in self.unpushed.pins().chain(committed) {
            if snapshot.shipping_pins().any(|listed| listed.is_same(&pin)) {
                snapshot.bump(&pin, pin.commit);
            }
        }
        snapshot
    }

    /// As it will be once the mends in the pin file are pushed.
    pub async fn fork_state(
        &self,
        source: &Source,
        snapshot: &Snapshot,
    ) -> Result<Option<ForkState>> {
        let mut state = ForkState::read_if_online(source, snapshot).await?;
        for pin in self.unpushed.in_pin_file() {
            state
                .iter_mut()
                .for_each(|state| state.assume_pushed(&pin, pin.commit));
        }
        Ok(state)
    }

    pub fn approval(&self) -> Approval {
        approval_of(&self.clone, self.args.chose_tag())
    }

    async fn situation(&self) -> Result<Situation> {
        let read = async |source: Source, snapshot: Snapshot| {
            // Opened now, so that no merge is made for a set that cannot be edited.
            self.args.set_args.working_set(&self.clone, &snapshot)?;
            let state = self.fork_state(&source, &snapshot).await?;
            let mut set = EditedSet::of(&source, self.as_if_pushed(snapshot)).await?;
            collect::time_plan(&source, &set.snapshot, &mut set.report).await?;
            Ok(Situation { set, state })
        };
        self.args
            .set_args
            .collect_and(Options::default(), read)
            .await
    }

    /// Checks the open merge and, if it passes, commits it. Only a routine one need not have been
    /// shown.
    async fn commit(&mut self) -> Result<bool> {
        let was_shown = self.session.open.as_ref().is_some_and(|open| open.shown);
        let (mut open, tree) = work_tree::open(&self.clone, &self.file, &mut self.session)?;
        if was_shown && !open.shown {
            return self.show().await.map(|_| false);
        }
        let checked = self.check(&open, &tree).await?;
        let (pin, source) = (open.merge.pin.clone(), open.merge.source.clone());
        if !open.shown && (checked.judgement != Judgement::Routine || !checked.passes(false)) {
            return Ok(false);
        }
        if !open.shown && matches!(self.route(&open, &checked).await?, Route::Carry(_)) {
            return Ok(false);
        }
        if !checked.passes(self.args.no_verify) {
            say(&checked.verdict())?;
            return tell(FixMessage::NotCommitted).map(|()| false);
        }
        let losses = checked.losses();
        if !losses.iter().all(|loss| open.shown_losses.contains(loss)) {
            say(&checked.loss_parts(&source))?;
        }
        if checked.has_unshown_losses(&open) {
            open.shown_losses = losses;
            self.session.open = Some(open);
            self.file.save(&self.session)?;
            return tell(FixMessage::UnshownLosses).map(|()| false);
        }
        let parents = [open.merge.start, source.commit()];
        if checked.review.leaves_nothing() {
            self.edit_set(&self.collect().await?.1, &[SetEdit::Drop(pin.clone())])?;
            (self.session.open, self.session.committed_files) = (None, Some(checked.files));
            self.file.save(&self.session)?;
            return tell(FixMessage::Dropped(&pin.name(), &source)).map(|()| true);
        }
        let commit = if source.is_recut() {
            checked.commit
        } else if checked.review.files.iter().any(|file| file.by_tool) {
            // A commit that the tool made would not say that a tool edited the files.
            let files = format!("{}^{{tree}}", checked.commit);
            tree.commit(&files, &parents, &checked.message())?
        } else {
            tree.commit_merge(checked.commit, parents, &checked.message())?
        };
        self.session.commits.push(Committed {
            replaces: self.clone.resolve(&branch_ref(&pin))?,
            pin: pin.clone(),
            source: source.clone(),
            commit,
            resolutions: checked.review.resolutions(),
            may_carry: open.may_carry,
            recorded: false,
        });
        (self.session.open, self.session.committed_files) = (None, Some(checked.files));
        self.file.save(&self.session)?;
        tell(FixMessage::Committed(&pin.name(), &source, commit))?;
        say(&checked.verdict()).map(|()| true)
    }

    /// Puts each new commit on its local branch, and among those to push.
    fn record_commits(&mut self) -> Result<()> {
        let approval = self.approval();
        while let Some(done) = self.session.commits.iter_mut().find(|done| !done.recorded) {
            self.clone
                .set_ref(&branch_ref(&done.pin), Some(done.commit))?;
            if let Some(replaced) = done.replaces {
                work_tree::keep(&self.clone, replaced, &[])?;
            }
            let recut = done.source.is_recut().then_some(done.commit);
            let start = match recut {
                Some(_) => Some(done.pin.commit),
                None => self.clone.resolve(&format!("{}^1", done.commit))?,
            };
            let mend = Mend {
                pin: done.pin.clone(),
                start: start.ok_or_else(|| Error::bug("a merge has no parent"))?,
                commit: done.commit,
                sources: vec![done.source.clone()],
                resolutions: done.resolutions.clone(),
                recut,
                may_carry: done.may_carry,
            };
            self.unpushed.add(mend, approval.clone())?;
            done.recorded = true;
            self.file.save(&self.session)?;
        }
        Ok(())
    }

    /// Pushes the committed merges if that was asked for, and has the pin file name those that are
    /// pushed or could be. False if there are none.
    async fn settle(&mut self) -> Result<bool> {
        // A fix that began offline can still be pushed.
        let mut set_args = self.args.set_args.clone();
        set_args.offline &= !self.args.push;
        let (source, snapshot) = set_args.collect(Options::default()).await?;
        let state = ForkState::read_if_online(&source, &snapshot).await?;
        let settling = self.unpushed.settle(
            &source,
            &snapshot,
            state.as_ref(),
            self.args.push,
            &self.refused,
        );
        let settlement = settling.await?;
        let mut edits = self.stacking_move(&snapshot, &settlement.edits)?;
        edits.extend_from_slice(&settlement.edits);
        self.edit_set(&snapshot, &edits)?;
        let any = self.unpushed.pins().next().is_some();
        self.unpushed.conclude(&settlement)?;
        self.has_failed |= settlement.has_failed;
        self.refused = settlement.refused;
        Ok(any)
    }

    async fn open_pull_request(&self) -> Result<()> {
        if !self.args.pull_request {
            return Ok(());
        }
        let mut set_args = self.args.set_args.clone();
        if set_args.set.is_some() {
            let cause = "--pull-request commits the clone's own pin file, and this fix has --set";
            return Err(Error::input(cause, "commit that file yourself"));
        }
        set_args.offline = false;
        let (source, snapshot) = set_args.collect(Options::default()).await?;
        let pull = mend::open_set_pull(&source, &self.clone, &snapshot).await?;
        tell(FixMessage::Proposed(
            pull.as_ref().map(|pull| &*pull.html_url),
        ))
    }

    /// A pin that a person stacks on another goes after it.
    fn stacking_move(&self, snapshot: &Snapshot, bumps: &[SetEdit]) -> Result<Vec<SetEdit>> {
        let mut moves = Vec::new();
        for done in &self.session.commits {
            let bump = |edit: &SetEdit| edit.new_commit() == Some(done.commit);
            if let (Some(Onto::Pin(text)), MergeSource::Pin(parent)) = (self.onto()?, &done.source)
                && let (other, Some(pin)) = (
                    self.find(snapshot, text)?,
                    snapshot.shipping(&done.pin.name()),
                )
                && other.same_pr(parent)
                && pin.line < other.line
                && bumps.iter().any(bump)
            {
                moves.push(SetEdit::MoveAfter {
                    pin: pin.clone(),
                    other: other.clone(),
                });
            }
        }
        Ok(moves)
    }

    /// Edits the pin file and the manifest so that `--abort` can undo it.
    pub fn edit_set(&mut self, snapshot: &Snapshot, edits: &[SetEdit]) -> Result<()> {
        let mut set = self.args.set_args.working_set(&self.clone, snapshot)?;
        edits.iter().try_for_each(|edit| set.files.apply(edit))?;
        for edit in edits {
            if let SetEdit::Swap { pin, to } = edit {
                self.session.carried.push((pin.clone(), to.clone()));
            }
        }
        // `--push` alone begins no fix.
        if self.session.has_begun() {
            for (path, old, new) in set.versions().filter(|(_, old, new)| old != new) {
                let versions = self
                    .session
                    .versions
                    .entry(self.session.folder.join(path))
                    .or_default();
                if !versions.iter().any(|known| known == old) {
                    *versions = vec![old.into()];
                }
                versions.push(new);
            }
            self.file.save(&self.session)?;
        }
        set.save()
    }

    /// `None` while tonight's build needs a step.
    async fn compile_if_it_merges(&self, set: &EditedSet) -> Result<Option<Compiled>> {
        let (plan, mut tags) = (&set.report.plan, set.report.tags.iter());
        let merges = tags.any(|tag| Some(&tag.tag) == plan.tag.as_ref() && tag.ok);
        if !merges || plan.steps.iter().any(|step| step.due == Due::Tonight) {
            return Ok(None);
        }
        if self.args.no_verify {
            return Ok(Some(Compiled::not("--no-verify")));
        }
        self.compile(set, &set.tonight()?, None).await.map(Some)
    }

    /// Ends the session, and says what is left. Gives whether tonight's build then needs nothing
    /// more of the pins that were to be mended.
    async fn finish(&self, set: &EditedSet, compiled: Option<Compiled>) -> Result<bool> {
        let EditedSet {
            snapshot, report, ..
        } = set;
        work_tree::close(&self.clone, &self.file, &self.session)?;
        let steps = &report.plan.steps;
        let tonights: Vec<_> = steps
            .iter()
            .filter(|step| {
                step.due == Due::Tonight || report.next_nightly_needs(step) == Some(true)
            })
            .collect();
        let has_worked = !self.session.versions.is_empty() || !self.session.commits.is_empty();
        if !has_worked && tonights.is_empty() {
            tell(FixMessage::NothingToMerge)?;
        }
        let tonight = report
            .tags
            .iter()
            .find(|tag| Some(&tag.tag) == report.plan.tag.as_ref());
        let mut passes = tonights.is_empty() && tonight.is_none_or(|tag| tag.ok);
        let mut uncompilable = Vec::new();
        if let Some((tag, compiled)) = tonight.zip(compiled) {
            passes &= compiled.passes();
            tell(FixMessage::Outcome(&tag.tag, &compiled))?;
            uncompilable.extend(compiled.errors.into_iter().filter_map(|error| error.pin));
        }
        if !steps.is_empty() {
            tell(FixMessage::StepsLeft(report))?;
        }
        let pins = self
            .unpushed
            .pins()
            .filter(|pin| !self.refused.contains(&pin.name()));
        let branches: std::collections::BTreeSet<_> = pins.map(|pin| branch_of(&pin)).collect();
        if !branches.is_empty() && !self.args.push {
            tell(FixMessage::UnpushedBranches(Vec::from_iter(branches)))?;
        }
        if !self.session.versions.is_empty() && !self.args.pull_request {
            tell(FixMessage::PinFileEdited(&snapshot.meta.set_path))?;
        }
        let named = self.named_pins(snapshot)?;
        let is_named = |step: &&Step| named.iter().any(|pin| step.is_about(pin));
        let is_left =
            tonights.iter().any(is_named) || named.iter().any(|pin| uncompilable.contains(pin));
        Ok(passes || has_worked && !named.is_empty() && !is_left)
    }
}
