//! From gathered inputs to the report.

use std::time::Duration;

use super::simulate::{evaluate_as_it_is, evaluate_with_working_scripts};
use super::snapshot::Contents;
use super::{Snapshot, Source};
use crate::clock::if_slow;
use crate::error::Result;
use crate::report::Report;

const SCRIPTS_PATIENCE: Duration = Duration::from_secs(3);

pub async fn evaluate(source: &Source, snapshot: &Snapshot) -> Result<Report> {
    match snapshot.contents() {
        Contents::Lists(lists) => super::lists::evaluate(source, snapshot, lists).await,
        Contents::Set | Contents::List => {
            let mut report = evaluate_with_working_scripts(source, snapshot, true).await?;
            super::look_ahead::extend_plan(source, snapshot, &mut report).await?;
            Ok(report)
        }
    }
}

/// Like `evaluate`. If the fork's scripts take long, `show` is given the title of what the built-in
/// rules say meanwhile.
pub async fn evaluate_showing(
    source: &Source,
    snapshot: &Snapshot,
    show: impl AsyncFnOnce(String) -> Result<()>,
) -> Result<Report> {
    let provisional = async {
        if !snapshot.scripts.nightly.runs_scripts() {
            return Ok(());
        }
        let mut modelled = snapshot.clone();
        modelled.scripts.use_built_in_rules();
        modelled.options.blame = false;
        match evaluate_as_it_is(source, &modelled, false).await {
            Ok(report) => show(report.verdict().title.clone()).await,
            // The real evaluation reports any trouble that matters.
            Err(_) => Ok(()),
        }
    };
    if_slow(evaluate(source, snapshot), SCRIPTS_PATIENCE, provisional).await
}
