//! The pieces that a report is laid out with. Each makes its text safe for where it is shown, so
//! no caller has to know which text came from outside.

mod block;
mod hunk;
mod part;
mod table;
mod text;

pub use block::Block;
pub use hunk::sides;
pub use part::{Part, Section};
pub use table::Table;
pub use text::{Text, Tone};

use crate::error::{Error, Result};

/// Renders a template.
pub fn fill(template: &impl askama::Template) -> Result<String> {
    let failed = |error| Error::bug(format!("cannot fill in a template: {error}"));
    template.render().map_err(failed)
}
