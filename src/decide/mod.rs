//! What the results mean: each failure's standing, the verdict, and the one plan of next steps.
//! Everything here is a pure function of the engine's results.

mod compiling;
mod failures;
mod forecast;
mod judgement;
mod mends;
mod obstacle;
mod pin_history;
mod plan;
mod planner;
mod score;
mod standings;
mod verdict;

pub use compiling::{COMPILE_RULE, Compiled, compile_steps};
pub use failures::{Failure, Fault, Weight};
pub use forecast::{Forecast, Outlook};
pub use judgement::{Effects, Judgement, first_failure, first_regression, why_still_failing};
pub use mends::{
    Archived, BaseMove, Branch, ChangedPin, Offer, Offers, Repin, RepinAction, RepinItem,
    RepinPlan, RollingPull, Unarchived,
};
pub use obstacle::Obstacle;
pub use pin_history::{Breaks, PinAge};
pub use plan::{Action, DropReason, Due, Plan, Step};
pub use planner::{PinRelations, plan};
pub use score::{Night, NightOutcome, NightlyRun, RunEnding, Score, Seen};
pub use standings::{BaselineTag, Fixed, judge_audit, judge_tags};
pub use verdict::{Conclusion, Ruling, Verdict, gravest_of};

use crate::config::Policy;
use crate::engine::audit::AuditRow;
use crate::engine::{HiddenCollision, TagOutcome};
use crate::model::{SelectedBase, TagName};

/// The results of one run, with their standings judged.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub bases: &'a [SelectedBase],
    pub tags: &'a [TagOutcome],
    pub baseline: Option<&'a [BaselineTag]>,
    pub hidden_collisions: &'a [HiddenCollision],
    pub audit: &'a [AuditRow],
    pub policy: Policy,
}

impl<'a> Evidence<'a> {
    fn base(self, tag: &TagName) -> Option<&'a SelectedBase> {
        self.bases.iter().find(|base| base.tag == *tag)
    }

    fn is_after_aged(self, tag: &TagName) -> bool {
        self.base(tag).is_some_and(|base| base.after_aged)
    }

    /// The tag of tonight's build: the aged one or, if that was not tried, the latest tried one
    /// that is old enough.
    fn tonight(self) -> Option<&'a TagOutcome> {
        let old_enough = self.tags.iter().filter(|tag| !self.is_after_aged(&tag.tag));
        old_enough.max_by_key(|tag| self.base(&tag.tag).map(|base| (base.aged, base.published)))
    }

    /// Whether the nightly has yet to meet this tag.
    pub fn is_ahead(self, tag: &TagName) -> bool {
        let is_tonight = || self.tonight().is_some_and(|tonight| tonight.tag == *tag);
        self.is_after_aged(tag) || (tag.as_str() == "tip" && !is_tonight())
    }
}
