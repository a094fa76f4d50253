//! `pinset swap`

use crate::cli::connection::{ConnectionArgs, commit_of};
use crate::cli::working_set::CloneArgs;
use crate::cli::{Exit, terminal};
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The pin, like '#70' or OWNER#N
    pin: String,

    /// The pull request that takes over its place, features and `unchecked` reason; or another
    /// pin, to make the two change places
    other: String,

    /// The new pull request's commit: an id, a URL or a local name [default: the one in its URL,
    /// or else the pinned one]
    commit: Option<String>,

    #[command(flatten)]
    clone: CloneArgs,

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut set = args.clone.open()?;
    let (index, old) = set.find(&args.pin)?;
    let new = set
        .lookup()
        .pull_request(&args.other)
        .or_else(|error| set.find(&args.other).map(|found| found.1).or(Err(error)))?;
    let (old_name, new_name) = (old.name(), new.name());
    let listed = set.files.pins.links().position(|link| link.same_pr(&new));
    let said = match listed {
        Some(other) => {
            let pinned = set.files.pins.links().nth(other);
            let moves = new.commit.is_some() && pinned != Some(&new);
            if new.same_pr(&old) || args.commit.is_some() || moves {
                let cause = format!("{new_name} is already in the set");
                return Err(Error::input(cause, "`pinset bump` changes its commit"));
            }
            set.files.pins.exchange(index, other)?;
            format!("{old_name} and {new_name} changed places.\n")
        }
        None => {
            let commit = match (&args.commit, &new.commit) {
                (Some(text), _) => set.commit_named(text, &new, &args.connection)?,
                (None, Some(_)) => commit_of(&new, &args.connection)?,
                (None, None) => commit_of(&old, &args.connection)?,
            };
            set.files.replace_pin(index, &new, commit)?;
            let same = if old.is_at(commit) {
                "the same commit, "
            } else {
                ""
            };
            format!("Put {new_name} in place of {old_name}, at {same}{commit:.7}.\n")
        }
    };
    set.save()?;
    terminal::print(&said)?;
    Ok(Exit::Passed)
}
