//! The one thing that a maintainer should do next about the default branch.

use crate::decide::{ChangedPin, Offers, RepinPlan, RollingPull};
use crate::report::{Part, Report, Text};

/// What the App has made of the plan so far.
#[derive(Clone, Copy, Default)]
pub struct MendingProgress<'a> {
    pub offers: Option<&'a Offers>,
    pub pull: Option<&'a RollingPull>,
    pub plan: Option<&'a RepinPlan>,
}

impl MendingProgress<'_> {
    pub fn found_nothing(self) -> bool {
        self.plan.is_some_and(|plan| plan.items.is_empty())
    }

    /// What the last repin did, and what became of its pull request.
    pub fn repin_parts(self) -> Vec<Part> {
        let plan = self.plan.into_iter().flat_map(RepinPlan::parts);
        plan.chain(self.pull.and_then(RollingPull::part)).collect()
    }

    /// The pins that the open pull request sees to.
    fn proposed(self) -> Vec<ChangedPin> {
        let plan = self
            .plan
            .filter(|_| matches!(self.pull, Some(RollingPull::Open { .. })));
        let mut changes = plan.map(RepinPlan::changes).unwrap_or_default();
        let outgrown = self.offers.map_or(&[][..], |offers| &offers.outgrown);
        changes.retain(|(pin, _)| outgrown.iter().all(|(other, _)| other != pin));
        changes
    }
}

impl Report {
    /// Takes out of the plan the steps that are done but for a merge, and says what comes first.
    /// `place` is where commands are given.
    pub fn take_in_progress(&mut self, progress: MendingProgress, place: Text) -> Option<Text> {
        let proposed = progress.proposed();
        self.plan
            .steps
            .retain(|step| !proposed.iter().any(|(pin, _)| step.is_about(pin)));
        let offers = progress.offers.into_iter().flat_map(Offers::acceptable);
        let is_due = matches!(progress.pull, Some(RollingPull::Open { .. }))
            && progress.plan.is_some_and(|plan| plan.waits_for.is_none());
        let offered: Vec<_> = offers
            .filter(|(offer, _)| !is_due || offer.ahead.is_none())
            .map(|(offer, _)| Text::code(self.about.pin_label(&offer.pin.name())))
            .collect();
        if !offered.is_empty() {
            let review =
                Text::new("Review the proposal for ").and(Text::list(offered.into_iter(), 3));
            return Some(
                review
                    .then(" below, and accept it with a comment on ")
                    .and(place)
                    .then("."),
            );
        }
        if let (Some(RollingPull::Open { number, url }), Some(plan)) =
            (progress.pull, progress.plan)
            && (plan.waits_for.is_none() || self.plan.now().next().is_none())
        {
            let pull = Text::link(format!("#{number}"), url);
            return Some(match &plan.waits_for {
                None => Text::new("Merge ").and(pull).then("."),
                Some(tag) => {
                    let when =
                        format!(", or merge it once {tag} has aged{}.", self.at_its_age(tag));
                    Text::new("Turn on auto-merge for ").and(pull).then(when)
                }
            });
        }
        let step = self.plan.steps.first()?;
        let command = self
            .step_command(step)
            .filter(|_| !step.waits() || step.mends())?;
        Some(
            Text::new("Run ")
                .and(Text::code(command))
                .then(" in a clone."),
        )
    }
}
