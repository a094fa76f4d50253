//! Mends pins: a step of the plan is drafted, judged, approved and pushed, and then the set is
//! edited. `repin`, the App's offers and `pinset fix` differ only in who approves.

mod acceptances;
mod archive;
mod carry;
mod compile;
mod diff_base;
mod fork_state;
mod offers;
mod push;
mod repair;
mod repin;
mod rolling_pull;
mod rules;
mod set_pull;
mod transport;

pub use acceptances::record_acceptances;
pub use archive::archive;
pub use compile::compile;
pub use fork_state::ForkState;
pub use offers::{accept, make_offers};
pub use push::{Landing, Pushed, push};
pub use repair::repair;
pub use repin::{PreparedRepin, RepinRequest};
pub use rolling_pull::{EarlierPull, propose};
pub use rules::{Approval, Mend, Route};
pub use set_pull::{SET_BRANCH_PREFIX, open_set_pull};
