//! `pinset mix`

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::cli::list_args::ListArgs;
use crate::cli::set_args::SetArgs;
use crate::cli::{Exit, block_on, terminal};
use crate::collect::{ListOptions, Options, Snapshot, Source, TagWord};
use crate::engine::MixEntry;
use crate::engine::calls::{Mixing, Settled};
use crate::error::{Error, IoContext, Result};
use crate::git::UserClone;
use crate::model::CommitId;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("destination").required(true).multiple(true))]
pub struct Args {
    #[command(flatten)]
    set_args: SetArgs,

    #[command(flatten)]
    lists: ListArgs,

    /// Write the merged commit to this branch or ref of the clone
    #[arg(long = "ref", value_name = "REF", group = "destination")]
    reference: Option<String>,

    /// Check the merged commit out in this new folder
    #[arg(long, value_name = "DIR", group = "destination")]
    worktree: Option<PathBuf>,

    /// Merge only the pins before this one, and leave its merge open in the work tree
    #[arg(long, value_name = "PIN", requires = "worktree")]
    stop_at: Option<String>,

    /// Replace the ref even if it is at a commit that pinset did not make
    #[arg(long, requires = "reference")]
    force: bool,
}

pub fn run(mut args: Args) -> Result<Exit> {
    args.set_args.lists = Some(ListOptions {
        needs_one: true,
        ..args.lists.options()?
    });
    if let Some(dir) = args
        .worktree
        .as_ref()
        .filter(|dir| dir.read_dir().is_ok_and(|mut files| files.next().is_some()))
    {
        return Err(Error::input(
            format!("{} is not empty", dir.display()),
            "name a new folder, or remove an earlier mix with `git worktree remove --force`",
        ));
    }
    let options = Options {
        audit: false,
        tags: vec![TagWord::Aged],
        ..Options::default()
    };
    let (said, ok) = block_on(
        args.set_args
            .collect_and(options, async |mut source, snapshot| {
                let snapshot = snapshot.into_one_list()?;
                // A list's history has no place in the deployment's clone, unless --ref asks.
                source
                    .clone
                    .take_if(|_| !snapshot.is_pr_set() && args.reference.is_none());
                args.write(&source, &snapshot).await
            }),
    )?;
    terminal::print(&terminal::plain(&said))?;
    Ok(Exit::passed_if(ok))
}

impl Args {
    /// Gives what to tell the user, and whether everything merged.
    async fn write(&self, source: &Source, snapshot: &Snapshot) -> Result<(String, bool)> {
        let [base] = &snapshot.bases[..] else {
            return Err(Error::input(
                format!(
                    "--tags names {} tags, and a mix has one",
                    snapshot.bases.len()
                ),
                "name one tag",
            ));
        };
        snapshot.require_whole_set()?;
        let (entries, open) = self.split(snapshot)?;
        let reference = self.reference.as_ref().map(|name| {
            if name.starts_with("refs/") {
                name.clone()
            } else {
                format!("refs/heads/{name}")
            }
        });
        let replaces = match (&reference, &source.clone) {
            (Some(name), Some(clone)) => clone.resolve(name)?,
            (Some(_), None) => {
                return Err(Error::input(
                    "--ref needs a clone to write to",
                    "add -C DIR, or use --worktree",
                ));
            }
            (None, _) => None,
        };
        let (mixed, scratch) = source
            .engine
            .perform(
                &snapshot.rules(),
                Mixing {
                    base: base.commit,
                    entries: entries.to_vec(),
                    replaces,
                    open: open.map(|entry| entry.pin.commit),
                },
            )
            .await?;
        if let Some(name) = reference
            .as_ref()
            .filter(|_| mixed.loses_work && !self.force)
        {
            return Err(Error::input(
                format!("{name} is at a commit that pinset did not make"),
                "choose another ref, or add --force",
            ));
        }

        let clone = match (&source.clone, &self.worktree) {
            (Some(clone), _) => clone.clone(),
            (None, Some(dir)) => UserClone::create(dir)?,
            (None, None) => return Err(Error::bug("there is nowhere to write the mix")),
        };
        let mut wanted = vec![reference.as_ref().map_or(mixed.commit.to_string(), |name| {
            format!("+{}:{name}", mixed.commit)
        })];
        wanted.extend(open.map(|entry| entry.pin.commit.to_string()));
        wanted.extend(
            mixed
                .settled
                .as_ref()
                .map(|settled| settled.commit.to_string()),
        );
        clone.receive(scratch.git_dir(), &wanted)?;

        let merged = entries.iter().filter(|entry| !entry.skipped).count() - mixed.refused.len();
        let mut said = format!(
            "{} with {merged} of {} pins: commit {}, tree {}\n",
            base.tag,
            snapshot.entries.len(),
            mixed.commit,
            mixed.tree
        );
        said.extend(
            mixed
                .refused
                .iter()
                .map(|pin| format!("{pin} is refused and was left out\n")),
        );
        said.extend(reference.map(|name| format!("Wrote {name}\n")));
        let mut ok = mixed.refused.is_empty();
        if let Some(dir) = &self.worktree {
            let work_tree = check_out(&clone, source.clone.is_some(), dir, mixed.commit)?;
            said += &format!("Checked it out in {}\n", dir.display());
            if let Some((entry, settled)) = open.zip(mixed.settled.as_ref()) {
                let conflicted = open_merge(&work_tree, entry.pin.commit, settled)?;
                ok &= conflicted.is_empty();
                said += &match &conflicted[..] {
                    [] => format!(
                        "{} merges there; the merge is staged and not committed\n",
                        entry.pin.name()
                    ),
                    _ => format!(
                        "The merge of {} is open there, with conflicts in:\n  {}\n",
                        entry.pin.name(),
                        conflicted.join("\n  ")
                    ),
                };
            }
        }
        if let Some(entry) = open.filter(|_| !ok && snapshot.is_pr_set()) {
            said += &format!(
                "This tree holds the earlier pins too, so do not pin it. Make the same resolution when you\n\
                 merge {} (or the pin that it collides with) into the pull request's own branch, push that,\n\
                 and run: pinset bump '{}'\n",
                base.tag,
                entry.pin.name()
            );
        }
        if !snapshot.is_pr_set() {
            said += "It has the merges alone, without what `shell_command_after` does.\n";
        }
        if let Some(dir) = self.worktree.as_ref().filter(|_| source.clone.is_some()) {
            said += &format!("When done: git worktree remove --force {}\n", dir.display());
        }
        Ok((said, ok))
    }

    /// The entries to merge, and the one whose merge to leave open.
    fn split<'a>(&self, snapshot: &'a Snapshot) -> Result<(&'a [MixEntry], Option<&'a MixEntry>)> {
        let entries = &snapshot.entries[..];
        let Some(text) = &self.stop_at else {
            return Ok((entries, None));
        };
        let wanted = snapshot.find(text)?;
        if wanted.skipped {
            return Err(Error::input(
                format!("the nightly skips {}", wanted.pin.name()),
                "name a pin that it merges",
            ));
        }
        let (before, rest) =
            entries.split_at(entries.iter().take_while(|entry| *entry != wanted).count());
        Ok((before, rest.first()))
    }
}

/// `linked` adds a work tree to the user's clone; otherwise `clone` is itself at `dir`.
fn check_out(clone: &UserClone, linked: bool, dir: &Path, commit: CommitId) -> Result<UserClone> {
    let (dir, commit) = (
        std::path::absolute(dir).doing("find the current folder")?,
        commit.to_string(),
    );
    let arguments: &[&OsStr] = if linked {
        &[
            "worktree".as_ref(),
            "add".as_ref(),
            "--detach".as_ref(),
            dir.as_ref(),
            commit.as_ref(),
        ]
    } else {
        &["checkout".as_ref(), "--detach".as_ref(), commit.as_ref()]
    };
    clone.run(arguments, "check out the mix")?;
    UserClone::open(&dir)
}

/// Starts the merge, stages what the resolver can settle, and gives the files that are left.
fn open_merge(work_tree: &UserClone, pin: CommitId, settled: &Settled) -> Result<Vec<String>> {
    let mut left = work_tree.start_merge(pin)?;
    let commit = settled.commit.to_string();
    let ways = [
        (&["rm", "--force", "--ignore-unmatch"][..], &settled.deleted),
        (&["checkout", &commit], &settled.written),
    ];
    for (command, paths) in ways.into_iter().filter(|(_, paths)| !paths.is_empty()) {
        let words = [&["--literal-pathspecs"], command, &["--"]].concat();
        let files = paths.iter().map(|path| OsStr::from_bytes(&path.0));
        let arguments: Vec<_> = words.into_iter().map(OsStr::new).chain(files).collect();
        work_tree.run(&arguments, "stage the resolved files")?;
        left.retain(|name| paths.iter().all(|path| path.to_string() != *name));
    }
    Ok(left)
}
