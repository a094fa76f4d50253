//! Keeping the default branch's set healthy between pull requests.

use serde::{Deserialize, Serialize};

use super::check::{Head, Seen};
use super::command::Asked;
use super::work::{Repo, Work};
use crate::error::{Error, Result};

#[derive(Debug, Serialize, Deserialize)]
pub enum Job {}

impl Job {
    pub fn key(&self) -> String {
        match *self {}
    }

    pub fn queue(&self) -> String {
        match *self {}
    }

    pub fn version(&self) -> String {
        match *self {}
    }

    pub async fn run(self, _: &Work) -> Result<()> {
        match self {}
    }
}

pub async fn after_branch(_: &Work, _: &Repo, _: &Head, _: &Seen<'_>) -> Result<()> {
    Ok(())
}

pub async fn repin_command(_: &Work, _: &Repo, _: &Asked) -> Result<()> {
    Err(Error::bug("this command is not built yet"))
}
