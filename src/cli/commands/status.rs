//! `pinset status`

use std::path::Path;

use crate::cli::format::Format;
use crate::cli::list_args::ListArgs;
use crate::cli::set_args::{Found, SetArgs};
use crate::cli::{Exit, block_on, progress, terminal};
use crate::collect::{self, Access, Options, Snapshot, Source};
use crate::config::CONFIG_PATH;
use crate::error::{Error, Result};
use crate::model::Nightly;
use crate::report::{NightlyState, Report, RunFacts, Status};

#[derive(clap::Args)]
#[command(mut_arg("tags", |arg| arg.hide(true)), mut_arg("against", |arg| arg.hide(true)))]
pub struct Args {
    #[command(flatten)]
    set_args: SetArgs,

    #[command(flatten)]
    lists: ListArgs,

    /// How to print the answer
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(mut args: Args) -> Result<Exit> {
    args.set_args.lists = Some(args.lists.options()?);
    if !args.set_args.tags.is_empty() {
        return Err(Error::input(
            "the nightly chooses its own tag, so `status` takes no --tags",
            "use `pinset sim --tags` to try others",
        ));
    }
    let config_path = args.set_args.config.as_deref();
    let config_path = config_path.map_or(CONFIG_PATH.into(), Path::to_string_lossy);
    let work = async |source: Source, found: Found| match found {
        Ok(snapshot) => status(source, snapshot, &config_path).await,
        Err(report) => of_broken_set(&source, &report),
    };
    let status = block_on(
        args.set_args
            .collect_even_if_broken(Options::default(), work),
    )?;
    match args.format {
        Format::Json => terminal::print_json(&status)?,
        Format::Text => terminal::print(&status.text(terminal::columns())?)?,
        _ => terminal::print(&status.markdown()?)?,
    }
    match status.state {
        NightlyState::Builds => Ok(Exit::Passed),
        NightlyState::FallsBack | NightlyState::Fails => Ok(Exit::Failed),
        NightlyState::Unknown => Err(status.why_unknown()),
    }
}

fn of_broken_set(source: &Source, report: &Report) -> Result<Status> {
    if let Some(doubt) = report
        .doubt()
        .filter(|_| !report.forecast_as_it_stands().is_known())
    {
        return Err(doubt);
    }
    let nightly = Nightly {
        origin: "the set cannot be used".into(),
        ..Nightly::default()
    };
    let run = RunFacts {
        report,
        outlook: None,
        ages: &[],
        breaks: None,
    };
    Ok(Status::new(&nightly, Some(run), source.clock.now()))
}

async fn status(source: Source, snapshot: Snapshot, config_path: &str) -> Result<Status> {
    let mut report = progress::evaluate(&source, &snapshot).await?;
    let commit = match (snapshot.meta.head, &source.clone) {
        (None, Some(clone)) => clone.resolve("HEAD")?,
        (head, _) => head,
    };
    let mut nightly = collect::nightly(&source, &snapshot, config_path, commit).await?;
    if let (Access::Online(online), Some(fork)) = (&source.access, &snapshot.meta.repo) {
        collect::read_workflow_state(&online.github, fork, &mut nightly).await?;
    }
    report
        .plan
        .set_next_nightly(nightly.next_start(source.clock.now()));
    let run = RunFacts {
        report: &report,
        outlook: Some(snapshot.outlook(&report)),
        ages: &collect::pin_ages(&source, &report, commit).await?,
        breaks: None,
    };
    Ok(Status::new(&nightly, Some(run), source.clock.now()))
}
