//! `pinset sim`

use std::collections::HashMap;

use crate::cli::format::Format;
use crate::cli::list_args::{ListArgs, exit_for};
use crate::cli::set_args::SetArgs;
use crate::cli::{Exit, block_on, progress, terminal};
use crate::collect::{self, Options, Snapshot};
use crate::error::{Error, Result};
use crate::github::MAX_BODY_BYTES;
use crate::model::PinName;
use crate::report::{PullRequestText, Report};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    set_args: SetArgs,

    #[command(flatten)]
    lists: ListArgs,

    /// Do not trace refusals to their causes
    #[arg(long)]
    no_blame: bool,

    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: SimFormat,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum SimFormat {
    #[default]
    Text,
    Markdown,
    Json,
    /// A pull request's title and body, for the change since --against [default: HEAD]
    Pr,
}

pub fn run(mut args: Args) -> Result<Exit> {
    args.set_args.lists = Some(args.lists.options()?);
    if args.format == SimFormat::Pr && args.set_args.pr.is_none() {
        args.set_args.against.get_or_insert_with(|| "HEAD".into());
    }
    // A pull request gets what its check would: the audit too.
    let options = Options {
        audit: args.set_args.pr.is_some() || args.format == SimFormat::Pr,
        membership: true,
        blame: !args.no_blame,
        ..Options::default()
    };
    let work = async |source, snapshot: Snapshot| {
        let mut report = progress::evaluate(&source, &snapshot).await?;
        collect::time_plan(&source, &snapshot, &mut report).await?;
        Ok((args.lists.narrow(report)?, snapshot.nicknames()))
    };
    let (report, nicknames) = block_on(args.set_args.collect_and(options, work))?;
    match args.format {
        SimFormat::Text => Format::Text.print(&report)?,
        SimFormat::Markdown => Format::Markdown.print(&report)?,
        SimFormat::Json => Format::Json.print(&report)?,
        SimFormat::Pr => print_pull_request(&report, &nicknames)?,
    }
    exit_for(&report)
}

fn print_pull_request(report: &Report, nicknames: &HashMap<PinName, String>) -> Result<()> {
    if report.changes.is_empty() {
        return Err(Error::input(
            "the set is the same as the one that it is compared with, so there is nothing to describe",
            "if the change is committed already, name the target branch: --against origin/master",
        ));
    }
    let PullRequestText { title, body } = report.pull_request(nicknames, MAX_BODY_BYTES)?;
    terminal::print(&format!("{title}\n\n{body}"))
}
