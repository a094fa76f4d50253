//! `pinset sim`

use crate::cli::format::Format;
use crate::cli::set_args::SetArgs;
use crate::cli::{Exit, block_on};
use crate::collect::{self, Options};
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    set_args: SetArgs,

    /// Do not trace refusals to their causes
    #[arg(long)]
    no_blame: bool,

    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    // A pull request gets what its check would: the audit too.
    let options = Options {
        audit: args.set_args.pr.is_some(),
        blame: !args.no_blame,
        ..Options::default()
    };
    let report = block_on(
        args.set_args
            .collect_and(options, async |source, snapshot| {
                collect::evaluate(&source, &snapshot).await
            }),
    )?;
    args.format.print(&report)?;
    Ok(Exit::passed_if(report.ok))
}
