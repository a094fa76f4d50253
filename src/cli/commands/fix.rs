//! `pinset fix`

mod abort;
mod flow;
mod next;
mod review;
mod session;
mod target;
mod tool;
mod unpushed;
mod work_tree;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;

use crate::builds::Machine;
use crate::cli::set_args::SetArgs;
use crate::cli::{Exit, block_on, terminal};
use crate::collect::TagWord;
use crate::error::{Error, IoContext, Result};
use crate::git::UserClone;
use crate::report::{FixMessage, Part};
use flow::Fix;
use session::{Session, SessionFile};

#[derive(Clone, clap::Args)]
#[command(
    mut_arg("pr", |flag| flag.hide(true)),
    mut_arg("commit", |flag| flag.hide(true)),
    mut_arg("target", |flag| flag.hide(true)),
    mut_arg("with", |flag| flag.hide(true)),
    mut_arg("against", |flag| flag.hide(true)),
    after_help = "While a merge is open, `pinset fix` shows it and checks it again. --continue and \
                  --abort keep the flags that the fix began with.\n\n\
                  Exit status: 0 no conflict is left or, with --continue, the merge was committed; \
                  1 a conflict is left, a check failed, a push was or would be refused, or the fix ended \
                  with steps that tonight's build needs; 2 pinset could not tell."
)]
pub struct Args {
    /// The pins to mend, like '#70' or OWNER#N [default: those of the plan, in its order]
    #[arg(value_name = "PIN", conflicts_with_all = ["proceed", "abort", "push"])]
    pins: Vec<String>,

    /// Merge this tag in place of the aged one, or stack the pin on this other pin
    #[arg(long, value_name = "TAG|PIN", conflicts_with_all = ["proceed", "abort", "push"])]
    onto: Option<String>,

    /// Let --onto name a tag that has not aged; the pin will then ship its commits early
    #[arg(long, requires = "onto")]
    unaged: bool,

    /// Open the merge in this new folder [default: CLONE-fix, beside the clone]
    #[arg(long, value_name = "DIR")]
    worktree: Option<PathBuf>,

    /// Hand what is left, and what the checks find, to this shell command in the work tree, up to
    /// three times. It gets the files as arguments, and a brief on standard input and in the file
    /// $PINSET_BRIEF [default: `git config --global pinset.tool`; '' for none]
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["abort", "push"])]
    tool: Option<String>,

    /// Stop each run of the tool after this time
    #[arg(long, value_name = "TIME", default_value = "20m", value_parser = humantime::parse_duration)]
    tool_timeout: std::time::Duration,

    /// Check the open merge, commit it, bump the pin, and go on to the next
    #[arg(long = "continue")]
    proceed: bool,

    /// Push the mended pins, and move their pull requests' bases
    #[arg(long)]
    push: bool,

    /// As --push; and at the end, commit the set to a new branch and open its pull request
    #[arg(long, conflicts_with_all = ["pins", "onto", "abort", "tool"])]
    pull_request: bool,

    /// Show the whole review, and not only a few screens of it
    #[arg(long)]
    all: bool,

    /// Undo the fix: remove the work tree and its branches, and restore the pin file. Your edits and commits go to a branch
    #[arg(long, conflicts_with_all = ["proceed", "push"])]
    abort: bool,

    /// Commit although the syntax check, a merge check, the compiler or a gate fails. Markers still stop it
    #[arg(long, requires = "proceed")]
    no_verify: bool,

    /// Also check each result with this gate; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    gate: Vec<String>,

    #[command(flatten)]
    set_args: SetArgs,

    #[command(flatten)]
    machine: Machine,
}

/// Reads the arguments that a session was begun with.
#[derive(Parser)]
#[command(no_binary_name = true)]
struct Saved {
    #[command(flatten)]
    args: Args,
}

pub fn run(mut args: Args) -> Result<Exit> {
    args.push |= args.pull_request;
    args.check_flags()?;
    let dir = args.set_args.dir.as_deref().unwrap_or(".".as_ref());
    let clone = UserClone::open(dir).map_err(|error| Error {
        hint: "run `pinset fix` in a clone of the fork, or name one with -C".into(),
        ..error
    })?;
    if !clone.is_whole() {
        return Err(Error::input(
            "the clone is shallow or partial, and a merge needs all of its history",
            "run `git fetch --unshallow`, or clone it again with no --depth or --filter",
        ));
    }
    let file = SessionFile::lock(&clone)?;
    match file.load()? {
        Some(session) if args.abort => abort::run(&clone, &file, &session),
        Some(session) => {
            let (args, clone) = args.resume(&file, &session, clone)?;
            block_on(Fix::new(args, clone, file, session)?.run())
        }
        None if args.push => block_on(Fix::new(args, clone, file, Session::default())?.run()),
        None if args.abort => tell(FixMessage::NoFixInProgress).map(|()| Exit::Passed),
        None if args.proceed => Err(Error::input(
            "no fix is in progress in this clone",
            "begin one with `pinset fix`",
        )),
        None => {
            let session = args.begin(&clone)?;
            block_on(Fix::new(args, clone, file, session)?.run())
        }
    }
}

impl Args {
    /// Whether a person named the tag to merge.
    fn chose_tag(&self) -> bool {
        let is_named = |word: &TagWord| !matches!(word, TagWord::Aged | TagWord::Window);
        self.unaged || self.set_args.tags.iter().any(is_named)
    }

    fn check_flags(&self) -> Result<()> {
        let set_args = &self.set_args;
        let unfit = [
            (set_args.pr.is_some(), "--pr"),
            (set_args.commit.is_some(), "--commit"),
            (!set_args.with.is_empty(), "--with"),
            (set_args.against.is_some(), "--against"),
        ];
        if let Some((_, flag)) = unfit.iter().find(|(given, _)| *given) {
            return Err(Error::input(
                format!("a fix cannot be made with {flag}"),
                "it edits the clone's pin file, so check out the branch whose set you want to mend",
            ));
        }
        if self.push && set_args.offline {
            return Err(Error::input(
                "--push needs the network",
                "leave out --offline",
            ));
        }
        if set_args.repo.is_some() && set_args.dir.is_none() {
            return Err(Error::input(
                "a fix needs a clone, and --repo alone works without one",
                "leave out --repo, or add -C DIR",
            ));
        }
        Ok(())
    }

    fn begin(&self, clone: &UserClone) -> Result<Session> {
        let folder = std::env::current_dir().doing("find the current folder")?;
        let work_tree = match &self.worktree {
            Some(dir) => folder.join(dir),
            None => {
                let mut beside = OsString::from(clone.work_tree().unwrap_or(clone.common_dir()));
                beside.push("-fix");
                beside.into()
            }
        };
        let is_empty = |mut files: std::fs::ReadDir| files.next().is_none();
        if work_tree.exists() && !work_tree.read_dir().is_ok_and(is_empty) {
            return Err(Error::input(
                format!("{} is not empty", work_tree.display()),
                "name a new folder with --worktree",
            ));
        }
        Ok(Session {
            arguments: std::env::args_os().skip(2).collect(),
            folder,
            work_tree,
            ..Session::default()
        })
    }

    /// The session's own flags, with what this command asks to be done.
    fn resume(
        self,
        file: &SessionFile,
        session: &Session,
        clone: UserClone,
    ) -> Result<(Self, UserClone)> {
        let Saved { args: mut saved } = Saved::try_parse_from(&session.arguments)
            .map_err(|_| file.unreadable("its flags are not this version's"))?;
        let path = |folder: &std::path::Path, path: &Option<PathBuf>| {
            let path = folder.join(path.as_ref()?);
            Some(path.canonicalize().unwrap_or(path))
        };
        let other_path = |now: &Option<PathBuf>, then| {
            now.is_some() && path(".".as_ref(), now) != path(&session.folder, then)
        };
        let (now, then) = (&self.set_args, &saved.set_args);
        let differs = (!self.pins.is_empty() && self.pins != saved.pins)
            || (self.onto.is_some() && self.onto != saved.onto)
            || (!now.tags.is_empty() && now.tags != then.tags)
            || other_path(&now.set, &then.set)
            || other_path(&now.config, &then.config);
        if differs {
            return Err(Error::input(
                format!(
                    "another fix is in progress, in {}",
                    session.work_tree.display()
                ),
                "finish it with `pinset fix --continue`, or undo it with `pinset fix --abort`",
            ));
        }
        std::env::set_current_dir(&session.folder)
            .doing(format_args!("go back to {}", session.folder.display()))?;
        // This command may have been given in the work tree, which is about to be removed.
        let dir = saved.set_args.dir.as_deref().unwrap_or(".".as_ref());
        let clone = UserClone::open(dir).unwrap_or(clone);
        saved.set_args.offline |= now.offline;
        saved.set_args.repo = saved.set_args.repo.or(self.set_args.repo);
        saved.gate.extend(self.gate);
        saved.machine = self.machine.or(saved.machine);
        // A tool is run again only on request, as it could undo what a person has done since.
        let saved = Self {
            proceed: self.proceed,
            push: self.push,
            pull_request: self.pull_request,
            all: self.all,
            tool_timeout: if self.tool.is_some() {
                self.tool_timeout
            } else {
                saved.tool_timeout
            },
            no_verify: self.no_verify,
            tool: self.tool.or(saved.tool.filter(|_| self.proceed)),
            ..saved
        };
        Ok((saved, clone))
    }
}

fn say(parts: &[Part]) -> Result<()> {
    for part in parts {
        terminal::print(&part.terminal(terminal::columns()).map_err(Error::bug)?)?;
    }
    Ok(())
}

fn tell(message: FixMessage) -> Result<()> {
    say(&message.parts())
}
