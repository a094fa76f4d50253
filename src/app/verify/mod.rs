//! Builds and comparisons, asked for in comments.

use serde::{Deserialize, Serialize};

use super::check::{Head, Seen};
use super::command::Asked;
use super::work::{Repo, Work};
use crate::error::{Error, Result};
use crate::report::Report;
use crate::run::Inputs;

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

pub async fn after_check(_: &Work, _: &Repo, _: &Head, _: &Seen<'_>) -> Result<()> {
    Ok(())
}

pub async fn verify_command(_: &Work, _: &Repo, _: &Asked) -> Result<()> {
    Err(Error::bug("this command is not built yet"))
}

pub async fn compare_command(_: &Work, _: &Repo, _: &Asked) -> Result<()> {
    Err(Error::bug("this command is not built yet"))
}

pub async fn attach(_: &Work, _: &Head, _: &Inputs, _: &mut Report) -> Result<()> {
    Ok(())
}

pub fn queues(_have: &[String]) -> Vec<String> {
    Vec::new()
}
