//! The commands, one file each.

mod add;
mod audit;
mod bump;
mod compare;
mod completions;
mod confined;
#[cfg(feature = "server")]
mod doctor;
mod drop;
mod export;
mod fix;
mod flags;
mod init;
mod merge_driver;
mod mix;
mod move_pin;
mod repin;
mod resolve;
mod schema;
#[cfg(feature = "server")]
mod serve;
#[cfg(feature = "server")]
mod setup;
mod sim;
mod status;
mod swap;
mod verify;
#[cfg(feature = "server")]
mod worker;

use super::Exit;
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Try the set on each tag, and say what breaks and why
    Sim(sim::Args),
    /// Say whether the next nightly builds, when, and on which tag
    Status(status::Args),
    /// Check the entries themselves
    Audit(audit::Args),
    /// Build and test the merged tree in the sandbox
    Verify(verify::Args),
    /// Run one command on several trees and compare its output
    Compare(compare::Args),
    /// Write the merged commit to a ref or a work tree
    Mix(mix::Args),
    /// Write the merged tree's files to a folder, for a build elsewhere
    Export(export::Args),
    /// Add a pull request to the set, or an entry to a list
    Add(add::Args),
    /// Move pins to other commits of their pull requests
    Bump(bump::Args),
    /// Change a pin's place in the order
    Move(move_pin::Args),
    /// Put another pull request in a pin's place
    Swap(swap::Args),
    /// Remove a pin from the set
    Drop(drop::Args),
    /// Merge the aged tag into pins that need it, and drop those that upstream took
    Repin(repin::Args),
    /// Propose resolutions for the conflicts between two commits
    Resolve(resolve::Args),
    /// Mend a broken pin, with proposed resolutions for you to review
    Fix(fix::Args),
    /// Merge two edits of the pin file, pin by pin, as a git merge driver
    MergeDriver(merge_driver::Args),
    /// Write the smallest configuration that works for this clone
    Init(init::Args),
    /// Check an installation
    #[cfg(feature = "server")]
    Doctor(doctor::Args),
    /// Register the GitHub App
    #[cfg(feature = "server")]
    Setup(setup::Args),
    /// Run the webhook server, with built-in workers
    #[cfg(feature = "server")]
    Serve(serve::Args),
    /// Run a worker alone
    #[cfg(feature = "server")]
    Worker(worker::Args),
    /// Describe the flags that several commands share
    Flags(flags::Args),
    /// Print the JSON Schema of the configuration or the report
    Schema(schema::Args),
    /// Print shell completions
    Completions(completions::Args),
    /// Do one task of the engine in the sandbox; started by the server
    #[command(hide = true)]
    Confined(confined::Args),
}

impl Command {
    pub fn run(self) -> Result<Exit> {
        match self {
            Self::Sim(args) => sim::run(args),
            Self::Status(args) => status::run(args),
            Self::Audit(args) => audit::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Mix(args) => mix::run(args),
            Self::Export(args) => export::run(args),
            Self::Add(args) => add::run(args),
            Self::Bump(args) => bump::run(args),
            Self::Move(args) => move_pin::run(args),
            Self::Swap(args) => swap::run(args),
            Self::Drop(args) => drop::run(args),
            Self::Repin(args) => repin::run(args),
            Self::Resolve(args) => resolve::run(args),
            Self::Fix(args) => fix::run(args),
            Self::MergeDriver(args) => merge_driver::run(args),
            Self::Init(args) => init::run(args),
            #[cfg(feature = "server")]
            Self::Doctor(args) => doctor::run(args),
            #[cfg(feature = "server")]
            Self::Setup(args) => setup::run(args),
            #[cfg(feature = "server")]
            Self::Serve(args) => serve::run(args),
            #[cfg(feature = "server")]
            Self::Worker(args) => worker::run(args),
            Self::Flags(args) => flags::run(args),
            Self::Schema(args) => schema::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Confined(args) => confined::run(args),
        }
    }
}
