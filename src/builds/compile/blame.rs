//! Whose fault an error is: upstream's, one pin's since some upstream commit, or two pins'.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::Compiler;
use super::affected::may_reconfigure;
use super::diagnostics::Diagnostic;
use super::sources::Reach;
use super::tree::{ConfiguredTree, UnitOutcome};
use super::unit::Unit;
use crate::builds::CompileError;
use crate::engine::calls::{PinFiles, Suspect, SuspectQuery, Suspects};
use crate::engine::{BlamedCommit, Cause, CauseKind, NextStep, Recipe, Standing};
use crate::error::Result;
use crate::model::{CommitId, Pin, PrNumber, TreeId};

/// Each is a whole checkout on disk.
const TREES_KEPT: usize = 5;
/// A bisection takes up to a minute, and a changed header can break every unit.
const MAX_BISECTIONS: usize = 4;
/// How many of a pin's latest merges of upstream are looked behind.
const MAX_MERGES_UNDONE: usize = 3;

pub struct Blame<'a> {
    compiler: &'a Compiler<'a>,
    files: &'a [PinFiles],
    trees: VecDeque<(TreeId, Rc<ConfiguredTree<'a>>)>,
    traced: Vec<(Diagnostic, Pin, Cause)>,
    /// Of the unit that is being traced.
    on_bare_tag: Vec<Diagnostic>,
    bisected: Vec<Bisected>,
    bisections: usize,
}

/// An upstream commit at which some pins were found to break, which may explain other errors too.
#[derive(Clone)]
struct Bisected {
    pins: Vec<Pin>,
    /// The suspect before it, and the commit itself.
    steps: [Suspect; 2],
}

impl<'a> Blame<'a> {
    pub fn new(compiler: &'a Compiler<'a>, files: &'a [PinFiles]) -> Self {
        Self {
            compiler,
            files,
            trees: VecDeque::new(),
            traced: Vec::new(),
            on_bare_tag: Vec::new(),
            bisected: Vec::new(),
            bisections: 0,
        }
    }

    /// Those of a unit's errors that the bare tag does not have, each with its pin and its cause.
    /// A unit `is_altered` if the pins change how it is configured.
    pub fn trace(
        &mut self,
        unit: &Unit,
        reach: Reach,
        is_altered: bool,
        errors: &[Diagnostic],
    ) -> Result<Vec<CompileError>> {
        let (plan, tag) = (self.compiler.plan, self.compiler.base.commit);
        let on_bare_tag = self.errors(&[], tag, unit)?.unwrap_or_default();
        let is_own = |error: &&Diagnostic| {
            !on_bare_tag
                .iter()
                .any(|known| known.is_like(error) && known.code == error.code)
        };
        self.on_bare_tag = on_bare_tag.clone();
        let involved = plan.pins.iter().zip(self.files);
        let involved = involved
            .filter(|(_, of)| reach.meets(&of.changed) || is_altered && may_reconfigure(of));
        let involved: Vec<_> = involved.map(|(pin, _)| pin.clone()).collect();
        let (paths, mut traced) = (reach.into_paths(), Vec::new());
        for error in errors.iter().filter(is_own) {
            let known = self.traced.iter().find(|(known, ..)| known.is_like(error));
            let found = match known.map(|(_, pin, cause)| (pin.clone(), cause.clone())) {
                None => self.find(unit, error, &involved, &paths)?,
                known => known,
            };
            let was_there = match &plan.target {
                Some(target) => Some(self.has(target, tag, unit, error)? == Some(true)),
                None => None,
            };
            traced.push(CompileError {
                pin: found.as_ref().map(|(pin, _)| pin.name()),
                cause: found.as_ref().map(|(_, cause)| cause.clone()),
                standing: was_there.map(|was| {
                    if was {
                        Standing::Inherited
                    } else {
                        Standing::New
                    }
                }),
                ..self.compiler.error(unit, error)
            });
            self.traced
                .extend(found.map(|(pin, cause)| (error.clone(), pin, cause)));
        }
        Ok(traced)
    }

    fn find(
        &mut self,
        unit: &Unit,
        error: &Diagnostic,
        involved: &[Pin],
        paths: &BTreeSet<String>,
    ) -> Result<Option<(Pin, Cause)>> {
        let (base, is_only_pin) = (self.compiler.base, self.compiler.plan.pins.len() == 1);
        for pin in involved {
            let alone = std::slice::from_ref(pin);
            if is_only_pin || self.has(alone, base.commit, unit, error)? == Some(true) {
                let cause = self.blame_upstream(alone, unit, error, paths)?;
                return Ok(Some((pin.clone(), cause)));
            }
        }
        // It takes several pins. The one that completes them is at fault, as in a conflict.
        let mut count = involved.len();
        while count > 2 && self.has(&involved[..count - 1], base.commit, unit, error)? == Some(true)
        {
            count -= 1;
        }
        let Some((last, earlier @ [_, ..])) = involved[..count].split_last() else {
            return Ok(None);
        };
        let (mut others, mut as_group) = (earlier.to_vec(), earlier.len() > 1);
        for other in earlier.iter().filter(|_| earlier.len() > 1) {
            if self.has(&[other.clone(), last.clone()], base.commit, unit, error)? == Some(true) {
                (others, as_group) = (vec![other.clone()], false);
                break;
            }
        }
        let together = [&others[..], std::slice::from_ref(last)].concat();
        let upstream = self.blame_upstream(&together, unit, error, paths)?;
        if !upstream.commits.is_empty() {
            return Ok(Some((last.clone(), upstream)));
        }
        let pins: Vec<_> = others.iter().map(Pin::name).collect();
        let cause = Cause {
            kind: CauseKind::Pins,
            next_step: NextStep::Stack { on: pins.clone() },
            pins,
            as_group,
            ..self.upstream_cause()
        };
        Ok(Some((last.clone(), cause)))
    }

    /// With no commit and nothing untraced, it says that the pin never compiled.
    fn upstream_cause(&self) -> Cause {
        Cause {
            kind: CauseKind::Base,
            pins: Vec::new(),
            as_group: false,
            commits: Vec::new(),
            follows: Vec::new(),
            untraced: Vec::new(),
            next_step: NextStep::Repin {
                onto: self.compiler.base.tag.clone(),
            },
        }
    }

    /// The last of `pins` is the one whose history is searched.
    fn blame_upstream(
        &mut self,
        pins: &[Pin],
        unit: &Unit,
        error: &Diagnostic,
        paths: &BTreeSet<String>,
    ) -> Result<Cause> {
        let (mut cause, mut pins) = (self.upstream_cause(), pins.to_vec());
        for known in self.bisected.clone() {
            let [before, breaking] = &known.steps;
            if known
                .pins
                .iter()
                .map(Pin::name)
                .eq(pins.iter().map(Pin::name))
                && self.has_on(&known.pins, before, unit, error)? != Some(true)
                && self.has_on(&known.pins, breaking, unit, error)? != Some(false)
            {
                cause.commits.push(blamed(breaking));
                return Ok(cause);
            }
        }
        self.bisections += 1;
        for _ in 0..=MAX_MERGES_UNDONE {
            let Some(last) = pins.last().filter(|_| self.bisections <= MAX_BISECTIONS) else {
                break;
            };
            let query = SuspectQuery {
                pin: last.commit,
                base: self.compiler.base.commit,
                unit: unit.file.clone(),
                paths: paths.clone(),
                message: error.message.clone(),
                tags: self.compiler.plan.tags.clone(),
            };
            let Some(suspects) = self.compiler.builder.trees.suspects(query)? else {
                break;
            };
            // Pins that collide have mostly always done so.
            if let ([_, _, ..], Some(start)) = (&pins[..], suspects.commits.first())
                && self.has_on(&pins, start, unit, error)? != Some(false)
            {
                break;
            }
            let Some(place) = self.bisect(&pins, unit, error, &suspects)? else {
                break;
            };
            if let Some([.., before, breaking]) = suspects.commits.get(..=place) {
                cause.commits.push(blamed(breaking));
                let steps = [before.clone(), breaking.clone()];
                self.bisected.push(Bisected { pins, steps });
                return Ok(cause);
            }
            // It has the error where it left upstream, perhaps from a merge that brought it.
            match pins.last_mut().zip(suspects.before_merge) {
                Some((last, earlier)) => last.commit = earlier,
                None => return Ok(cause),
            }
        }
        cause.untraced.push(unit.file.clone());
        Ok(cause)
    }

    /// The place of the first suspect on which the pins have the error. The last is known to.
    fn bisect(
        &mut self,
        pins: &[Pin],
        unit: &Unit,
        error: &Diagnostic,
        suspects: &Suspects,
    ) -> Result<Option<usize>> {
        let commits = &suspects.commits;
        let (mut low, mut high) = (0, commits.len().saturating_sub(1));
        let likeliest =
            |low: usize, high: usize| (low..=high).max_by_key(|&place| commits[place].likeness);
        let guess = likeliest(low, high).unwrap_or(high);
        let (mut guesses, mut untestable) = (vec![guess.saturating_sub(1), guess], Vec::new());
        while low < high {
            let mut open: Vec<_> = (low..high).collect();
            // Where a pin conflicts with two commits, it conflicts with those between them too.
            let (first, last) = (untestable.iter().min(), untestable.iter().max());
            open.retain(|place| !(first <= Some(place) && Some(place) <= last));
            guesses.retain(|place| open.contains(place));
            let Some(place) = guesses.pop().or(open.get(open.len() / 2).copied()) else {
                // Only the words of the error can choose among those that cannot be tried.
                return Ok(likeliest(low, high).filter(|&place| commits[place].likeness > 0));
            };
            match self.has_on(pins, &commits[place], unit, error)? {
                Some(true) => high = place,
                Some(false) => low = place + 1,
                None => untestable.push(place),
            }
        }
        Ok(Some(high))
    }

    /// As `has`, under the name that the unit had then.
    fn has_on(
        &mut self,
        pins: &[Pin],
        suspect: &Suspect,
        unit: &Unit,
        error: &Diagnostic,
    ) -> Result<Option<bool>> {
        let (mut unit, mut error) = (unit.clone(), error.clone());
        if let Some((now, then)) = suspect
            .renamed_unit
            .as_ref()
            .filter(|(now, _)| *now == unit.file)
        {
            if error.path == *now {
                error.path = then.clone();
            }
            unit.file = then.clone();
        }
        self.has(pins, suspect.sha, &unit, &error)
    }

    /// Whether `unit` has `error` with these pins on this commit. `None` if that cannot be tried.
    pub fn has(
        &mut self,
        pins: &[Pin],
        base: CommitId,
        unit: &Unit,
        error: &Diagnostic,
    ) -> Result<Option<bool>> {
        let errors = self.errors(pins, base, unit)?;
        // Only the line's text tells the error from one of the bare tag's in the same words.
        let is_ambiguous = self.on_bare_tag.iter().any(|known| known.is_like(error));
        let is_it = |found: &Diagnostic| {
            found.is_like(error) && (!is_ambiguous || found.code == error.code)
        };
        Ok(errors.map(|errors| errors.iter().any(is_it)))
    }

    fn errors(
        &mut self,
        pins: &[Pin],
        base: CommitId,
        unit: &Unit,
    ) -> Result<Option<Vec<Diagnostic>>> {
        let Some(tree) = self.tree(pins, base)? else {
            return Ok(None);
        };
        let Ok(units) = &tree.units else {
            return Ok(None);
        };
        let mut namesakes = units.iter().filter(|other| other.file == unit.file);
        let same = namesakes
            .clone()
            .find(|other| *other == unit)
            .or(namesakes.next());
        let Some(same) = same else {
            return Ok(Some(Vec::new()));
        };
        let what = format!("tracing the errors of {}", unit.file);
        Ok(match self.compiler.check(&tree, &what, &[same])?.0.pop() {
            Some(UnitOutcome::Checked(errors)) => Some(errors),
            _ => None,
        })
    }

    /// `None` if the pins do not merge there.
    pub fn tree(&mut self, pins: &[Pin], base: CommitId) -> Result<Option<Rc<ConfiguredTree<'a>>>> {
        let recipe = Recipe {
            base,
            pins: pins.to_vec(),
        };
        let mixed = self.compiler.builder.trees.mix(&recipe)?;
        if mixed.refusal().is_some() {
            return Ok(None);
        }
        let known = self.trees.iter().position(|(tree, _)| *tree == mixed.tree);
        let tree = match known.and_then(|place| self.trees.remove(place)) {
            Some((_, tree)) => tree,
            None => {
                self.trees.truncate(TREES_KEPT - 1);
                let label = format!("tracing on {}", base.short());
                Rc::new(self.compiler.configure(&label, &recipe)?)
            }
        };
        self.trees.push_front((mixed.tree, tree.clone()));
        Ok(Some(tree))
    }
}

fn blamed(suspect: &Suspect) -> BlamedCommit {
    BlamedCommit {
        sha: suspect.sha,
        pr: PrNumber::in_subject(&suspect.subject),
        subject: suspect.subject.clone(),
        own_squash: false,
        first_tag: suspect.first_tag.clone(),
        files: suspect.files.clone(),
    }
}
