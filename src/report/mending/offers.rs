//! How the App's proposals read.

use crate::decide::{Effects, Obstacle, Offer, Offers};
use crate::error::{Error, Result};
use crate::model::{CommitId, PinName, TagName};
use crate::report::{Block, Part, Report, Text};

/// Kept for the line about each proposal that is too long to show.
const BYTES_PER_MENTION: usize = 400;

impl Offers {
    /// As many as fit in `room` bytes of Markdown. Nobody should accept what they have not seen,
    /// so the others are only mentioned, without their ids.
    pub fn parts(&self, room: usize) -> Result<Vec<Part>> {
        let mut room = room.saturating_sub(self.offers.len() * BYTES_PER_MENTION);
        let mut shown = Vec::new();
        for (offer, obstacle) in &self.offers {
            let parts = self.parts_of(offer, obstacle.as_ref());
            let size = |part: &Part| Ok(part.markdown().map_err(Error::bug)?.len() + 1);
            match room.checked_sub(parts.iter().map(size).sum::<Result<_>>()?) {
                Some(rest) => {
                    room = rest;
                    shown.extend(parts);
                }
                None => shown.push(Part::line(format!(
                    "The proposal for {pin} is too long to show here. Comment `/pinset fix {pin}`, \
                     or run `pinset fix` in a clone.",
                    pin = offer.pin.name()
                ))),
            }
        }
        Ok(shown)
    }

    /// Those that a comment can have pushed, each with its id.
    pub fn acceptable(&self) -> impl Iterator<Item = (&Offer, CommitId)> {
        let pushable = self
            .offers
            .iter()
            .filter(|(_, obstacle)| obstacle.is_none());
        pushable.filter_map(|(offer, _)| Some((offer, offer.complete()?)))
    }

    pub fn only_complete(mut self) -> Self {
        self.offers.retain(|(offer, _)| offer.complete().is_some());
        self
    }

    fn parts_of(&self, offer: &Offer, obstacle: Option<&Obstacle>) -> Vec<Part> {
        let (pin, tag) = (offer.pin.name(), offer.ahead.as_ref().unwrap_or(&self.tag));
        let heading = Text::new(match offer.complete() {
            Some(_) => format!("pinset has a complete proposal for {pin}."),
            None => format!("pinset has no complete proposal for {pin}."),
        });
        let simulation = offer.effects.iter().map(|effects| effects.text(&pin, tag));
        let mut parts = vec![Part::Line(Text::join(
            [heading].into_iter().chain(simulation),
            " ",
        ))];
        let mut faults: Vec<_> = offer.effects.iter().flat_map(Effects::faults).collect();
        for (source, review) in &offer.merges {
            parts.push(Part::line(if review.is_routine() {
                format!("The merge of {source} needs nothing that the nightly cannot do.")
            } else if source.is_recut() {
                format!("Its own commits are cut again on {source}.")
            } else {
                format!("In the merge of {source}:")
            }));
            parts.extend(review.parts(source));
            faults.extend(review.faults());
        }
        match (offer.complete(), obstacle) {
            (Some(commit), None) => parts.extend(invitation(offer, commit)),
            (Some(_), Some(obstacle)) => parts.push(Part::Line(
                Text::new("pinset cannot push it: ")
                    .and(obstacle.text(&self.tag))
                    .then(". `pinset fix` makes the commit in a clone."),
            )),
            (None, _) => {
                parts.extend((!faults.is_empty()).then_some(Part::List(faults)));
                parts.push(Part::line(format!(
                    "To finish it, run `pinset fix '{pin}'` in a clone."
                )));
            }
        }
        parts
    }
}

fn invitation(offer: &Offer, commit: CommitId) -> [Part; 2] {
    let early = offer.ahead.as_ref().map(|tag| {
        format!(" You need not wait for {tag} to age: the change to the set cannot be merged before that.")
    });
    let (deed, flag) = match &offer.carry {
        None => ("To push exactly this to the pin's branch".into(), "accept"),
        // Its owner can still mend it in place, so a carry is their choice, and has its own word.
        Some(Obstacle::OutOfReach(repo)) => (
            format!(
                "The App writes only to the fork, so only `pinset fix` can push this to its branch in \
                 {repo}. To carry it in a new pull request of the fork instead"
            ),
            "carry",
        ),
        Some(reason) => (
            format!(
                "It goes to a new pull request of the fork, which takes the pin's place, as {}. To have exactly this carried",
                reason.reason_to_carry()
            ),
            "accept",
        ),
    };
    [
        Part::line(format!(
            "Review it.{} {deed}, comment:",
            early.unwrap_or_default()
        )),
        Part::Block(Block::new("sh", format!("/pinset fix --{flag} {commit}"))),
    ]
}

impl Report {
    /// The reply to `/pinset fix`, around the proposals.
    pub fn answer_to_fix(&self, mut parts: Vec<Part>) -> Vec<Part> {
        if parts.is_empty() {
            parts.push(Part::line(
                "pinset has no merge to propose now. It proposes none that waits for another pin's, \
                 or that is pushed already.",
            ));
        }
        if !self.plan.steps.is_empty() {
            parts.push(Part::line("The whole plan:"));
            parts.push(self.steps_list(&self.plan.steps));
        }
        parts
    }
}

/// For an accepted mend that no pull request of pinset's has put into the set.
pub fn how_to_pin(
    pin: &PinName,
    commit: CommitId,
    waits_for: Option<&TagName>,
    carry: Option<PinName>,
) -> Part {
    Part::line(match (waits_for, carry) {
        (Some(tag), _) => format!(
            "pinset proposes the change to the set once {tag} has aged, or once no other is due."
        ),
        (None, Some(carry)) => {
            format!(
                "To pin it, run `pinset swap '{pin}' '{carry}' {commit}` and commit the pin file."
            )
        }
        (None, None) => {
            format!("To pin it, run `pinset bump '{pin}' {commit}` and commit the pin file.")
        }
    })
}
