//! `pinset flags`

use clap::CommandFactory;

use crate::builds::Machine;
use crate::cli::list_args::ListArgs;
use crate::cli::set_args::SetArgs;
use crate::cli::{Cli, Exit, help, terminal};
use crate::error::Result;

#[derive(clap::Args)]
#[command(help_template = "{about}\n\n{all-args}")]
pub struct Args {
    #[command(flatten, next_help_heading = "Which set, on which tags")]
    set: SetArgs,

    #[command(flatten, next_help_heading = "git-aggregator's lists")]
    lists: ListArgs,

    #[command(flatten, next_help_heading = "This machine's builds")]
    machine: Machine,
}

pub fn run(_: Args) -> Result<Exit> {
    let mut command = Cli::command();
    let flags = command.find_subcommand_mut(help::FLAGS);
    let text = flags.map(|flags| flags.render_help().to_string());
    terminal::print(&text.unwrap_or_default()).map(|()| Exit::Passed)
}
