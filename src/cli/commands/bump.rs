//! `pinset bump`

use crate::cli::Exit;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    Err(Error::bug("this command is not built yet"))
}
