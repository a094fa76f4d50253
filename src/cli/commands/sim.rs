//! `pinset sim`

use crate::cli::format::Format;
use crate::cli::source::SourceArgs;
use crate::cli::{Exit, block_on};
use crate::error::Result;
use crate::run::{self, Options};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,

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
        audit: args.source.pr.is_some(),
        blame: !args.no_blame,
        ..Options::default()
    };
    let report = block_on(args.source.gather_and(options, async |site, inputs| {
        run::evaluate(&site, &inputs).await
    }))?;
    args.format.print(&report)?;
    Ok(Exit::passed_if(report.ok))
}
