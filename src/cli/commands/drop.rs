//! `pinset drop`

use crate::cli::list_args::ListArgs;
use crate::cli::working_set::CloneArgs;
use crate::cli::{Exit, terminal};
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The pin, like '#70' or OWNER#N
    pin: String,

    /// Delete its features from the manifest, for work that upstream did not take
    #[arg(long)]
    with_features: bool,

    #[command(flatten)]
    lists: ListArgs,

    #[command(flatten)]
    clone: CloneArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    if let Some(mut lists) = args.clone.open_lists(&args.lists)? {
        let said = lists.drop_entry(&args.pin)?;
        lists.save()?;
        terminal::print(&terminal::plain(&said))?;
        return Ok(Exit::Passed);
    }
    let mut set = args.clone.open()?;
    let (index, entry) = set.find(&args.pin)?;
    let mut said = format!("Dropped {}.\n", entry.name());
    for feature in set.files.drop_pin(index)? {
        said += &match &mut set.files.manifest {
            Some(manifest) if args.with_features => {
                manifest.remove_feature(&feature)?;
                format!("Deleted the feature {feature}.\n")
            }
            _ => format!("The feature {feature} stays, with a null owner.\n"),
        };
    }
    set.save()?;
    terminal::print(&terminal::plain(&said))?;
    Ok(Exit::Passed)
}
