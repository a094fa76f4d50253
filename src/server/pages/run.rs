//! `/runs/{id}`: one run, its cells, its report and its logs.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Extension, Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use jiff::Timestamp;

use super::access::Access;
use super::currency::Currency;
use super::frame::{self, NoPage, PageResult};
use super::grid::Grid;
use super::history::{History, Moment, subject};
use crate::report::{Detail, Report, ReportMeta, Text, View};
use crate::server::builds::matrix::BuildMatrix;
use crate::server::builds::results;
use crate::server::context::Context;
use crate::server::stored_run::{TroubleRun, snapshot_of};
use crate::store::{Run, Store};

/// What stands at the top and the bottom of each page of a run.
struct Heading {
    /// The way from the page to the server's root.
    root: &'static str,
    access: Access,
    id: String,
    subject: String,
    currency: Currency,
    footer: Text,
    created: Timestamp,
}

impl Heading {
    async fn new<R>(
        app: &Context,
        access: Access,
        root: &'static str,
        run: &Run<R>,
        about: &ReportMeta,
        footer: Text,
    ) -> Result<Self, NoPage> {
        Ok(Self {
            root,
            access,
            id: run.id.clone(),
            subject: subject(about),
            currency: Currency::of(app, run, about).await?,
            footer,
            created: run.created,
        })
    }
}

async fn find(store: &Store, id: &str) -> Result<Run<Report>, NoPage> {
    if TroubleRun::load(store, id).await?.is_some() {
        return Err(NoPage::Unknown);
    }
    let mut run: Run<Report> = store.run(id).await?.ok_or(NoPage::Unknown)?;
    // A run never changes, so the builds of its trees join it only here.
    let records = store.records(run.scope);
    if let Some(snapshot) = snapshot_of(&records, id).await? {
        BuildMatrix::attach_to(&records, &snapshot, &mut run.report).await?;
    }
    Ok(run)
}

fn nth<'a, T>(items: &'a [T], index: &str) -> Result<&'a T, NoPage> {
    let item = index.parse().ok().and_then(|index: usize| items.get(index));
    item.ok_or(NoPage::Unknown)
}

#[derive(Template)]
#[template(path = "pages/run.html")]
struct RunPage<'a> {
    heading: Heading,
    view: View,
    has_report: bool,
    grid: Option<Grid>,
    logs: Vec<Log<'a>>,
}

pub async fn page(
    State(app): State<Arc<Context>>,
    Extension(access): Extension<Access>,
    Path(id): Path<String>,
) -> PageResult {
    if let Some(run) = TroubleRun::load(&app.store, &id).await? {
        let TroubleRun { about, error } = &run.report;
        return frame::show(&RunPage {
            heading: Heading::new(&app, access, "../", &run, about, about.commits()).await?,
            view: View::of_trouble(error),
            has_report: false,
            grid: None,
            logs: Vec::new(),
        });
    }
    let run = &find(&app.store, &id).await?;
    let (report, history) = (&run.report, History::before(&app.store, run).await?);
    let grid = Grid::new(report, &id, &access.query).with_history(&history);
    frame::show(&RunPage {
        heading: Heading::new(&app, access, "../", run, &report.about, report.footer()).await?,
        view: report.view(Detail::PAGE),
        has_report: true,
        grid: Some(grid),
        logs: logs(report),
    })
}

#[derive(Template)]
#[template(path = "pages/cell.html")]
struct CellPage {
    heading: Heading,
    view: View,
    moments: Vec<Moment>,
}

pub async fn cell(
    State(app): State<Arc<Context>>,
    Extension(access): Extension<Access>,
    Path((id, tag, pin)): Path<(String, String, String)>,
) -> PageResult {
    let run = &find(&app.store, &id).await?;
    let report = &run.report;
    // The tags of all lists are counted through.
    let tags = report
        .sets()
        .flat_map(|(list, set)| set.tags.iter().map(move |tag| (list, set, tag)));
    let (list, set, tag) = *nth(&tags.collect::<Vec<_>>(), &tag)?;
    let outcome = nth(&tag.pins, &pin)?;
    frame::show(&CellPage {
        heading: Heading::new(
            &app,
            access,
            "../../../../",
            run,
            &report.about,
            report.footer(),
        )
        .await?,
        view: set.cell_view(tag, outcome),
        moments: History::before(&app.store, run)
            .await?
            .of(list, &outcome.pin),
    })
}

pub async fn json(State(app): State<Arc<Context>>, Path(id): Path<String>) -> PageResult {
    let run = find(&app.store, &id).await?;
    let download = "attachment; filename=\"pinset-report.json\"";
    let headers = [(header::CONTENT_DISPOSITION, download)];
    Ok((headers, axum::Json(run.report)).into_response())
}

/// The whole output of a gate or a comparison.
struct Log<'a> {
    label: String,
    key: &'a str,
}

fn logs(report: &Report) -> Vec<Log<'_>> {
    let gates = report.verify.iter().flat_map(|verify| &verify.gates);
    let gates = gates.map(|run| (format!("Gate {} on {}", run.gate, run.tag), &run.log));
    let comparisons = report
        .compare
        .iter()
        .map(|run| (format!("Comparison {}", run.name), &run.log));
    gates
        .chain(comparisons)
        .filter_map(|(label, key)| key.as_deref().map(|key| Log { label, key }))
        .collect()
}

/// A log is found through the run's own list, so one run's address opens no other's logs.
pub async fn log(
    State(app): State<Arc<Context>>,
    Path((id, index)): Path<(String, String)>,
) -> PageResult {
    let run = find(&app.store, &id).await?;
    let key = nth(&logs(&run.report), &index)?.key;
    let text = results::log(&app.store.records(run.scope), key).await?;
    let text = text.ok_or(NoPage::Unknown)?;
    Ok(anstream::adapter::strip_str(&text)
        .to_string()
        .into_response())
}
