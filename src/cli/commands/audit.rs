//! `pinset audit`

use crate::cli::format::Format;
use crate::cli::source::SourceArgs;
use crate::cli::{Exit, block_on};
use crate::error::Result;
use crate::run::{self, Options, TagWord};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,

    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let options = Options {
        sim: false,
        tags: vec![TagWord::Aged],
        ..Options::default()
    };
    let report = block_on(args.source.gather_and(options, async |site, inputs| {
        run::evaluate(&site, &inputs).await
    }))?;
    args.format.print(&report)?;
    Ok(Exit::passed_if(report.ok))
}
