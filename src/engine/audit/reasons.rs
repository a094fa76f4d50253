//! What upstream has of a pin that a change drops.

use super::InUpstream;
use super::history::History;
use super::work::Work;
use crate::error::Result;
use crate::model::{Pin, PrNumber};

/// `None` where the pin's own lines cannot be told.
pub fn in_upstream(history: &History, pin: &Pin) -> Result<Option<InUpstream>> {
    if !history.has(pin)? || history.is_fork_based(pin)? {
        return Ok(None);
    }
    let work = Work::of(history, pin)?;
    let commit = work.landing()?;
    let landed = commit.map(|id| history.objects.commit(id)).transpose()?;
    let owed = history
        .engine
        .owed_on(pin.commit, history.facts.aged.commit)?;
    Ok(Some(InUpstream {
        commit,
        pr: landed.and_then(|commit| PrNumber::in_subject(&commit.subject)),
        first_tag: work.first_tag()?.map(|base| base.tag.clone()),
        in_base: owed.in_base,
        lines: owed.lines,
    }))
}
