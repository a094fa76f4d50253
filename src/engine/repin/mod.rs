//! Works out which pins to retire and which to repin, and makes the commits: on its own where the
//! nightly could make the same merge, and otherwise as a proposal for a person to review.

mod diff_base;
mod drafting;
mod merges;
mod offering;
mod opening;
mod plan;
mod planning;
mod review;
mod task;
mod trial;

pub use diff_base::ChoosingBase;
pub use drafting::Drafting;
pub use offering::{Acceptance, Offer, Offering, Remaking};
pub use opening::{Opened, Opening};
pub use plan::{Action, BaseMove, Branch, Item, Plan, Reason};
pub use planning::Planning;
pub use review::{FileReview, Review, Reviewed, Reviewing};
pub use task::{MergeSource, Task};
pub use trial::Effects;
