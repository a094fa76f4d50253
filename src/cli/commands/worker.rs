//! `pinset worker`

use url::Url;

use crate::builds::Machine;
use crate::cli::{Exit, block_on};
use crate::error::Result;
use crate::github::Api;
use crate::server::{self, Role};

#[derive(clap::Args)]
#[command(
    after_help = "With --server it takes only builds. Without, it needs the App's key and the database, \
                  and takes every job. docs/operating.md lists every variable."
)]
pub struct Args {
    /// Take builds from this `pinset serve`, with the token in PINSET_WORKER_TOKEN and no database
    #[arg(long, value_name = "URL", env = "PINSET_SERVER", value_parser = web_address)]
    server: Option<Url>,

    #[command(flatten)]
    machine: Machine,

    #[command(flatten)]
    api: Api,
}

pub fn run(args: Args) -> Result<Exit> {
    if let Some(server) = args.server {
        return block_on(server::run_worker(server, args.machine)).map(|()| Exit::Passed);
    }
    let role = Role {
        serves: false,
        works: true,
        machine: args.machine,
    };
    block_on(server::run(role, args.api)).map(|()| Exit::Passed)
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().or(url.query()).or(url.fragment()).is_none()
    };
    Url::parse(text)
        .ok()
        .filter(is_plain)
        .ok_or("write it like https://pinset.example")
}
