//! `pinset confined`: the child process in which the server runs the engine.

use std::io::Write;

use crate::cli::Exit;
use crate::error::{Error, IoContext, Result};
use crate::run::{self, Order};
use crate::{sandbox, upkeep};

#[derive(clap::Args)]
pub struct Args {}

/// Reads an order from standard input, and writes its reply or its error as JSON.
pub fn run(_: Args) -> Result<Exit> {
    let order: Order = serde_json::from_reader(std::io::stdin().lock()).map_err(|error| {
        Error::input(
            format!("this is not an order: {error}"),
            "only pinset's server runs this command",
        )
    })?;
    let reply = order
        .jail
        .as_ref()
        .map_or(Ok(()), sandbox::confine_self)
        .and_then(|()| {
            run::carry_out(&order)
                .or_else(|| upkeep::carry_out(&order))
                .unwrap_or_else(|| Err(Error::bug("the order names no known task")))
        });
    let reply = serde_json::to_vec(&reply).map_err(Error::bug)?;
    std::io::stdout()
        .write_all(&reply)
        .doing("write the reply")?;
    Ok(Exit::Passed)
}
