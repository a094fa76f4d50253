//! `pinset bump`

use crate::cli::connection::ConnectionArgs;
use crate::cli::list_args::ListArgs;
use crate::cli::working_set::{CloneArgs, WorkingSet, commit_of};
use crate::cli::{Exit, terminal};
use crate::error::Result;
use crate::pinfile::PullLink;

#[derive(clap::Args)]
pub struct Args {
    /// Each pin, like '#70' or OWNER#N, and after it the commit to move it to: an id, a URL, or a
    /// local name such as a branch [default: the pull request's head]. A commit's URL will do alone
    #[arg(required = true, value_name = "PIN [COMMIT]")]
    words: Vec<String>,

    #[command(flatten)]
    lists: ListArgs,

    #[command(flatten)]
    clone: CloneArgs,

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    if let Some(mut lists) = args.clone.open_lists(&args.lists)? {
        let said = lists.bump(&args.words, &args.connection)?;
        lists.save()?;
        terminal::print(&terminal::plain(&said))?;
        return Ok(Exit::Passed);
    }
    let mut set = args.clone.open()?;
    let mut said = String::new();
    let mut words = args.words.iter().peekable();
    while let Some(pin) = words.next() {
        let (lookup, (_, entry)) = (set.lookup(), set.find(pin)?);
        let commit = words.next_if(|word| match lookup.find(word) {
            Ok((_, other)) => other.same_pr(&entry),
            Err(_) => !lookup.has(word),
        });
        said += &bump(&mut set, pin, commit.map(String::as_str), &args.connection)?;
    }
    set.save()?;
    terminal::print(&said)?;
    Ok(Exit::Passed)
}

/// Moves one pin, and says how.
fn bump(
    set: &mut WorkingSet,
    pin: &str,
    commit: Option<&str>,
    connection: &ConnectionArgs,
) -> Result<String> {
    let (index, entry) = set.find(pin)?;
    let (commit, which) = match commit {
        Some(text) => (set.commit_named(text, &entry, connection)?, ""),
        None => {
            let wanted = PullLink {
                commit: (set.lookup().pull_request(pin).ok()).and_then(|link| link.commit),
                ..entry.clone()
            };
            let which = wanted.commit.as_ref().map_or(", its head", |_| "");
            (commit_of(&wanted, connection)?, which)
        }
    };
    set.files.pins.set_commit(index, commit)?;

    let name = entry.name();
    let (old, new) = (entry.commit.as_deref().unwrap_or(""), commit.short());
    Ok(match entry.is_at(commit) {
        true if old.len() < 40 => format!("Wrote the commit of {name}, {new}, in full.\n"),
        true => format!("{name} is already at {new}{which}.\n"),
        false if set.drops_history(old, commit) => format!(
            "Moved {name} from {old:.7} to {new}{which}, which does not contain {old:.7}.\n"
        ),
        false => format!("Moved {name} from {old:.7} to {new}{which}.\n"),
    })
}
