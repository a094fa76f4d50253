//! `pinset move`

use crate::cli::working_set::CloneArgs;
use crate::cli::{Exit, terminal};
use crate::error::{Error, Result};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("place").required(true))]
pub struct Args {
    /// The pin, like '#70' or OWNER#N
    pin: String,

    /// Put it just before this pin
    #[arg(long, value_name = "PIN", group = "place")]
    before: Option<String>,

    /// Put it just after this pin
    #[arg(long, value_name = "PIN", group = "place")]
    after: Option<String>,

    /// Put it first
    #[arg(long, group = "place")]
    first: bool,

    /// Put it last
    #[arg(long, group = "place")]
    last: bool,

    #[command(flatten)]
    clone: CloneArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut set = args.clone.open()?;
    let (from, entry) = set.find(&args.pin)?;
    let (name, count) = (entry.name(), set.files.pins.links().count());
    let to = match args.before.as_ref().or(args.after.as_ref()) {
        None if args.first => 0,
        None => count - 1,
        Some(other) => match set.find(other)?.0 {
            index if index == from => {
                let cause = format!("{name} cannot be placed beside itself");
                return Err(Error::input(cause, "name another pin"));
            }
            // The other pin's place is counted with this one taken out.
            index => index - usize::from(index > from) + usize::from(args.after.is_some()),
        },
    };
    set.files.pins.move_entry(from, to)?;
    set.save()?;
    let place = format!("place {} of {count}", to + 1);
    terminal::print(&if from == to {
        format!("{name} is already in {place}.\n")
    } else {
        format!("Moved {name} to {place}, at the same commit.\n")
    })?;
    Ok(Exit::Passed)
}
