//! What `fix` is asked to merge, and what it finds to do.

use crate::collect::TagWord;

/// What `--onto` names.
pub enum Onto<'a> {
    Tag(TagWord),
    Pin(&'a str),
}

pub enum Next {
    Opened {
        is_routine: bool,
    },
    /// The set has changed, so the plan must be made again.
    Edited,
    /// The plan has an edit that no earlier plan had. It was shown, and waits for the next command.
    Unshown,
    Nothing,
}
