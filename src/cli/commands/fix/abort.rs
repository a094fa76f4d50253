//! `pinset fix --abort`

use super::session::{Session, SessionFile, branch_ref};
use super::unpushed::Unpushed;
use super::{say, work_tree};
use crate::cli::Exit;
use crate::cli::working_set::Replacement;
use crate::error::Result;
use crate::git::UserClone;
use crate::report::{Part, Text};

pub fn run(clone: &UserClone, file: &SessionFile, session: &Session) -> Result<Exit> {
    // The command may have been given in the work tree that it removes.
    let clone = &UserClone::open(clone.common_dir())?;
    let mut parts = Vec::new();
    for (path, versions) in &session.versions {
        let now = std::fs::read(path).unwrap_or_default();
        match versions.first() {
            Some(first) if versions.contains(&now) => {
                Replacement::of(path, first)?.put_in_place()?
            }
            _ => parts.push(Part::Line(
                Text::code(path.display()).then(" was edited meanwhile, and is left as it is."),
            )),
        }
    }
    for done in session.commits.iter().rev() {
        let (name, commit) = (done.pin.name(), done.commit);
        if clone.resolve(&branch_ref(&done.pin))? == Some(commit) {
            clone.set_ref(&branch_ref(&done.pin), done.replaces)?;
        }
        parts.push(Part::line(format!(
            "The merge of {} into {name} was the commit `{commit}`. If it was pushed, it stays there.",
            done.source
        )));
    }
    Unpushed::load(clone)?.forget(|mend| {
        session
            .commits
            .iter()
            .any(|done| done.commit == mend.commit)
    })?;
    work_tree::close(clone, file, session)?;
    parts.push(Part::line("The fix is undone."));
    say(&parts).map(|()| Exit::Passed)
}
