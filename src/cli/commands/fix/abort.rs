//! `pinset fix --abort`

use super::session::{Session, SessionFile, branch_ref};
use super::unpushed::Unpushed;
use super::{tell, work_tree};
use crate::cli::Exit;
use crate::cli::files::Replacement;
use crate::error::Result;
use crate::git::UserClone;
use crate::report::FixMessage;

pub fn run(clone: &UserClone, file: &SessionFile, session: &Session) -> Result<Exit> {
    // The command may have been given in the work tree that it removes.
    let clone = &UserClone::open(clone.common_dir())?;
    let mut left = String::new();
    for (path, versions) in &session.versions {
        let now = std::fs::read(path).unwrap_or_default();
        match versions.first() {
            Some(first) if versions.contains(&now) => {
                Replacement::of(path, first)?.put_in_place()?
            }
            _ => {
                left += &String::from_utf8_lossy(&now);
                tell(FixMessage::EditedMeanwhile(path))?;
            }
        }
    }
    // A commit that the pin file still names stays on its branch, and can still be pushed.
    let named = session
        .commits
        .iter()
        .filter(|done| left.contains(&done.commit.to_string()));
    let named: Vec<_> = named.collect();
    for done in &named {
        tell(FixMessage::StillPinned(&done.pin.name(), done.commit))?;
    }
    let undone = session.commits.iter();
    let undone = undone.filter(|done| !named.iter().any(|kept| kept.pin.same_pr(&done.pin)));
    for done in undone.clone().rev() {
        let (name, commit) = (done.pin.name(), done.commit);
        if clone.resolve(&branch_ref(&done.pin))? == Some(commit) {
            clone.set_ref(&branch_ref(&done.pin), done.replaces)?;
        }
        tell(FixMessage::MergeUndone(&name, &done.source, commit))?;
    }
    Unpushed::load(clone)?.forget(|mend| undone.clone().any(|done| done.commit == mend.commit))?;
    work_tree::close(clone, file, session)?;
    let wholly = named.is_empty();
    tell(FixMessage::Undone { wholly }).map(|()| Exit::Passed)
}
