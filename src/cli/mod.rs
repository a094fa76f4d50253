//! The command line: arguments and terminal.

mod commands;
mod connection;
mod files;
mod format;
mod help;
mod list_args;
mod local;
mod progress;
mod set_args;
mod terminal;
mod working_lists;
mod working_set;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::environment::{without_blank_variables, without_variables};

/// What a command that reached an answer says through its exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Passed,
    Failed,
}

impl Exit {
    pub fn passed_if(ok: bool) -> Self {
        if ok { Self::Passed } else { Self::Failed }
    }
}

/// Checks a fork's pinned pull requests against upstream's tags.
#[derive(Parser)]
#[command(
    name = "pinset",
    version,
    after_help = "Exit status: 0 passed, 1 the set failed, 2 pinset could not tell."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

pub fn main() -> ExitCode {
    match parse().unwrap_or_else(|error| error.exit()).command.run() {
        Ok(Exit::Passed) => ExitCode::SUCCESS,
        Ok(Exit::Failed) => ExitCode::from(1),
        Err(error) => {
            terminal::print_error(&error);
            ExitCode::from(2)
        }
    }
}

fn parse() -> Result<Cli, clap::Error> {
    let parsed = without_blank_variables(help::laid_out(Cli::command())).try_get_matches();
    let matches = parsed.map_err(|error| {
        if !error.use_stderr() {
            return error;
        }
        // clap's usage line shows each variable that is set as if it were a required flag.
        let flags_only = without_variables(Cli::command(), |_| true).try_get_matches();
        flags_only.err().unwrap_or(error)
    })?;
    Cli::from_arg_matches(&matches)
}

/// Runs a command's asynchronous part. The runtime is started late, so that a confined child has
/// one thread when it confines itself.
fn block_on<T>(work: impl Future<Output = crate::error::Result<T>>) -> crate::error::Result<T> {
    use crate::error::IoContext;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        // An unoptimised build copies a job's nested futures onto the stack, past the usual 2 MiB.
        .thread_stack_size(16 << 20)
        .build()
        .doing("start pinset's threads")?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
