//! How the App's proposals read.

use crate::decide::{Effects, Obstacle, Offer, Offers};
use crate::error::{Error, Result};
use crate::report::{Block, Part, Text};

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

    pub fn only_complete(mut self) -> Self {
        self.offers.retain(|(offer, _)| offer.complete().is_some());
        self
    }

    fn parts_of(&self, offer: &Offer, obstacle: Option<&Obstacle>) -> Vec<Part> {
        let pin = offer.pin.name();
        let heading = Text::new(match offer.complete() {
            Some(_) => format!("pinset has a complete proposal for {pin}."),
            None => format!("pinset has no complete proposal for {pin}."),
        });
        let simulation = offer
            .effects
            .iter()
            .map(|effects| effects.text(&pin, &self.tag));
        let mut parts = vec![Part::Line(Text::join(
            [heading].into_iter().chain(simulation),
            " ",
        ))];
        let mut faults: Vec<_> = offer.effects.iter().flat_map(Effects::faults).collect();
        for (source, review) in &offer.merges {
            parts.push(Part::line(if review.is_routine() {
                format!("The merge of {source} needs nothing that the nightly cannot do.")
            } else {
                format!("In the merge of {source}:")
            }));
            parts.extend(review.parts(source));
            faults.extend(review.faults());
        }
        match (offer.complete(), obstacle) {
            (Some(commit), None) => parts.extend([
                Part::line("Review it. To push exactly this to the pin's branch, comment:"),
                Part::Block(Block::new("text", format!("/pinset fix --accept {commit}"))),
            ]),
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
