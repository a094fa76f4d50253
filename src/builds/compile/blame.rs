//! Whose fault an error is: upstream's, one pin's since some upstream commit, or two pins'.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use super::Compiler;
use super::database::Unit;
use super::diagnostics::Diagnostic;
use super::sources::Reach;
use super::tree::{ConfiguredTree, UnitOutcome};
use crate::builds::CompileError;
use crate::engine::calls::{PinFiles, SuspectQuery, Suspects};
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
    bisections: usize,
}

impl<'a> Blame<'a> {
    pub fn new(compiler: &'a Compiler<'a>, files: &'a [PinFiles]) -> Self {
        Self {
            compiler,
            files,
            trees: VecDeque::new(),
            traced: Vec::new(),
            bisections: 0,
        }
    }

    /// Those of a unit's errors that the bare tag does not have, each with its pin and its cause.
    pub fn trace(
        &mut self,
        unit: &Unit,
        reach: Reach,
        errors: &[Diagnostic],
    ) -> Result<Vec<CompileError>> {
        let (plan, tag) = (self.compiler.plan, self.compiler.base.commit);
        let on_bare_tag = self.errors(&[], tag, unit)?.unwrap_or_default();
        let is_own = |error: &&Diagnostic| !on_bare_tag.iter().any(|known| known.is_like(error));
        let involved = plan
            .pins
            .iter()
            .zip(self.files)
            .filter(|(_, of)| reach.meets(&of.changed));
        let involved: Vec<_> = involved.map(|(pin, _)| pin.clone()).collect();
        let (paths, mut traced) = (reach.into_paths(), Vec::new());
        // Within one unit, a pin's later errors are taken to have the cause of its first.
        let mut causes: Vec<(Pin, Cause)> = Vec::new();
        for error in errors.iter().filter(is_own) {
            let known = self.traced.iter().find(|(known, ..)| known.is_like(error));
            let found = match known.map(|(_, pin, cause)| (pin.clone(), cause.clone())) {
                None => self.find(unit, error, &involved, &paths, &causes)?,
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
            self.traced.extend(
                found
                    .clone()
                    .map(|(pin, cause)| (error.clone(), pin, cause)),
            );
            causes.extend(found);
        }
        Ok(traced)
    }

    fn find(
        &mut self,
        unit: &Unit,
        error: &Diagnostic,
        involved: &[Pin],
        paths: &BTreeSet<String>,
        causes: &[(Pin, Cause)],
    ) -> Result<Option<(Pin, Cause)>> {
        let (base, is_only_pin) = (self.compiler.base, self.compiler.plan.pins.len() == 1);
        for pin in involved {
            let alone = std::slice::from_ref(pin);
            if is_only_pin || self.has(alone, base.commit, unit, error)? == Some(true) {
                let mut earlier = causes
                    .iter()
                    .filter(|(_, cause)| cause.kind == CauseKind::Base);
                let cause = match earlier.find(|(known, _)| known == pin) {
                    Some((_, cause)) => cause.clone(),
                    None => self.blame_upstream(pin, unit, error, paths)?,
                };
                return Ok(Some((pin.clone(), cause)));
            }
        }
        // It takes several pins. The one that completes them is at fault, as in a conflict.
        let mut count = involved.len();
        while count > 2 && self.has(&involved[..count - 1], base.commit, unit, error)? == Some(true)
        {
            count -= 1;
        }
        let Some((last, earlier)) = involved[..count].split_last() else {
            return Ok(None);
        };
        let (mut others, mut as_group) = (earlier.to_vec(), earlier.len() > 1);
        for other in earlier.iter().filter(|_| earlier.len() > 1) {
            if self.has(&[other.clone(), last.clone()], base.commit, unit, error)? == Some(true) {
                (others, as_group) = (vec![other.clone()], false);
                break;
            }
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

    fn blame_upstream(
        &mut self,
        pin: &Pin,
        unit: &Unit,
        error: &Diagnostic,
        paths: &BTreeSet<String>,
    ) -> Result<Cause> {
        let (mut cause, mut commit) = (self.upstream_cause(), Some(pin.commit));
        self.bisections += 1;
        for _ in 0..=MAX_MERGES_UNDONE {
            let Some(pin) = commit.map(|commit| pin.at(commit)) else {
                return Ok(cause);
            };
            let query = SuspectQuery {
                pin: pin.commit,
                base: self.compiler.base.commit,
                paths: paths.clone(),
                message: error.message.clone(),
                tags: self.compiler.plan.tags.clone(),
            };
            let suspects = self.compiler.builder.trees.suspects(query)?;
            let Some(suspects) = suspects.filter(|_| self.bisections <= MAX_BISECTIONS) else {
                break;
            };
            match self
                .bisect(&pin, unit, error, &suspects)?
                .and_then(|place| suspects.commits.get(place))
            {
                None => break,
                // It has the error where it left upstream, perhaps from a merge that brought it.
                Some(first)
                    if Some(first.sha) == suspects.commits.first().map(|start| start.sha) =>
                {
                    commit = suspects.before_merge;
                }
                Some(found) => {
                    cause.commits.push(BlamedCommit {
                        sha: found.sha,
                        pr: PrNumber::in_subject(&found.subject),
                        subject: found.subject.clone(),
                        own_squash: false,
                        first_tag: found.first_tag.clone(),
                        files: found.files.clone(),
                    });
                    return Ok(cause);
                }
            }
        }
        cause.untraced.push(unit.file.clone());
        Ok(cause)
    }

    /// The place of the first suspect on which the pin has the error. The last is known to.
    fn bisect(
        &mut self,
        pin: &Pin,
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
            match self.has(std::slice::from_ref(pin), commits[place].sha, unit, error)? {
                Some(true) => high = place,
                Some(false) => low = place + 1,
                None => untestable.push(place),
            }
        }
        Ok(Some(high))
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
        Ok(errors.map(|errors| errors.iter().any(|found| found.is_like(error))))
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
