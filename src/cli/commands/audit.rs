//! `pinset audit`

use crate::cli::format::Format;
use crate::cli::list_args::{ListArgs, exit_for};
use crate::cli::set_args::SetArgs;
use crate::cli::{Exit, block_on};
use crate::collect::{self, Options, TagWord};
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    set_args: SetArgs,

    #[command(flatten)]
    lists: ListArgs,

    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(mut args: Args) -> Result<Exit> {
    args.set_args.lists = Some(args.lists.options()?);
    let options = Options {
        sim: false,
        tags: vec![TagWord::Aged],
        ..Options::default()
    };
    let report = block_on(
        args.set_args
            .collect_and(options, async |source, snapshot| {
                args.lists
                    .narrow(collect::evaluate(&source, &snapshot).await?)
            }),
    )?;
    args.format.print(&report)?;
    exit_for(&report)
}
