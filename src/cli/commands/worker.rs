//! `pinset worker`

use crate::builds::Machine;
use crate::cli::{Exit, block_on};
use crate::error::Result;
use crate::github::Api;
use crate::server::{self, Role};

#[derive(clap::Args)]
#[command(
    after_help = "With PINSET_APP_ID and PINSET_PRIVATE_KEY_FILE it takes every kind of job; \
                  without them, only builds. docs/operating.md lists every variable."
)]
pub struct Args {
    #[command(flatten)]
    machine: Machine,

    #[command(flatten)]
    api: Api,
}

pub fn run(args: Args) -> Result<Exit> {
    let role = Role {
        serves: false,
        works: true,
        machine: args.machine,
    };
    block_on(server::run(role, args.api)).map(|()| Exit::Passed)
}
