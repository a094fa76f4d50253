//! Pushing the pins that a fix has committed.

use super::say;
use super::session::{branch_of, branch_ref};
use crate::cli::Exit;
use crate::cli::set_args::SetArgs;
use crate::collect::{Options, Snapshot};
use crate::error::Result;
use crate::git::UserClone;
use crate::model::Pin;
use crate::report::{Part, Text};
use crate::upkeep::Branches;

/// The pins that stand at a commit of `pinset fix` which it has not pushed.
pub fn unpushed<'a>(snapshot: &'a Snapshot, clone: &UserClone) -> Result<Vec<&'a Pin>> {
    let listing = [
        "for-each-ref",
        "--format=%(objectname) %(refname)",
        "refs/heads/pinset/fix/",
    ];
    let listing = clone.run(&listing, "list the mended pins")?;
    let listing = String::from_utf8_lossy(&listing);
    let is_listed = |pin: &&Pin| {
        let wanted = format!("{} {}", pin.commit, branch_ref(pin));
        listing.lines().any(|line| line == wanted)
    };
    let pins = snapshot.entries.iter().map(|entry| &entry.pin);
    Ok(pins.filter(is_listed).collect())
}

/// Pushes each of them, and deletes its local branch once nothing is left to do for it.
pub async fn run(set_args: &SetArgs, clone: &UserClone) -> Result<Exit> {
    let online = SetArgs {
        offline: false,
        ..set_args.clone()
    };
    let (source, snapshot) = online.collect(Options::default()).await?;
    let pins = unpushed(&snapshot, clone)?;
    if pins.is_empty() {
        return say(&[Part::line("No mended pin is left to push.")]).map(|()| Exit::Passed);
    }
    let branches = Branches::read(&source, &snapshot).await?;
    let tag = snapshot.audit_facts()?.aged.tag;
    let mut exit = Exit::Passed;
    for pin in pins {
        let others = (snapshot.entries.iter()).filter(|it| !it.skipped && it.pin != *pin);
        let others: Vec<_> = others.map(|entry| entry.pin.commit).collect();
        let (name, objects) = (pin.name(), [clone.object_dir().into()]);
        let line = match branches.advance(pin, pin.commit, &others, &objects).await? {
            Ok(base) => {
                // A branch that someone has checked out is theirs now, and git refuses to delete it.
                let _ = clone.run(&["branch", "-D", &branch_of(pin)], "");
                let pushed = Text::new(format!("Pushed `{:.7}` to {name}", pin.commit));
                Text::join([pushed].into_iter().chain(base.map(|it| it.text())), "; ").then(".")
            }
            Err(reason) => {
                exit = Exit::Failed;
                (Text::new(format!("{name} is not pushed: ")).and(reason.text(&tag))).then(format!(
                    ". Its commit is on the branch `{}`, and `pinset fix --push` tries again.",
                    branch_of(pin)
                ))
            }
        };
        say(&[Part::Line(line)])?;
    }
    Ok(exit)
}
