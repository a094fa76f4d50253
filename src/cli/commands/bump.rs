//! `pinset bump`

use crate::cli::connection::ConnectionArgs;
use crate::cli::working_set::{CloneArgs, commit_of};
use crate::cli::{Exit, terminal};
use crate::error::{Error, Result};
use crate::pinfile::{PullLink, commit_digits};

#[derive(clap::Args)]
pub struct Args {
    /// The pin, as OWNER#N; or the URL of the commit to move it to
    pin: String,

    /// The commit or its URL [default: the pull request's head]
    commit: Option<String>,

    #[command(flatten)]
    clone: CloneArgs,

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut set = args.clone.open()?;
    let (index, entry) = set.find(&args.pin)?;
    let name = entry.name();
    let digits = match &args.commit {
        None => (PullLink::parse(&args.pin, set.host()).ok()).and_then(|link| link.commit),
        Some(url) if url.contains('/') => {
            let link = PullLink::parse(url, set.host())?;
            if !link.same_pr(&entry) {
                return Err(Error::input(
                    format!("that URL is of {}, not of {name}", link.name()),
                    "to swap one pull request for another, use `pinset add` and `pinset drop`",
                ));
            }
            link.commit
        }
        Some(id) => Some(commit_digits(id.trim()).map_err(|fault| {
            let cause = format!("the argument {id:?} {fault}");
            Error::input(cause, "give a commit's id or URL, or nothing for the head")
        })?),
    };
    let which = digits.as_ref().map_or(", its head", |_| "");
    let wanted = PullLink {
        commit: digits,
        ..entry.clone()
    };
    let commit = commit_of(&wanted, &args.connection)?;
    set.files.pins.set_commit(index, commit)?;
    set.save()?;

    let (old, new) = (entry.commit.as_deref().unwrap_or(""), commit.short());
    terminal::print(&match entry.is_at(commit) {
        true if old.len() < 40 => format!("Wrote the commit of {name}, {new}, in full.\n"),
        true => format!("{name} is already at {new}{which}.\n"),
        false => format!("Moved {name} from {old:.7} to {new}{which}.\n"),
    })?;
    Ok(Exit::Passed)
}
