//! `pinset resolve`

use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;

use crate::cli::{Exit, terminal};
use crate::engine::propose::{
    DEFAULT_TIME_LIMIT, HunkOutcome, ProposedFile, ProposedMerge, Proposing,
};
use crate::engine::{Engine, EngineCall};
use crate::error::{Error, IoContext, Result};
use crate::git::{Objects, TreePath, UserClone};
use crate::model::text::quoted;

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 nothing is left to resolve, 1 something is, 2 pinset could not tell."
)]
pub struct Args {
    /// The clone, bare or not; nothing is written into it
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    dir: PathBuf,

    /// The commit to keep as it is, such as upstream's tag
    upstream: String,

    /// The commit whose change is applied again
    pin: String,

    /// Print this file, with diff3 markers around what is left; a path from the top of the repository
    #[arg(long, value_name = "P")]
    path: Option<PathBuf>,

    /// Propose only what would be marked sure
    #[arg(long)]
    sure: bool,

    /// Leave the hunks that are not reached in this time
    #[arg(long, value_name = "TIME", default_value_t = DEFAULT_TIME_LIMIT.into())]
    time_limit: humantime::Duration,
}

pub fn run(args: Args) -> Result<Exit> {
    let clone = UserClone::open(&args.dir)?;
    let commit = |name: &str| {
        clone.resolve(name)?.ok_or_else(|| {
            let cause = format!("{} names no commit in this clone", quoted(name));
            Error::input(cause, "check the spelling, or fetch it first")
        })
    };
    let only = args.path.as_ref().map(|path| {
        let path = path.strip_prefix(".").unwrap_or(path);
        TreePath(path.as_os_str().as_bytes().into())
    });
    let call = Proposing {
        keeps_old_names: false,
        sure_only: args.sure,
        time_limit: Duration::from(args.time_limit),
        only: only.clone(),
        ..Proposing::new(commit(&args.upstream)?, commit(&args.pin)?)
    };
    crate::git::version()?;
    let scratch = TempDir::with_prefix("pinset-").doing("create a scratch folder")?;
    let objects = Objects::create(scratch.path(), &[clone.object_dir().into()])?;
    let engine = Engine::plain(objects)?;
    let merge = call.perform(&engine).map_err(|mut error| {
        if !clone.is_whole() {
            error.hint =
                "this clone is shallow or partial; use one with all of its history and files"
                    .into();
        }
        error
    })?;
    match only {
        Some(path) => print_file(&engine.objects, &merge, &path),
        None => {
            terminal::print(&terminal::plain(&listing(&merge)))?;
            Ok(Exit::passed_if(merge.is_complete()))
        }
    }
}

fn print_file(objects: &Objects, merge: &ProposedMerge, path: &TreePath) -> Result<Exit> {
    let listed = merge.files.first();
    match objects.file(merge.tree, path)? {
        Some(file) if std::io::stdout().is_terminal() => {
            let content = objects.content(file)?;
            terminal::print(&terminal::plain(
                &String::from_utf8_lossy(&content).replace("\r\n", "\n"),
            ))?;
        }
        Some(file) => terminal::print_bytes(&objects.content(file)?)?,
        None if listed.is_some() => {}
        None => {
            return Err(Error::input(
                format!("the merge has no file {}", quoted(&path.to_string())),
                "give its path from the top of the repository; without --path, the conflicted files are listed",
            ));
        }
    }
    if let Some(problem) = listed.and_then(|file| file.problem.as_ref()) {
        terminal::print_error(&Error::input(
            format!("{path} is left: {problem}"),
            "resolve it by hand",
        ));
    }
    Ok(Exit::passed_if(
        listed.is_none_or(ProposedFile::is_complete),
    ))
}

fn listing(merge: &ProposedMerge) -> String {
    let mut text = String::new();
    let (mut proposed, mut sure_ones, mut left) = (0, 0, 0);
    for file in &merge.files {
        let path = file.path.to_string().replace('\n', "\\n");
        if let Some(problem) = &file.problem {
            left += 1;
            text += &format!("{path}: left: {problem}\n");
        }
        for hunk in &file.hunks {
            text += &format!("{path}:{}: ", hunk.line);
            match &hunk.outcome {
                HunkOutcome::Left { reason } => {
                    left += 1;
                    text += &format!("left: {reason}\n");
                }
                HunkOutcome::Proposed {
                    rule,
                    sure,
                    text: lines,
                } => {
                    proposed += 1;
                    sure_ones += usize::from(*sure);
                    let sure = if *sure { "sure" } else { "not sure" };
                    text += &format!("{} ({sure}): {}\n", rule.name(), rule.explanation());
                    text.extend(lines.lines().map(|line| format!("  | {line}\n")));
                    text.extend(
                        hunk.also_edits
                            .iter()
                            .map(|path| format!("  and an edit in {path}\n")),
                    );
                }
            }
        }
    }
    if let Some(problem) = &merge.problem {
        left += 1;
        text += &format!("left: {problem}\n");
    }
    match proposed + left {
        0 => "git merges them with no conflict.\n".into(),
        _ => format!("{text}\n{proposed} proposed ({sure_ones} sure), {left} left.\n"),
    }
}
