//! The flags for a git-aggregator file.

use std::path::PathBuf;

use super::Exit;
use super::files::read;
use crate::collect::ListOptions;
use crate::error::Result;
use crate::pinfile::aggregator::Variables;
use crate::report::Report;

#[derive(Debug, Clone, clap::Args)]
pub struct ListArgs {
    /// For a git-aggregator file: only this folder's list
    #[arg(long, value_name = "NAME")]
    pub list: Option<String>,

    /// For a git-aggregator file: NAME=VALUE lines, for variables that the environment lacks
    #[arg(long, value_name = "FILE")]
    pub env_file: Option<PathBuf>,
}

impl ListArgs {
    pub fn options(&self) -> Result<ListOptions> {
        let mut variables = Variables::from_environment();
        if let Some(file) = &self.env_file {
            variables = variables.or_file(&file.to_string_lossy(), &read(file)?)?;
        }
        Ok(ListOptions {
            only: self.list.clone(),
            needs_one: false,
            variables,
        })
    }

    /// With `--list`, the report on that list.
    pub fn narrow(&self, report: Report) -> Result<Report> {
        if self.list.is_none() {
            return Ok(report);
        }
        let report = report.into_one_list();
        report
            .problem
            .clone()
            .map_or(Ok(report), |problem| Err(problem.into()))
    }
}

pub fn exit_for(report: &Report) -> Result<Exit> {
    report.doubt().map_or(Ok(Exit::passed_if(report.ok)), Err)
}
