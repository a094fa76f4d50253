//! `pinset completions`

use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::{Cli, Exit, terminal};
use crate::error::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load them
    shell: Shell,
}

pub fn run(args: Args) -> Result<Exit> {
    // The generators offer hidden commands too.
    let all = Cli::command();
    let shown = all
        .get_subcommands()
        .filter(|command| !command.is_hide_set());
    let mut command = clap::Command::new("pinset")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(shown.cloned());
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "pinset", &mut script);
    terminal::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Passed)
}
