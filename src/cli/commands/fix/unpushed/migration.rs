//! Stored format 2 kept unpushed mends only as local branches. The same rules judge what is on them.

use super::{Unpushed, UnpushedMend, approval_of};
use crate::cli::commands::fix::session::branch_ref;
use crate::collect::{Snapshot, Source};
use crate::error::Result;
use crate::mend::{ForkState, Mend};

impl Unpushed {
    pub(super) async fn add_unrecorded(
        &mut self,
        source: &Source,
        snapshot: &Snapshot,
        state: &ForkState,
    ) -> Result<()> {
        let mut found = Vec::new();
        for pin in snapshot.shipping_pins() {
            let mut recorded = self.mends.iter().map(|unpushed| &unpushed.mend.pin);
            let pin = recorded.find(|first| first.same_pr(pin)).unwrap_or(pin);
            let head = state.branch(pin).ok().map(|branch| branch.head);
            if let Some(tip) = self.clone.resolve(&branch_ref(pin))?
                && state.carry_of(pin).is_none()
                && !state.has_lost(pin)
                && source.contains(tip, pin.commit).await?
                // Below a later mend, a commit that the branch lacks may be one that its author withdrew.
                && let Some(start) = state.reviewed_head(pin).or(head.filter(|_| tip == pin.commit))
                && !source.contains(start, pin.commit).await?
                && !source.contains(head.unwrap_or(start), pin.commit).await?
            {
                let mend = Mend {
                    pin: pin.at(start),
                    start,
                    commit: pin.commit,
                    sources: Vec::new(),
                    resolutions: Vec::new(),
                    recut: None,
                    may_carry: false,
                };
                let approval = approval_of(&self.clone, true);
                found.push(UnpushedMend {
                    mend,
                    approval,
                    withheld: false,
                });
            }
        }
        self.mends.splice(..0, found);
        Ok(())
    }
}
