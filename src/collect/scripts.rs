//! Settles which of the fork's scripts a run uses, given what this machine can run.

use super::{Options, Source};
use crate::engine::calls::{Found, Sides};
use crate::engine::{Confinement, ForkScripts};
use crate::error::Result;

/// A command falls back to the model and says so. The server's verdict gates a merge, so it gives
/// none instead.
pub(super) fn prepare(source: &Source, options: &Options, sides: &mut Sides) -> Result<Found<()>> {
    if let Some(folder) = &options.set_folder {
        match ForkScripts::on_disk(&sides.config, folder, &sides.set.pins.path)? {
            Ok(scripts) => sides.scripts = scripts,
            Err(problem) => return Ok(Err(problem)),
        }
    }
    let scripts = &mut sides.scripts;
    let Err(error) = scripts.nightly.check_machine() else {
        return Ok(Ok(()));
    };
    let note = match source.engine.confinement {
        Confinement::InProcess => {
            scripts.fall_back();
            format!(
                "Only the model decided, as {}. To mend that, {}.",
                error.cause, error.hint
            )
        }
        _ => scripts.adopt_proposed(&error).ok_or(error)?,
    };
    sides.not_covered.push(note);
    scripts.nightly.check_machine().map(Ok)
}
