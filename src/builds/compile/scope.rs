//! Which units a compile gate takes.

use crate::model::PinName;

/// How much of a set is compiled.
#[derive(Debug, Clone, Default)]
pub struct CompileScope {
    /// Only the units that these pins affect. `None` is all pins.
    pub pins: Option<Vec<PinName>>,
    /// Leaves out the last group.
    pub is_quick: bool,
}
