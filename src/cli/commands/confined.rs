//! `pinset confined`: the child process that runs the engine, or supervises the fork's scripts.

use std::io::Write;

use crate::cli::Exit;
use crate::engine::ChildInput;
use crate::error::{Error, IoContext, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Supervise the fork's scripts instead
    #[arg(long)]
    scripts: bool,
}

/// Reads a request from standard input, and writes its reply or its error as JSON.
pub fn run(args: Args) -> Result<Exit> {
    if args.scripts {
        return crate::sandbox::supervise().map(|()| Exit::Passed);
    }
    let request = std::io::read_to_string(std::io::stdin()).doing("read the request")?;
    let input: ChildInput = serde_json::from_slice(request.as_bytes()).map_err(|error| {
        Error::input(
            format!("this is not a request for the engine: {error}"),
            "only pinset's server runs this command",
        )
    })?;
    let reply = serde_json::to_vec(&input.answer()).map_err(Error::bug)?;
    std::io::stdout()
        .write_all(&reply)
        .doing("write the reply")?;
    Ok(Exit::Passed)
}
