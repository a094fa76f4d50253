//! `pinset bump`

use crate::cli::connection::{ConnectionArgs, commit_of};
use crate::cli::list_args::ListArgs;
use crate::cli::working_set::{CloneArgs, WorkingSet};
use crate::cli::{Exit, block_on, terminal};
use crate::error::{Error, Result};
use crate::model::CommitId;
use crate::pinfile::PullLink;

#[derive(clap::Args)]
pub struct Args {
    /// Each pin, like '#70' or OWNER#N, and after it the commit to move it to: an id, a URL, or a
    /// local name such as a branch [default: the pull request's head]. A commit's URL will do alone
    #[arg(required_unless_present = "all", value_name = "PIN [COMMIT]")]
    words: Vec<String>,

    /// For a git-aggregator file: hold every entry that follows a ref at its present commit
    #[arg(long, conflicts_with = "words")]
    all: bool,

    #[command(flatten)]
    lists: ListArgs,

    #[command(flatten)]
    clone: CloneArgs,

    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    if let Some(mut lists) = args.clone.open_lists(&args.lists)? {
        let said = if args.all {
            lists.hold_all(&args.connection)?
        } else {
            lists.bump(&args.words, &args.connection)?
        };
        lists.save()?;
        terminal::print(&terminal::plain(&said))?;
        return Ok(Exit::Passed);
    }
    if args.all {
        return Err(Error::input(
            "--all is for a git-aggregator file",
            "name each pin whose new commits you have reviewed",
        ));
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
                commit: set
                    .lookup()
                    .pull_request(pin)
                    .ok()
                    .and_then(|link| link.commit),
                ..entry.clone()
            };
            let which = wanted.commit.as_ref().map_or(", its head", |_| "");
            (commit_of(&wanted, connection)?, which)
        }
    };
    let remark = if which.is_empty() && !entry.is_at(commit) {
        check(set, &entry, commit, connection)?
    } else {
        String::new()
    };
    set.files.pins.set_commit(index, commit)?;

    let name = entry.name();
    let (old, new) = (entry.commit.as_deref().unwrap_or(""), commit.short());
    let said = if entry.is_at(commit) && old.len() < 40 {
        format!("Wrote the commit of {name}, {new}, in full.\n")
    } else if entry.is_at(commit) {
        format!("{name} is already at {new}{which}.\n")
    } else if set.drops_history(old, commit) {
        format!("Moved {name} from {old:.7} to {new}{which}, which does not contain {old:.7}.\n")
    } else {
        format!("Moved {name} from {old:.7} to {new}{which}.\n")
    };
    Ok(said + &remark)
}

/// The nightly stops at a commit that is not in its pull request. One that the clone has may be
/// yet to be pushed; any other is a mistake. Only a clone of the fork can tell without a long fetch.
fn check(
    set: &WorkingSet,
    pull: &PullLink,
    commit: CommitId,
    connection: &ConnectionArgs,
) -> Result<String> {
    let Some(clone) = set.clone_of_fork().filter(|clone| clone.is_whole()) else {
        return Ok(String::new());
    };
    let (source, name) = (connection.for_clone(clone.clone(), false)?, pull.name());
    let is_in_pull = block_on(async {
        let found = source
            .online("checking")?
            .pull(&pull.repo, pull.number)
            .await?;
        let Some(head) = found.map(|found| found.head.sha) else {
            return Ok(None);
        };
        source
            .mirror
            .fetch_all(&source.fresh_remote().await?, &pull.repo, &[head])
            .await?;
        source.contains(head, commit).await.map(Some)
    });
    match is_in_pull {
        Ok(Some(true)) => Ok(String::new()),
        Ok(Some(false)) if clone.resolve(&commit.to_string())?.is_some() => Ok(format!(
            "{commit:.7} is not in {name} yet. Push it there, or the nightly will stop at it.\n"
        )),
        Ok(Some(false)) => Err(Error::input(
            format!("{commit} is neither in {name} nor in the clone"),
            "check the id; give none to take the pull request's head",
        )),
        Ok(None) | Err(_) => Ok(format!(
            "GitHub did not say whether {commit:.7} is in {name}. `pinset audit` checks that.\n"
        )),
    }
}
