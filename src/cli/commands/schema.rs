//! `pinset schema`

use schemars::generate::SchemaSettings;

use crate::cli::{Exit, terminal};
use crate::config::Config;
use crate::error::Result;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Args {
    /// What the schema describes
    document: Document,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Document {
    /// The file .github/pinset.toml
    Config,
    /// What --format json prints
    Report,
}

pub fn run(args: Args) -> Result<Exit> {
    // Draft 7 is the latest that editors' TOML support reads.
    let settings = SchemaSettings::draft07();
    let schema = match args.document {
        Document::Config => settings.into_generator().into_root_schema_for::<Config>(),
        Document::Report => settings
            .for_serialize()
            .into_generator()
            .into_root_schema_for::<Report>(),
    };
    terminal::print(&format!("{:#}\n", schema.as_value()))?;
    Ok(Exit::Passed)
}
