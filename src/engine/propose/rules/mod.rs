//! The rules. Each is a function from a hunk to a candidate, or to nothing if it does not apply.

mod absorbed;
mod adjacent;
mod contained;
mod duplicate;
mod history;
mod insertions;
mod moved;
mod removed;
mod renamed;
mod renumbered;
mod spacing;
mod tokens;
mod version;

pub use moved::is_landmark;

use super::hunk::{Candidate, Hunk};
use super::review;
use super::rule::Rule;

type Attempt = fn(&Hunk<'_>) -> Option<Candidate>;

/// In the order in which they are tried.
const ATTEMPTS: [(Rule, Attempt); 13] = [
    (Rule::History, history::propose),
    (Rule::Spacing, spacing::propose),
    (Rule::Contained, contained::propose),
    (Rule::Absorbed, absorbed::propose),
    (Rule::Renumbered, renumbered::propose),
    (Rule::Insertions, insertions::propose),
    (Rule::Moved, moved::propose),
    (Rule::Adjacent, adjacent::propose),
    (Rule::Tokens, tokens::propose),
    (Rule::Renamed, renamed::propose),
    (Rule::Version, version::propose),
    (Rule::Duplicate, duplicate::propose),
    (Rule::Removed, removed::propose),
];

/// The first candidate that passes review, or else why the last one did not.
pub fn settle(hunk: &Hunk<'_>) -> Result<Candidate, String> {
    let mut reason = String::from("both sides changed the same code, and no rule fits");
    for (rule, attempt) in ATTEMPTS {
        if !hunk.file.has_time() {
            break;
        }
        let Some(mut candidate) = hunk.allows(rule).then(|| attempt(hunk)).flatten() else {
            continue;
        };
        if hunk.is_whole() {
            renamed::follow(hunk, &mut candidate);
        }
        match review::objection(hunk, &candidate) {
            Some(objection) => reason = objection,
            None => return Ok(candidate),
        }
    }
    if hunk.file.has_time() {
        Err(reason)
    } else {
        Err("the time limit passed before it was resolved".into())
    }
}
