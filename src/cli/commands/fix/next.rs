//! Choosing what a fix does next, from the plan and the pins that were named.

use super::flow::{Fix, Situation};
use super::say;
use super::session::OpenMerge;
use crate::collect::{Snapshot, TagWord};
use crate::decide::{Action, Due, Step};
use crate::engine::calls::Contains;
use crate::engine::repin::{MergeSource, Opening, Task};
use crate::error::{Error, Result};
use crate::model::{Base, PinName};
use crate::report::Part;
use crate::upkeep::{task_of, tonights_tag};

/// What `--onto` names.
pub enum Onto<'a> {
    Tag(TagWord),
    Pin(&'a str),
}

impl Fix {
    pub fn onto(&self) -> Result<Option<Onto<'_>>> {
        Ok(match self.args.onto.as_deref() {
            None => None,
            Some(text) if text.contains('#') || text.contains("/pull/") => Some(Onto::Pin(text)),
            Some(text) => match text.parse()? {
                TagWord::Window | TagWord::Range(..) => {
                    let cause = format!("--onto {text} names several tags");
                    return Err(Error::input(cause, "name one"));
                }
                word => Some(Onto::Tag(word)),
            },
        })
    }

    /// The tag that `--onto` names, which is then the only one in the snapshot.
    fn onto_tag(&self, snapshot: &Snapshot) -> Result<Option<Base>> {
        let is_tag = matches!(self.onto()?, Some(Onto::Tag(_)));
        Ok(snapshot.bases.first().filter(|_| is_tag).cloned())
    }

    /// A pin ships whatever it has merged, so a young tag would bypass the ageing.
    async fn require_aged(&self, now: &Situation, tag: &Base) -> Result<()> {
        let Situation {
            source, snapshot, ..
        } = now;
        let aged = match &snapshot.aged {
            _ if self.args.unaged => true,
            Some(aged) => source.engine.ask(Contains(aged.commit, tag.commit)).await?,
            None => false,
        };
        aged.then_some(()).ok_or_else(|| {
            Error::input(
                format!(
                    "{} has not aged, and the pin would ship its commits early",
                    tag.tag
                ),
                "wait for it, or add --unaged",
            )
        })
    }

    /// Carries out the plan's next edit of the pin file, or finds the next merge.
    pub async fn next(&mut self, now: &Situation) -> Result<Next> {
        let Situation {
            source,
            snapshot,
            report,
        } = now;
        let onto = self.onto_tag(snapshot)?;
        if let Some(tag) = onto.as_ref() {
            self.require_aged(now, tag).await?;
        }
        let tag = onto
            .clone()
            .map_or_else(|| tonights_tag(&report.plan, snapshot), Ok)?;
        let steps: Vec<_> = (report.plan.steps.iter())
            .filter(|step| match step.due {
                Due::OnceAged { .. } => self.args.unaged && step.repins(),
                _ => true,
            })
            .collect();

        // The plan's tasks are not kept: a merge that is made can leave another one needless.
        let mut edit = None;
        let tasks = if self.args.pins.is_empty() {
            if matches!(self.onto()?, Some(Onto::Pin(_))) {
                let hint = "name the pin to stack: pinset fix PIN --onto OTHER";
                return Err(Error::input("--onto a pin needs two pins", hint));
            }
            let is_edit = |step: &&Step| self.is_new_edit(step);
            edit = steps.iter().copied().find(is_edit);
            let before_edit = steps.iter().take_while(|step| Some(**step) != edit);
            (before_edit.filter_map(|step| task_of(step, snapshot, onto.as_ref()))).collect()
        } else {
            if self.session.tasks.is_empty() {
                self.add_named(now, &steps, &tag)?;
            }
            self.with_planned(&steps, snapshot, onto.as_ref())
        };

        let heads = (snapshot.entries.iter())
            .filter_map(|entry| Some((entry.pin.name(), snapshot.pull(&entry.pin)?.head.sha)));
        let opening = Opening {
            entries: snapshot.entries.clone(),
            tasks,
            repinned: (self.session.commits.iter().map(|it| it.pin.name())).collect(),
            heads: heads.collect(),
            tag: tag.clone(),
        };
        let (opened, scratch) = source.engine.perform(&snapshot.rules(), opening).await?;
        let Some(merge) = opened else {
            return match edit {
                Some(step) => self.edit_as_planned(now, step).map(|()| Next::Edited),
                None => Ok(Next::Nothing),
            };
        };
        (self.clone).receive(scratch.git_dir(), &[merge.draft.to_string()])?;
        let outcomes = (report.tags.iter().filter(|it| it.tag == tag.tag)).flat_map(|it| &it.pins);
        let outcome = outcomes.filter(|it| it.pin == merge.pin.name());
        let causes = outcome.clone().flat_map(|it| &it.cause);
        // Once the tag is merged in, what the nightly's merge loses no longer counts as the pin's
        // work, so no check would miss it.
        let problems = outcome.flat_map(|it| &it.contract.problems);
        let lost: Vec<_> = match merge.source {
            MergeSource::Tag(_) => problems
                .map(|it| (it.path.clone(), it.missing.clone()))
                .collect(),
            MergeSource::Pin(_) => Vec::new(),
        };
        Ok(Next::Merge {
            needs_a_person: !merge.is_routine || !lost.is_empty(),
            open: Box::new(OpenMerge {
                blamed: causes.flat_map(|cause| cause.commits.clone()).collect(),
                lost,
                merge,
                tag,
                checked_out: None,
                shown: false,
            }),
        })
    }

    /// A pin that the plan has no merge for gets the tag, unless the plan has something else.
    fn add_named(&mut self, now: &Situation, steps: &[&Step], tag: &Base) -> Result<()> {
        let Situation {
            snapshot, report, ..
        } = now;
        for text in self.args.pins.clone() {
            let pin = shipping(snapshot, &text)?;
            let mut own = steps.iter().filter(|step| step.is_about(&pin));
            let is_other =
                |step: &&&Step| matches!(step.action, Action::Drop { .. } | Action::Recut { .. });
            let (pins, tag) = match (self.onto()?, own.clone().find(is_other)) {
                (Some(Onto::Pin(other)), _) => match shipping(snapshot, other)? {
                    other if other == pin => {
                        let cause = format!("{pin} cannot be stacked on itself");
                        return Err(Error::input(cause, "give --onto another pin"));
                    }
                    other => (vec![other], None),
                },
                (Some(Onto::Tag(_)), _) => (Vec::new(), Some(tag.clone())),
                (None, Some(step)) => {
                    return Err(Error::input(
                        format!(
                            "the plan has no merge for {pin}, but says: {}",
                            report.step_words(step)
                        ),
                        format!("follow that, or merge all the same with --onto {}", tag.tag),
                    ));
                }
                (None, None) => match own.find_map(|step| task_of(step, snapshot, None)) {
                    Some(task) => (task.pins, task.tag),
                    // Moving it would do, but the one who named it wants a merge.
                    None => match collides_with(now, &pin, tag) {
                        rivals if rivals.is_empty() => (rivals, Some(tag.clone())),
                        rivals => (rivals, None),
                    },
                },
            };
            self.session.tasks.push(Task { pin, pins, tag });
        }
        Ok(())
    }

    /// The plan's merges for the pins that are being mended and for those that they need, and then
    /// the named tasks.
    fn with_planned(&self, steps: &[&Step], snapshot: &Snapshot, onto: Option<&Base>) -> Vec<Task> {
        let mut tasks = self.session.tasks.clone();
        // A pin's step comes after those of the pins that it merges.
        for task in (steps.iter().rev()).filter_map(|step| task_of(step, snapshot, onto)) {
            let concerns = |other: &Task| other.pin == task.pin || other.pins.contains(&task.pin);
            let is_mended = (self.session.commits.iter()).any(|it| it.pin.name() == task.pin);
            if is_mended || tasks.iter().any(concerns) {
                tasks.insert(0, task);
            }
        }
        tasks
    }

    fn is_new_edit(&self, step: &Step) -> bool {
        matches!(step.action, Action::Drop { .. } | Action::Move { .. })
            && !self.edits.contains(step)
    }

    fn edit_as_planned(&mut self, now: &Situation, step: &Step) -> Result<()> {
        self.edits.push(step.clone());
        let Some(pin) = &step.pin else { return Ok(()) };
        self.edit_set(&now.snapshot, |set| {
            let (index, _) = set.find(&pin.to_string())?;
            match &step.action {
                Action::Move { before } => {
                    let (other, _) = set.find(&before.to_string())?;
                    (set.files.pins).move_entry(index, other - usize::from(other > index))
                }
                _ => set.files.drop_pin(index).map(drop),
            }
        })?;
        let words = now.report.step_words(step);
        say(&[Part::line(format!(
            "Edited the pin file for {pin}: {words}."
        ))])
    }
}

pub enum Next {
    Merge {
        open: Box<OpenMerge>,
        needs_a_person: bool,
    },
    /// The set has changed, so the plan must be made again.
    Edited,
    Nothing,
}

fn shipping(snapshot: &Snapshot, text: &str) -> Result<PinName> {
    let entry = snapshot.find(text)?;
    match entry.skipped {
        false => Ok(entry.pin.name()),
        true => Err(Error::input(
            format!("the nightly skips {}", entry.pin.name()),
            "name a pin that it merges",
        )),
    }
}

fn collides_with(now: &Situation, pin: &PinName, tag: &Base) -> Vec<PinName> {
    let tags = now.report.tags.iter().filter(|it| it.tag == tag.tag);
    let outcomes = tags.flat_map(|it| &it.pins).filter(|it| it.pin == *pin);
    let causes = outcomes.flat_map(|it| &it.cause);
    causes.flat_map(|cause| cause.pins.clone()).collect()
}
