//! Checking the open merge, and showing it for review.

use super::flow::Fix;
use super::session::{DraftedMerge, OpenMerge};
use super::{say, tell, work_tree};
use crate::builds::{CompileError, Status};
use crate::cli::commands::verify;
use crate::cli::progress::Progress;
use crate::cli::terminal;
use crate::collect::{EditedSet, Snapshot, Source};
use crate::decide::{Compiled, Effects, Judgement};
use crate::engine::draft::{Drafting, HandEdits, Loss, MergeSource, Review};
use crate::engine::repair::Repairs;
use crate::engine::words;
use crate::error::{Error, IoContext, Result};
use crate::git::WorkTree;
use crate::mend::{self, Mend, Route};
use crate::model::{Base, CommitId, PinName, SelectedBase, TreeId};
use crate::report::{FixFault, FixMessage, Part, Text};

/// The work tree's merge after every check.
pub struct Checked {
    /// A commit in the clone whose tree is the result.
    pub commit: CommitId,
    /// The work tree's files as they were checked.
    pub files: TreeId,
    pub review: Review,
    pub judgement: Judgement,
    subject: String,
    /// The set with the merge, if it is resolved.
    set: EditedSet,
    simulation: Option<Text>,
    /// Something is not resolved, so there is no result yet.
    is_unfinished: bool,
    pub faults: Vec<Text>,
    pub compile_errors: Vec<CompileError>,
    /// What made `commit`.
    drafting: Drafting,
}

impl Checked {
    pub fn passes(&self, no_verify: bool) -> bool {
        !self.is_unfinished && (no_verify || self.faults.is_empty())
    }

    pub fn verdict(&self) -> Vec<Part> {
        let mut parts = Vec::from_iter(self.simulation.clone().map(Part::Line));
        let faults = FixMessage::Faults {
            faults: &self.faults,
            is_unfinished: self.is_unfinished,
        };
        parts.extend(faults.parts());
        parts
    }

    pub fn loss_parts(&self, source: &MergeSource) -> Vec<Part> {
        self.review
            .files
            .iter()
            .flat_map(|file| file.loss_parts(source))
            .collect()
    }

    pub fn losses(&self) -> Vec<(String, Loss)> {
        let files = self.review.files.iter();
        files
            .flat_map(|file| {
                file.losses
                    .iter()
                    .map(|loss| (file.path.clone(), loss.clone()))
            })
            .collect()
    }

    pub fn has_unshown_losses(&self, open: &OpenMerge) -> bool {
        self.losses()
            .iter()
            .any(|lost| !lost.1.was_asked_for && !open.shown_losses.contains(lost))
    }

    /// Says how each file was resolved, for whoever reviews the pull request.
    pub fn message(&self) -> String {
        let mut message = format!("{}\n\n", self.subject);
        for (path, ways) in self.review.resolutions() {
            message += &format!("{}: {}\n", path.escape_debug(), ways.join(", "));
        }
        message.trim_end().to_owned() + "\n"
    }
}

impl Fix {
    pub async fn check(&self, open: &OpenMerge, tree: &WorkTree) -> Result<Checked> {
        let (source, snapshot) = self.collect().await?;
        let DraftedMerge { pin, start, .. } = &open.merge;
        if !snapshot.shipping_pins().any(|listed| listed.is_same(pin)) {
            return Err(Error::input(
                format!("the set no longer has {} at {:.7}", pin.name(), pin.commit),
                "put that entry back, or undo the fix with `pinset fix --abort`",
            ));
        }
        let files = tree.tracked_files()?;
        let edits = HandEdits {
            draft: open.merge.draft,
            checked_out: open.checked_out.unwrap_or(files),
            edited: files,
            unmerged: tree.unmerged()?,
            written: open.repairs.clone().unwrap_or_default(),
            by_tool: open.by_tool.clone(),
        };
        let mut drafting = Drafting::new(&pin.at(*start), &open.merge.source);
        drafting.repairs.keeps_old_names = edits.written.keeps_old_names;
        drafting.edits = Some(edits);
        let mut set = EditedSet::of(&source, snapshot.only_on(&open.tag)).await?;
        let draft = set.draft_as(drafting.clone()).await?;
        set.keep_in_clone(&draft, &open.merge.source)?;
        let mut effects = None;
        if draft.review.is_resolved() && !draft.review.leaves_nothing() {
            let before = set.report.clone();
            set.snapshot.bump(pin, draft.commit);
            set.evaluate().await?;
            let found = effects.insert(set.effects(&before, &open.tag.tag, &pin.name())?);
            if !self.args.no_verify {
                let mut compiled = self.compile(&set, &open.tag, Some(&pin.name())).await?;
                for error in &mut compiled.errors {
                    if self.is_made_by_an_edit(error, open, &draft.review) {
                        error.cause = None;
                    }
                }
                found.compiled = Some(compiled);
            }
        }

        let (mut faults, untracked) = (draft.review.faults(), tree.untracked()?);
        let new_files = untracked.iter().take(20);
        faults.extend(new_files.map(|path| FixFault::NewFile(path).text()));
        faults.extend(effects.iter().flat_map(Effects::faults));
        if let Some(effects) = &effects
            && !self.args.gate.is_empty()
            && faults.is_empty()
        {
            let buildable = buildable(set.snapshot.clone(), open, effects);
            faults.extend(self.run_gates(&source, &buildable).await?);
        }
        let judgement = Judgement::of(&draft.review, effects.as_ref());
        let compiled = effects.iter().flat_map(|effects| &effects.compiled);
        Ok(Checked {
            compile_errors: compiled
                .flat_map(|compiled| compiled.errors.clone())
                .collect(),
            drafting,
            commit: draft.commit,
            files,
            review: draft.review,
            judgement,
            subject: open.merge.source.subject(pin),
            set,
            simulation: effects.map(|effects| effects.text(&pin.name(), &open.tag.tag)),
            is_unfinished: judgement == Judgement::Unresolved || !untracked.is_empty(),
            faults,
        })
    }

    /// No commit of upstream's is to blame for such an error, whatever a bisection finds. One on an
    /// edited line is still upstream's if it is about names that the draft had.
    fn is_made_by_an_edit(&self, error: &CompileError, open: &OpenMerge, review: &Review) -> bool {
        let mut files = review.files.iter();
        if !files.any(|file| file.edited && file.path == error.path) {
            return false;
        }
        let file = format!("{}:{}", open.merge.draft, error.path);
        let drafted = self.clone.run(&["cat-file", "blob", &file], "");
        let drafted = String::from_utf8_lossy(&drafted.unwrap_or_default()).into_owned();
        let names = &words(&error.code) & &words(&error.message);
        !drafted.contains(&error.code) && (names.is_empty() || !names.is_subset(&words(&drafted)))
    }

    pub async fn compile(
        &self,
        set: &EditedSet,
        tag: &Base,
        pin: Option<&PinName>,
    ) -> Result<Compiled> {
        let (_progress, set) = self.compiling(set);
        mend::compile(&set, tag, pin).await
    }

    pub async fn repair(
        &self,
        set: &EditedSet,
        drafting: Drafting,
        tag: &Base,
    ) -> Result<Option<Repairs>> {
        let (_progress, set) = self.compiling(set);
        mend::repair(&set, drafting, tag).await
    }

    fn compiling(&self, set: &EditedSet) -> (Progress, EditedSet) {
        let (progress, mut set) = (Progress::start(), set.clone());
        set.source = set.source.compiling_on(&self.args.machine, true);
        set.source.progress = progress.reporter();
        (progress, set)
    }

    /// Writes into the work tree the repairs with which it compiles, if there are such. It looks
    /// only once, so a repair that a person undoes stays undone.
    pub async fn repair_once(
        &mut self,
        open: &mut OpenMerge,
        tree: &WorkTree,
        checked: Checked,
    ) -> Result<Checked> {
        if checked.compile_errors.is_empty() || open.repairs.is_some() {
            return Ok(checked);
        }
        let found = self
            .repair(&checked.set, checked.drafting.clone(), &open.tag)
            .await?;
        let repairs = open.repairs.insert(found.unwrap_or_default()).clone();
        self.session.open = Some(open.clone());
        self.file.save(&self.session)?;
        // The compiler took a while, and someone may be editing.
        if repairs.edits.is_empty() || tree.tracked_files()? != checked.files {
            return Ok(checked);
        }
        for repair in &repairs.edits {
            let path = self.session.work_tree.join(&repair.path);
            let write = || std::fs::write(&path, repair.apply(&std::fs::read(&path)?));
            write().doing(format_args!("repair {}", path.display()))?;
        }
        self.check(open, tree).await
    }

    /// Where the merge would be pushed. Offline, that is not known.
    pub async fn route(&self, open: &OpenMerge, checked: &Checked) -> Result<Route> {
        let EditedSet {
            source, snapshot, ..
        } = &checked.set;
        let DraftedMerge { pin, start, .. } = &open.merge;
        let mut before = snapshot.clone();
        before.bump(&pin.at(checked.commit), pin.commit);
        let state = self.fork_state(source, &before).await?;
        let Some(state) = state.filter(|_| !checked.review.leaves_nothing()) else {
            return Ok(Route::Branch);
        };
        let mend = Mend {
            pin: pin.clone(),
            start: *start,
            commit: checked.commit,
            sources: vec![open.merge.source.clone()],
            resolutions: Vec::new(),
            recut: open.merge.source.is_recut().then_some(checked.commit),
            may_carry: true,
        };
        state.route(source, &mend, &self.approval()).await
    }

    async fn run_gates(&self, source: &Source, snapshot: &Snapshot) -> Result<Option<Text>> {
        let args = &self.args;
        let gates = verify::Args::of_gates(&args.gate, &args.set_args, &args.machine);
        let (builds, log) = gates.verify(source, snapshot).await?;
        terminal::print(&builds.text(terminal::columns())?)?;
        Ok(match builds.verify.as_ref().map(|verify| verify.status()) {
            Some(Status::Passed) => None,
            Some(Status::Failed) => Some(FixFault::GateFailed(log.as_deref()).text()),
            _ => Some(FixFault::GateDeferred.text()),
        })
    }

    /// Shows the open merge for review, after the user's tool has had what is left. Gives whether
    /// it is ready to be committed.
    pub async fn show(&mut self) -> Result<bool> {
        let (mut open, tree) = work_tree::open(&self.clone, &self.file, &mut self.session)?;
        let DraftedMerge { pin, source, .. } = &open.merge.clone();
        if self.args.proceed && !self.session.commits.is_empty() {
            // Sets this merge apart from the one that was just committed.
            terminal::print("\n")?;
        }
        tell(FixMessage::Opened(
            &pin.name(),
            source,
            &self.session.work_tree,
        ))?;
        let checked = self.check(&open, &tree).await?;
        let checked = self.repair_once(&mut open, &tree, checked).await?;
        let checked = self.let_the_tool_try(&mut open, &tree, checked).await?;
        tell(FixMessage::Blamed(&open.blamed))?;
        let (review, is_all) = if self.args.all {
            (checked.review.parts(source), true)
        } else {
            checked.review.brief_parts(source)
        };
        say(&review)?;
        if !is_all {
            tell(FixMessage::ReviewIsCut)?;
        }
        if checked.review.leaves_nothing() {
            tell(FixMessage::WillDrop)?;
        }
        say(&checked.verdict())?;
        let route = self.route(&open, &checked).await?;
        // Said before anyone works on the merge.
        match &route {
            Route::Branch => {}
            Route::Carry(reason) => tell(FixMessage::WillBeCarried(reason))?,
            Route::Refused(why) => tell(FixMessage::WillNotBePushed(why, &open.tag.tag))?,
        }
        let (passes, is_offline) = (checked.passes(false), self.args.set_args.offline);
        tell(FixMessage::WhatNext { passes, is_offline })?;
        (open.shown, open.shown_losses) = (true, checked.losses());
        open.may_carry = matches!(route, Route::Carry(_));
        self.session.open = Some(open);
        self.file.save(&self.session).map(|()| passes)
    }
}

/// The set on the open merge's tag, without the pins that are still
/// to be mended. A pin that still collides with another is built alone.
fn buildable(mut snapshot: Snapshot, open: &OpenMerge, effects: &Effects) -> Snapshot {
    let name = open.merge.pin.name();
    let is_left_out = |pin: &PinName| {
        *pin != name && (effects.failing.contains(pin) || effects.failing.contains(&name))
    };
    snapshot
        .entries
        .retain(|entry| !is_left_out(&entry.pin.name()));
    if let Some(manifest) = &mut snapshot.set.manifest {
        manifest
            .features
            .retain(|_, feature| !feature.owner.as_ref().is_some_and(is_left_out));
    }
    let known = snapshot.meta.base(&open.tag.tag).cloned();
    snapshot.meta.bases = vec![known.unwrap_or_else(|| SelectedBase::named(&open.tag))];
    snapshot
}
