//! Settles which of the fork's scripts a run uses, given what this machine can run.

use super::location::ScriptUse;
use super::{Options, Source};
use crate::engine::calls::{Found, Sides};
use crate::engine::{Confinement, ForkScripts};
use crate::error::{Error, Result};

pub(super) fn prepare(source: &Source, options: &Options, sides: &mut Sides) -> Result<Found<()>> {
    if let Some(folder) = &options.set_folder {
        match ForkScripts::on_disk(&sides.config, folder, &sides.set.pins.path)? {
            Ok(scripts) => sides.scripts = scripts,
            Err(problem) => return Ok(Err(problem)),
        }
    }
    let scripts = &mut sides.scripts;
    match options.scripts {
        _ if !options.sim => return Ok(Ok(())),
        ScriptUse::None if scripts.nightly.runs_scripts() => {
            scripts.use_built_in_rules();
            let note = "The fork's scripts were not run, as --built-in-rules asks.";
            sides.not_covered.push(note.into());
        }
        ScriptUse::Unconfined if options.set_folder.is_none() => {
            return Err(Error::input(
                "only the scripts of your own work tree can run unconfined",
                "check that commit out and read its scripts, or use --built-in-rules",
            ));
        }
        ScriptUse::Unconfined => scripts.nightly.unconfined = true,
        ScriptUse::Confined | ScriptUse::None => {}
    }
    let Err(error) = scripts.nightly.check_machine() else {
        return Ok(Ok(()));
    };
    if matches!(source.engine.confinement, Confinement::InProcess) {
        let hint = format!(
            "{}. For one run, --built-in-rules lets pinset's model decide, and \
             --unconfined-scripts runs your work tree's scripts with no sandbox",
            error.hint
        );
        return Err(Error { hint, ..error });
    }
    let note = scripts.adopt_proposed(&error).ok_or(error)?;
    sides.not_covered.push(note);
    scripts.nightly.check_machine().map(Ok)
}
