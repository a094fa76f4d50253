//! `pinset fix --abort`

use super::session::{Session, SessionFile, branch_ref};
use super::unpushed::Unpushed;
use super::{say, work_tree};
use crate::cli::Exit;
use crate::cli::files::Replacement;
use crate::error::Result;
use crate::git::UserClone;
use crate::report::{Part, Text};

pub fn run(clone: &UserClone, file: &SessionFile, session: &Session) -> Result<Exit> {
    // The command may have been given in the work tree that it removes.
    let clone = &UserClone::open(clone.common_dir())?;
    let (mut parts, mut left) = (Vec::new(), String::new());
    for (path, versions) in &session.versions {
        let now = std::fs::read(path).unwrap_or_default();
        match versions.first() {
            Some(first) if versions.contains(&now) => {
                Replacement::of(path, first)?.put_in_place()?
            }
            _ => {
                left += &String::from_utf8_lossy(&now);
                let line = Text::code(path.display());
                parts.push(Part::Line(
                    line.then(" was edited meanwhile, and is left as it is."),
                ));
            }
        }
    }
    // A commit that the pin file still names stays on its branch, and can still be pushed.
    let named = session
        .commits
        .iter()
        .filter(|done| left.contains(&done.commit.to_string()));
    let named: Vec<_> = named.collect();
    parts.extend(named.iter().map(|done| {
        Part::line(format!(
            "It still pins {} at `{}`, so that mend is kept. `pinset fix --push` pushes it.",
            done.pin.name(),
            done.commit.short()
        ))
    }));
    let undone = session.commits.iter();
    let undone = undone.filter(|done| !named.iter().any(|kept| kept.pin.same_pr(&done.pin)));
    for done in undone.clone().rev() {
        let (name, commit) = (done.pin.name(), done.commit);
        if clone.resolve(&branch_ref(&done.pin))? == Some(commit) {
            clone.set_ref(&branch_ref(&done.pin), done.replaces)?;
        }
        parts.push(Part::line(format!(
            "The merge of {} into {name} was the commit `{commit}`. If it was pushed, it stays there.",
            done.source
        )));
    }
    Unpushed::load(clone)?.forget(|mend| undone.clone().any(|done| done.commit == mend.commit))?;
    work_tree::close(clone, file, session)?;
    parts.push(Part::line(if named.is_empty() {
        "The fix is undone."
    } else {
        "The rest of the fix is undone."
    }));
    say(&parts).map(|()| Exit::Passed)
}
