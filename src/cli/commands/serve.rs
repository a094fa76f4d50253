//! `pinset serve`

use crate::builds::Machine;
use crate::cli::{Exit, block_on};
use crate::error::Result;
use crate::github::Api;
use crate::server::{self, Role};

#[derive(clap::Args)]
#[command(
    after_help = "Needs PINSET_APP_ID, PINSET_PRIVATE_KEY_FILE and PINSET_WEBHOOK_SECRET. \
                  docs/operating.md lists every variable."
)]
pub struct Args {
    /// Only store webhooks and show run pages, leaving all jobs to `pinset worker`
    #[arg(long, conflicts_with = "have")]
    no_workers: bool,

    #[command(flatten)]
    machine: Machine,

    #[command(flatten)]
    api: Api,
}

pub fn run(args: Args) -> Result<Exit> {
    let role = Role {
        serves: true,
        works: !args.no_workers,
        machine: args.machine,
    };
    block_on(server::run(role, args.api)).map(|()| Exit::Passed)
}
