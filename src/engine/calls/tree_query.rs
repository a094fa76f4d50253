//! Questions about merged trees, which builds ask.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::recipe::{Recipe, line};
use super::{ForkCommits, SuspectQuery};
use crate::engine::Engine;
use crate::engine::call::EngineCall;
use crate::error::{Error, Result};
use crate::model::CommitId;

/// Each is described at the method of `Trees` that asks it.
#[derive(Debug, Serialize, Deserialize)]
pub enum TreeQuery {
    Mix(Recipe),
    CheckOut(Recipe, PathBuf),
    CheckOutFork(ForkCommits, Vec<String>, PathBuf),
    FindFile(Recipe, String),
    LastMerging(Recipe),
    Reach(Recipe, Vec<CommitId>),
    Line(CommitId, CommitId),
    PinFiles(Recipe),
    Suspects(SuspectQuery),
}

impl EngineCall for TreeQuery {
    type Reply = Value;

    fn writes(&self) -> Option<&Path> {
        match self {
            Self::CheckOut(_, dir) | Self::CheckOutFork(.., dir) => Some(dir),
            _ => None,
        }
    }

    fn perform(self, engine: &Engine) -> Result<Value> {
        use serde_json::to_value;
        let answer = match &self {
            Self::Mix(recipe) => to_value(recipe.mixed(engine)?),
            Self::CheckOut(recipe, dir) => to_value(
                engine
                    .objects
                    .checkout(recipe.mix(engine)?.tree, dir)
                    .map(|()| Value::Null)?,
            ),
            Self::CheckOutFork(commits, paths, dir) => {
                commits.check_out(&engine.objects, paths, dir)?;
                Ok(Value::Null)
            }
            Self::FindFile(recipe, printed) => to_value(recipe.find_file(engine, printed)?),
            Self::LastMerging(recipe) => to_value(recipe.last_merging(engine)?),
            Self::Reach(recipe, upstream) => to_value(recipe.reach(engine, upstream)?),
            Self::Line(from, to) => to_value(line(engine, *from, *to)?),
            Self::PinFiles(recipe) => to_value(recipe.pin_files(engine)?),
            Self::Suspects(query) => to_value(query.answer(engine)?),
        };
        answer.map_err(Error::bug)
    }
}
