//! Every piece of work that the engine does for another module.
//!
//! Whatever opens a stranger's commits is such a call, so that the server can make it in a child
//! process with no network, no secrets and nothing writable but the repository's own cache.

mod commits;
mod companions;
mod contents;
mod document;
mod evaluation;
mod fork_files;
mod lists;
mod locate;
mod mixing;
mod nightly;
mod read_edit;
mod recall;
mod recipe;
mod set_files;
mod suspects;
mod tree_query;
mod trial;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use commits::{CommitDates, Contains, FindCommits, Holding};
pub use companions::glob_matches;
pub use contents::{ContentNeed, MissingContents};
pub use document::{Document, Found};
pub use evaluation::Evaluation;
pub use fork_files::{ForkCommits, ForkIds, fork_folder, fork_path};
pub use lists::{ListEvaluation, ListQuery};
pub use locate::{ConfigChoice, Locate, Located, Sides, no_baseline};
pub use mixing::{Mixing, Settled};
pub use nightly::{FindWorkflow, HeldSince, WORKFLOWS, workflow_names};
pub use read_edit::ReadEdit;
pub use recall::{Recall, Remember};
pub use recipe::{FoundFile, Mixed, Recipe, UpstreamCommit};
pub use set_files::{ReadSet, SetFiles};
pub use suspects::{PinFiles, Suspect, SuspectQuery, Suspects};
pub use tree_query::TreeQuery;
pub use trial::Trial;

use super::Engine;
use super::call::EngineCall;
use super::draft::{
    ChoosingBase, CommitFiles, Cutting, Drafting, ForkPoint, IsPinsetsCommit, MergesOnBranches,
    Proving,
};
use super::propose::Proposing;
use super::repair::Learning;
use crate::error::{Error, Result};

macro_rules! engine_requests {
    ($($call:ident,)*) => {
        /// A call on its way to a child process.
        #[derive(Serialize, Deserialize)]
        pub enum EngineRequest {
            $($call(Box<$call>),)*
        }

        $(impl From<$call> for EngineRequest {
            fn from(call: $call) -> Self {
                Self::$call(Box::new(call))
            }
        })*

        impl EngineRequest {
            pub(super) fn answer(self, engine: &Engine) -> Result<Value> {
                let reply = match self {
                    $(Self::$call(call) => serde_json::to_value(perform(*call, engine)?),)*
                };
                reply.map_err(Error::bug)
            }
        }
    };
}

engine_requests! {
    ChoosingBase,
    CommitDates,
    CommitFiles,
    Contains,
    Cutting,
    Drafting,
    Evaluation,
    FindCommits,
    FindWorkflow,
    ForkPoint,
    HeldSince,
    Holding,
    IsPinsetsCommit,
    Learning,
    ListEvaluation,
    MissingContents,
    Locate,
    MergesOnBranches,
    Mixing,
    Proposing,
    Proving,
    ReadEdit,
    ReadSet,
    Recall,
    Remember,
    TreeQuery,
    Trial,
}

pub(super) fn perform<C: EngineCall>(call: C, engine: &Engine) -> Result<C::Reply> {
    let reply = call.perform(engine)?;
    if C::KEEPS_OBJECTS {
        engine.objects.flush()?;
    }
    Ok(reply)
}
